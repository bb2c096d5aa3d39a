"""What a generator of the differential test gives."""
from dataclasses import dataclass
from random import Random
from typing import Any, Callable, Optional

Json = dict[str, Any]


@dataclass
class Problem:
    name: str
    workload: Json  # An operator or a graph, as the API takes it.
    # Tile lines to try, from a test of whether Tilewright allows a line, and its first pick (None if it has none).
    lines: Callable[[Random, Callable[[str], bool], Optional[Json]], list[str]]
    # For an operator that is one call in PyPTO: that call on x0, x1, ..., as a user would write it, and its result.
    # Without them, the kernel is the one that Tilewright exports.
    call: Optional[str] = None
    result: Optional[Json] = None


def tensor(shape: list[int], dtype: str) -> Json:
    return {"shape": list(shape), "dtype": dtype}
