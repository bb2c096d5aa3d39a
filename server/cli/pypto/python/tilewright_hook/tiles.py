"""Follows PyPTO's scopes, to know which call set each tile in force, and puts a trial's tiles in their place."""
from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator

import pypto
from pypto import pypto_impl

from . import job, source
from .imports import around

KINDS = ("vec", "cube", "conv")
CONV_L1 = {"hin": "tileHin", "hout": "tileHout", "win": "tileWin", "wout": "tileWout", "cin_fmap": "tileCinFmap",
           "cin_weight": "tileCinWeight", "n": "tileN", "batch": "tileBatch"}
CONV_L0 = {"h": "tileH", "w": "tileW", "k": "tileK", "n": "tileN"}

# For each open scope, the call that set each kind of tile.
scopes: list[dict[str, dict[str, Any]]] = [{}]
# Of each `loop_unroll` that is open; 0 where it has only one.
unroll_levels: list[int] = []
# Hears of each tile call, and of the options that each scope sets.
listener: Callable[[list[dict[str, Any]], dict[str, Any]], None] | None = None
is_ours = False


def describe(kind: str, tile: Any) -> dict[str, Any]:
    """As Tilewright's configs spell it."""
    if kind == "vec":
        return {"shape": [int(extent) for extent in tile]}
    if kind == "cube":
        return {"m": list(tile.m), "k": list(tile.k), "n": list(tile.n), "split_k": tile.enableSplitK}
    l0 = {"l0": {key: getattr(tile.tileL0Info, name) for key, name in CONV_L0.items()}} if tile.setL0Tile else {}
    return {"l1": {key: getattr(tile.tileL1Info, name) for key, name in CONV_L1.items()}, **l0}


def build(kind: str, tile: dict[str, Any]) -> Any:
    if kind == "conv":
        l1 = pypto_impl.TileL1Info(**{name: tile["l1"][key] for key, name in CONV_L1.items()})
        l0 = pypto_impl.TileL0Info(**{name: tile["l0"][key] for key, name in CONV_L0.items()})
        return pypto_impl.ConvTile(l1, l0, True)
    return tile["shape"] if kind == "vec" else pypto.CubeTile(tile["m"], tile["k"], tile["n"], tile["split_k"]).impl()


def set_tile(kind: str, values: dict[str, Any], file: str, line: int) -> dict[str, Any]:
    place, key = source.calling_place(), f"{kind}_tile_shapes"
    if place.callee == "wrapper":  # Of a function under `@pypto.options`, which names its own place.
        place = source.Place(job.name_of(file), line, None, place.callee)
    text = source.describe_tile_call(place, kind)
    level = unroll_levels[-1] if unroll_levels and text and text["level_variable"] else 0
    site = {"file": place.file, "offset": text["inside"][0] if text else None, "level": level}
    for wanted in job.TILES:
        if site.items() <= wanted.items():
            values[key] = build(kind, wanted["tile"])
    scopes[-1][kind] = {**site, "line": place.line, "config": {kind: describe(kind, values[key])}, "text": text}
    return scopes[-1][kind]


def observe(values: dict[str, Any], file: str, line: int) -> dict[str, Any]:
    values = dict(values)
    if not is_ours:
        calls = [set_tile(kind, values, file, line) for kind in KINDS if f"{kind}_tile_shapes" in values]
        if listener:
            listener(calls, values)
    return values


@contextlib.contextmanager
def standing_in(tiles: dict[str, dict[str, Any]]) -> Iterator[None]:
    """A scope with tiles that are nobody's site."""
    global is_ours
    is_ours = True
    pypto_impl.BeginScope("", {f"{kind}_tile_shapes": build(kind, tile) for kind, tile in tiles.items()}, "", 0)
    try:
        yield
    finally:
        pypto_impl.EndScope()
        is_ours = False


def install() -> None:
    @around(pypto_impl, "SetScope")
    def set_scope(original: Callable[..., None], values: dict[str, Any], file: str = "default", line: int = -1) -> None:
        original(observe(values, file, line), file, line)

    @around(pypto_impl, "BeginScope")
    def begin_scope(original: Callable[..., None], name: str, values: dict[str, Any], file: str, line: int) -> None:
        scopes.append(dict(scopes[-1]))
        original(name, observe(values, file, line), file, line)

    @around(pypto_impl, "EndScope")
    def end_scope(original: Callable[..., None], *place: Any) -> None:
        if len(scopes) > 1:
            scopes.pop()
        original(*place)

    @around(pypto.pil.ops, "_loop_unroll")
    def unroll(original: Callable[..., None], body: Any, loop: Any, factor: int, *rest: Any, **named: Any) -> None:
        if not loop.batch:
            return original(body, loop, factor, *rest, **named)
        unroll_levels.append(loop.step * factor if len(loop.unroll_list) > 1 and isinstance(loop.step, int) else 0)
        try:
            return original(body, loop, factor, *rest, **named)
        finally:
            unroll_levels.pop()
