"""Writes down a kernel's loops and branches, and the tensors that pass through them."""
from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator

import pypto
from pypto import pypto_impl

from . import recording
from .imports import around

# By the id() of a block that is about to run: the condition that it is a branch of, and on which side.
branches: dict[int, tuple[Any, bool]] = {}
# What each finished branch hands on, the latest last.
yields: list[list[Any]] = []
is_entering_loop = False


def carry(launch: recording.Recording, variable: Any, value: Any) -> None:
    """PyPTO renames each tensor that enters or leaves a loop, or leaves a branch."""
    sides = [pair for pair in zip(*yields[-2:]) if any(side is value for side in pair)]
    sources = [number for side in (sides[0] if sides else [value]) if (number := launch.known(side)) is not None]
    if sources and (sources[0] in launch.inputs or not is_entering_loop and len(set(sources)) == 1):
        launch.alias(variable, sources[0])
    else:
        launch.add("carry" if is_entering_loop else "merge", sources, [launch.number(pypto_impl.Tensor(variable))])


def observe_interpreter() -> None:
    ops, context = pypto.pil.ops, pypto.pil.pir.BuildContext

    @around(ops, "_loop_unroll")
    def loop(original: Callable[..., None], body: Any, whole: Any, factor: int, start: Any, stop: Any,
             ctx: Any) -> None:
        global is_entering_loop
        if not recording.current:
            return original(body, whole, factor, start, stop, ctx)
        index = f"loop_idx_{whole.idx_name or body.args[0].id}"
        with recording.current.loop(whole.name, index, (start, stop, whole.step * factor), factor):
            is_entering_loop = True
            original(body, whole, factor, start, stop, ctx)

    @around(ops, "_if_else_stmt")
    def if_else(original: Callable[..., None], condition: Any, then_block: Any, else_block: Any, ctx: Any) -> None:
        branches.update({id(then_block): (condition, True), id(else_block): (condition, False)})
        depth = len(yields)
        original(condition, then_block, else_block, ctx)
        del yields[depth:]

    @around(ops, "dispatch_block")
    def run_block(original: Callable[..., Any], block: Any, is_static: bool) -> Any:
        global is_entering_loop
        is_entering_loop = False
        side = branches.pop(id(block), None)
        with recording.current.branch(*side) if side and recording.current else contextlib.nullcontext():
            return original(block, is_static)

    @around(context, "create_yield_stmt")
    def hand_on(original: Callable[..., Any], ctx: Any, operands: list[Any], span: Any) -> Any:
        yields.append(operands)
        return original(ctx, operands, span)

    @around(context, "create_var_like")
    def rename(original: Callable[..., Any], ctx: Any, name: str, value: Any) -> Any:
        variable = original(ctx, name, value)
        if recording.current and isinstance(variable, pypto_impl.LogicalTensor):
            carry(recording.current, variable, value)
        return variable


def observe_older_parser() -> None:
    """Under `new_ir=False` a loop's body runs once for each path through it, and those share its iterations."""
    controller = pypto._controller

    def passes(loop: Any, region: dict[str, Any]) -> Iterator[Any]:
        count, indexes = 0, iter(loop)
        while (index := next(indexes, None)) is not None:
            count += 1
            yield index
        region["repeats"] /= max(count, 1)

    @around(controller, "_loop_function")
    @contextlib.contextmanager
    def loop(original: Callable[..., Any], name: str, index: str, bounds: Any, *rest: Any) -> Iterator[Any]:
        with original(name, index, bounds, *rest) as inner:
            if not recording.current:
                yield inner
                return
            with recording.current.loop(name, index, (bounds.begin(), bounds.end(), bounds.step()), 1) as region:
                yield passes(inner, region)


def install() -> None:
    observe_interpreter()
    observe_older_parser()
