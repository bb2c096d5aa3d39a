"""One launch of a kernel, written down: tensors, operators, tile calls, and the loops and branches around them."""
from __future__ import annotations

import contextlib
from typing import Any, Iterator, Sequence

from pypto import pypto_impl

from . import source, tiles
from .scalars import Scalars

# Inner bounds may depend on outer indexes. They are averaged over this many iterations at most, evenly spread.
MAX_ITERATIONS = 128

Iterations = Sequence[dict[str, int]]


def spread(items: Sequence[Any], limit: int) -> list[Any]:
    count = min(len(items), max(limit, 1))
    return [items[i * len(items) // count] for i in range(count)]


class Recording:
    def __init__(self, scalars: Scalars, inputs: Sequence[Any]) -> None:
        self.scalars = scalars
        self.tensors: list[dict[str, Any]] = []
        self.numbers: dict[int, tuple[Any, int]] = {}  # By id(); holding the object keeps its id from being reused.
        self.operators: list[dict[str, Any]] = []
        self.calls: list[dict[str, Any]] = []
        self.regions: list[dict[str, Any]] = [{"parent": None, "name": None, "is_loop": False, "repeats": 1}]
        self.open_regions: list[tuple[int, Iterations]] = [(0, [{}])]
        self.label: str | None = None
        self.inner_options: dict[str, Any] = {}
        self.inputs = [self.number(tensor.base()) for tensor in inputs]

    @property
    def iterations(self) -> Iterations:
        return self.open_regions[-1][1]

    def extent(self, tensor: Any, axis: int) -> int:
        if tensor.GetShape()[axis] >= 0:
            return int(tensor.GetShape()[axis])
        indexes = self.iterations[0] if self.iterations else {}
        valid = self.scalars.value(tensor.GetValidShape()[axis], indexes)
        return max(valid or self.scalars.value(pypto_impl.GetInputShape(tensor, axis), indexes) or 1, 1)

    def known(self, storage: Any) -> int | None:
        return self.numbers[id(storage)][1] if id(storage) in self.numbers else None

    def alias(self, storage: Any, number: int) -> None:
        self.numbers[id(storage)] = storage, number

    def number(self, tensor: Any, is_new: bool = False) -> int:
        storage = tensor.LogicalTensor()
        if is_new or id(storage) not in self.numbers:
            self.alias(storage, len(self.tensors))
            self.tensors.append({"shape": [self.extent(tensor, axis) for axis in range(tensor.Dim())],
                                 "dtype": tensor.GetDataType().name, "is_nz": tensor.Format().name == "TILEOP_NZ"})
        return self.numbers[id(storage)][1]

    def call_number(self, call: dict[str, Any]) -> int:
        if call not in self.calls:
            self.calls.append(call)
        return self.calls.index(call)

    def take_scope(self, calls: list[dict[str, Any]], values: dict[str, Any]) -> None:
        for call in calls:
            self.call_number(call)
        self.inner_options.update({key.partition(".")[2]: value for key, value in values.items() if "." in key})

    def add(self, name: str, inputs: list[int], outputs: list[int], **more: Any) -> None:
        place = source.calling_place()
        governors = {kind: self.call_number(call) for kind, call in tiles.scopes[-1].items()}
        self.operators.append({"op": name, "inputs": inputs, "outputs": outputs, "region": self.open_regions[-1][0],
                               "file": place.file, "line": place.line, "label": self.label, **governors, **more})

    @contextlib.contextmanager
    def region(self, iterations: Iterations, **fields: Any) -> Iterator[dict[str, Any]]:
        self.regions.append({"parent": self.open_regions[-1][0], **fields})
        self.open_regions.append((len(self.regions) - 1, iterations))
        try:
            yield self.regions[-1]
        finally:
            self.open_regions.pop()

    def loop(self, name: str | None, index: str, bounds: Sequence[Any],
             level: int) -> contextlib.AbstractContextManager[dict[str, Any]]:
        """`repeats` is the mean count of iterations. One that only a run would tell is taken as 1."""
        inner: list[dict[str, int]] = []
        count, is_guess = 0, False
        for outer in self.iterations:
            start, stop, step = (self.scalars.value(bound, outer) for bound in bounds)
            steps = None if start is None or stop is None or not step else range(start, stop, step)
            is_guess |= steps is None
            steps = range(1) if steps is None else steps
            count += len(steps)
            inner += [{**outer, index: value} for value in spread(steps, MAX_ITERATIONS // len(self.iterations))]
        repeats = count / max(len(self.iterations), 1)
        return self.region(inner, name=name, is_loop=True, repeats=repeats, is_guess=is_guess, level=level)

    def branch(self, condition: Any, holds: bool) -> contextlib.AbstractContextManager[dict[str, Any]]:
        """`repeats` is the share of iterations that take it. A condition that only a run would tell counts as half."""
        values = [self.scalars.value(condition, indexes) for indexes in self.iterations]
        taken = [indexes for indexes, value in zip(self.iterations, values) if value is None or bool(value) == holds]
        repeats = (len(taken) - values.count(None) / 2) / max(len(values), 1)
        return self.region(taken, name=None, is_loop=False, repeats=repeats, is_guess=None in values)


# Whether a graph is being built only to be written down, and the launch that it is of once that has begun.
is_capturing = False
current: Recording | None = None
