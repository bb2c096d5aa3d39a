"""The values that PyPTO's symbolic scalars take for the tensors of one launch."""
from __future__ import annotations

import functools
import operator
import re
from types import CodeType
from typing import Any, Mapping

SPELLINGS = {"/": "//", "&&": " and ", "||": " or ", "!": " not "}
FUNCTIONS: dict[str, Any] = {
    "RUNTIME_GetInputShapeDim": lambda tensor, axis: tensor.shape[axis],
    "RUNTIME_GetInputShapeDimSize": lambda tensor: tensor.dim(),
    "RUNTIME_GetInputData": lambda tensor, *index: int(tensor[index]),
    "RUNTIME_GetViewValidShapeDim": lambda whole, offset, size: max(0, min(whole - offset, size)),
    "RUNTIME_TernaryOP": lambda condition, yes, no: yes if condition else no,
    "RUNTIME_Min": min, "RUNTIME_Max": max, "RUNTIME_Eq": operator.eq, "RUNTIME_Ne": operator.ne,
}


@functools.lru_cache(maxsize=None)
def translate(text: str) -> CodeType:
    """PyPTO prints a scalar as C, fully bracketed."""
    untyped = re.sub(r",\s*RUNTIME_u?int\d+_t", "", text)
    python = re.sub(r"/|&&|\|\||!(?!=)", lambda found: SPELLINGS[found[0]], untyped)
    code: CodeType = compile(python, "<scalar>", "eval")
    return code


class Scalars:
    def __init__(self, tensors: Mapping[str, Any]) -> None:
        self.names: dict[str, Any] = {"__builtins__": {}, **FUNCTIONS}
        self.names.update({f"ARG_{name}": tensor for name, tensor in tensors.items()})

    def value(self, scalar: object, indexes: Mapping[str, int]) -> int | None:
        """None if only a run would tell, as for a number that the kernel computes."""
        if isinstance(scalar, int):
            return scalar
        try:
            return int(eval(translate(str(scalar)), self.names, indexes))
        except (ArithmeticError, IndexError, NameError, RuntimeError, SyntaxError, TypeError):
            return None
