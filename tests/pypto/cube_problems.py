"""Seeded matmuls, epilogues and convolutions, with tiles on both sides of PyPTO's rules."""
import math
from random import Random
from typing import Callable, Optional

from problems import Json, Problem, tensor
from vector_problems import FLOATS, PYPTO_TYPES, line_of

EXTENTS = [1, 7, 16, 48, 64, 100, 128, 197, 256, 384, 512, 768]
# Mostly sizes that a tile may have, and a few that break an alignment.
SIZES = [16, 32, 64, 128, 256] * 4 + [48, 96, 192, 512, 8, 24, 40]
TILES_TRIED = 3
# The count of multiplies decides how long a case compiles.
MOST_MULTIPLIES = 200


def cube_line(m: list[int], k: list[int], n: list[int], is_split: bool = False) -> str:
    return f"pypto.set_cube_tile_shapes({m}, {k}, {n}{', enable_split_k=True' if is_split else ''})"


def conv_line(l1: list[int], l0: list[int]) -> str:
    """`l1` is hout, wout, cin of the feature map, cin of the weights and n; `l0` is h, w, k and n."""
    return ("pypto.set_conv_tile_shapes(pypto.pypto_impl.TileL1Info(tileHin=1, tileHout={}, tileWin=1, tileWout={},"
            " tileCinFmap={}, tileCinWeight={}, tileN={}, tileBatch=1),"
            " pypto.pypto_impl.TileL0Info(tileH={}, tileW={}, tileK={}, tileN={}))").format(*l1, *l0)


def draw_cube_line(rng: Random, macs: int, may_split: bool) -> str:
    def levels(l0: int, count: int) -> list[int]:
        return [l0] + [l0 * rng.choice([1, 1, 2, 4, 8]) + 16 * (rng.random() < 0.03) for _ in range(count - 1)]

    m, k, n = rng.choices(SIZES, k=3)
    while macs > MOST_MULTIPLIES * m * k * n:
        m, k, n = rng.choices(SIZES, k=3)
    return cube_line(levels(m, 2), levels(k, rng.choice([2, 2, 3])), levels(n, 2), may_split and rng.random() < 0.15)


def matmul(rng: Random) -> Problem:
    m, k, n = (rng.choice(EXTENTS) for _ in range(3))
    dtype = rng.choice(FLOATS * 2 + ["int8"])
    result = "int32" if dtype == "int8" else rng.choice([dtype, dtype, "float32"])
    batch = [2] * rng.choice([0, 0, 0, 1, 2])
    a_trans, b_trans = rng.random() < 0.25, rng.random() < 0.4
    inputs = [tensor(batch + ([k, m] if a_trans else [m, k]), dtype),
              tensor(batch + ([n, k] if b_trans else [k, n]), dtype)]
    extras = ""
    if not batch and rng.random() < 0.35:
        inputs.append(tensor([1, n], rng.choice([dtype, result, "float32"])))
        extras = ", extend_params={'bias_tensor': x2}"
    output = tensor(batch + [m, n], result)
    workload = {"op": "MatMul", "inputs": inputs, "outputs": [output],
                "attrs": {"transA": int(a_trans), "transB": int(b_trans)}}

    def lines(rng: Random, _: Callable[[str], bool], pick: Optional[Json]) -> list[str]:
        macs = math.prod(batch + [max(extent, 64) for extent in (m, k, n)])
        vec = [line_of(pick["config"]["vec"]["shape"])] if pick and "vec" in pick["config"] else []
        return ["\n".join([draw_cube_line(rng, macs, True), *vec]) for _ in range(TILES_TRIED if pick else 1)]

    call = f"pypto.matmul(x0, x1, pypto.DT_{PYPTO_TYPES[result]}, a_trans={a_trans}, b_trans={b_trans}{extras})"
    return Problem("MatMul", workload, lines, call, output)


def with_epilogue(m: int, k: int, n: int, dtype: str, steps: list[str]) -> Json:
    """A step is an operator of one input, or Add or Mul with a tensor like the product."""
    inputs = [{"name": "a", **tensor([m, k], dtype)}, {"name": "b", **tensor([k, n], dtype)}]
    nodes = [{"op": "MatMul", "inputs": ["a", "b"], "outputs": ["t0"]}]
    for index, op in enumerate(steps):
        others = [f"w{index}"] if op in ("Add", "Mul") else []
        inputs += [{"name": name, **tensor([m, n], dtype)} for name in others]
        nodes.append({"op": op, "inputs": [f"t{index}", *others], "outputs": [f"t{index + 1}"]})
    return {"inputs": inputs, "nodes": nodes, "outputs": [f"t{len(steps)}"]}


def epilogue(rng: Random) -> Problem:
    m, k, n = (rng.choice(EXTENTS[3:]) for _ in range(3))
    steps = rng.sample(["Add", "Mul", "Gelu", "Sigmoid", "Tanh", "Exp"], rng.randint(1, 2))

    def lines(rng: Random, allows: Callable[[str], bool], _: Optional[Json]) -> list[str]:
        drawn = [f"{draw_cube_line(rng, m * k * n, False)}\n{line_of([rng.choice(SIZES), rng.choice(SIZES[2:])])}"
                 for _ in range(2 * TILES_TRIED)]
        return sorted(drawn, key=allows)[2:-1]

    return Problem("MatMul " + " ".join(steps), with_epilogue(m, k, n, rng.choice(FLOATS), steps), lines)


def conv_of(x: list[int], w: list[int], dtype: str, stride: int = 1, groups: int = 1) -> Json:
    return {"op": "Conv", "inputs": [tensor(x, dtype), tensor(w, dtype)],
            "attrs": {"strides": [stride] * 2, "pads": [w[-1] // 2] * 4, "group": groups}}


def conv(rng: Random) -> Problem:
    dtype, side, stride, groups = rng.choice(FLOATS), rng.choice([1, 3]), rng.choice([1, 1, 2]), rng.choice([1, 1, 2])
    cin, cout, height, width = (rng.choice(sizes) for sizes in ([16, 32, 64], [32, 64, 128], [8, 14], [14, 32, 64]))
    workload = conv_of([1, cin * groups, height, width], [cout, cin, side, side], dtype, stride, groups)
    output = tensor([1, cout, (height - 1) // stride + 1, (width - 1) // stride + 1], dtype)

    def draw_line(rng: Random) -> str:
        hout, wout, n = rng.choice([1, 1, 2, 4]), rng.choice([16, 16, 32, 24]), rng.choice([16, 32, 64])
        channels = [rng.choice([16, cin]), rng.choice([16, cin, cin])]
        k = rng.choice([16, 16 * side, 16 * side * side, 32])
        vec = line_of([rng.choice([16] * 8 + [1]), rng.choice([16, 32, 64]), rng.choice([2, 8, 64]), 32])
        line = conv_line([hout, wout, *channels, n], [rng.choice([1, hout]), rng.choice([16, wout]), k, n])
        return line if rng.random() < 0.1 else f"{line}\n{vec}"

    def lines(rng: Random, allows: Callable[[str], bool], _: Optional[Json]) -> list[str]:
        drawn = sorted((draw_line(rng) for _ in range(3 * TILES_TRIED)), key=allows)
        return [drawn[0], *drawn[1 - TILES_TRIED:]]

    call = (f"pypto.conv(x0, x1, pypto.DT_{PYPTO_TYPES[dtype]}, {[stride] * 2}, {[side // 2] * 4}, [1, 1],"
            f" groups={groups}, extend_params={{}})")
    return Problem("Conv", workload, lines, call, output)


def draw(rng: Random) -> Problem:
    return rng.choice([matmul, matmul, matmul, epilogue, conv])(rng)
