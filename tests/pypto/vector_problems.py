"""Seeded vector operators and chains, with tiles on both sides of what Tilewright says that UB holds."""
import math
from random import Random
from typing import Callable, Optional

from problems import Json, Problem, tensor

FLOATS = ["float16", "bfloat16", "float32"]
PYPTO_TYPES = {"float16": "FP16", "bfloat16": "BF16", "float32": "FP32", "int8": "INT8", "uint8": "UINT8",
               "int16": "INT16", "int32": "INT32", "int64": "INT64"}
ROWS = [7, 49, 64, 77, 128, 197, 256, 768, 1000, 1024, 1536, 3072, 4096, 5120, 7168, 11008]
UNARY = {name: name.lower() for name in "Abs Ceil Cos Erf Exp Floor IsNaN Log Neg Reciprocal Relu Round Sigmoid Sign "
                                        "Sin Sqrt Tanh".split()}
BINARY = {"Add": "add", "Sub": "sub", "Mul": "mul", "Div": "div", "Max": "maximum", "Min": "minimum", "Pow": "pow",
          "Equal": "eq", "Greater": "gt", "LessOrEqual": "le"}
PREDICATES = {"IsNaN", "Equal", "Greater", "LessOrEqual"}
REDUCTIONS = {"ReduceSum": "sum", "ReduceMax": "amax", "ReduceMin": "amin", "ReduceProd": "prod"}
COMPOSED = ["Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Softplus"]
# A tile's count decides how long a case compiles.
MOST_TILES = 48


def draw_shape(rng: Random, least_rank: int = 1) -> list[int]:
    """A few times what UB holds."""
    rank = max(rng.choice([1, 2, 2, 2, 2, 3, 3, 3, 4, 4]), least_rank)
    elements = rng.randint(70_000, 260_000)
    shape = [rng.choice(ROWS) if rank > 1 else elements]
    while len(shape) < rank:
        left = max(elements // math.prod(shape), 2)
        shape.insert(0, left if len(shape) == rank - 1 else rng.randint(2, max(2, left // 2)))
    return shape


def draw_dtype(rng: Random) -> str:
    return rng.choice(FLOATS * 6 + ["int32", "int16", "int8"])


def broadcast_of(rng: Random, shape: list[int]) -> list[int]:
    return rng.choice([shape, shape, shape[-1:], [1] * (len(shape) - 1) + shape[-1:], shape[:-1] + [1],
                       [rng.choice([1, extent]) for extent in shape]])


def line_of(tile: list[int]) -> str:
    return f"pypto.set_vec_tile_shapes({', '.join(map(str, tile))})"


def tiles_for(shape: list[int]) -> Callable[[Random, Callable[[str], bool], Optional[Json]], list[str]]:
    def lines(rng: Random, allows: Callable[[str], bool], pick: Optional[Json]) -> list[str]:
        rank = len(pick["config"]["vec"]["shape"]) if pick else len(shape)
        extents = ([1] * rank + shape)[-rank:]
        for _ in range(30):
            tile = [rng.choice([1, extent, rng.randint(1, extent)]) for extent in extents]
            tile[-1] = rng.choice([extents[-1], extents[-1], 64, 100, 256, 1000, 2048])
            axis = rng.randrange(max(rank - 1, 1))
            step = 32 if rank == 1 else 1
            low, high = 0, -(-extents[axis] // step)
            while pick and low < high:
                tile[axis] = (middle := (low + high + 1) // 2) * step
                low, high = (middle, high) if allows(line_of(tile)) else (low, middle - 1)
            edge = low if pick else extents[axis] // step // 8
            # The largest that is allowed, the least that is not, and one further from the edge.
            entries = {max(entry, 1) * step for entry in (edge, edge + 1, round(edge * rng.uniform(0.5, 2)))}
            tiles = [tile[:axis] + [entry] + tile[axis + 1:] for entry in sorted(entries)]
            counts = [math.prod(-(-extent // entry) for extent, entry in zip(extents, one)) for one in tiles]
            if max(counts) <= MOST_TILES and (not pick or edge * step < extents[axis] or rng.random() < 0.1):
                return [line_of(one) for one in tiles[:None if pick else 1]]
        return []
    return lines


def operator(op: str, inputs: list[Json], call: Optional[str] = None, result: Optional[Json] = None,
             cut: Optional[list[int]] = None, **attrs: object) -> Problem:
    workload = {"op": op, "inputs": inputs, "attrs": attrs}
    return Problem(op, workload, tiles_for(cut or inputs[0]["shape"]), call, result)


def unary(rng: Random) -> Problem:
    op, x = rng.choice(list(UNARY)), tensor(draw_shape(rng), draw_dtype(rng))
    return operator(op, [x], f"pypto.{UNARY[op]}(x0)", tensor(x["shape"], "bool") if op in PREDICATES else x)


def binary(rng: Random) -> Problem:
    op = rng.choice(list(BINARY))
    x = tensor(draw_shape(rng), rng.choice(FLOATS) if op == "Div" else draw_dtype(rng))
    y = tensor(broadcast_of(rng, x["shape"]), x["dtype"])
    if len(y["shape"]) < len(x["shape"]) and op in PREDICATES | {"Pow"}:
        return operator(op, [x, y])
    return operator(op, [x, y], f"pypto.{BINARY[op]}(x0, x1)", tensor(x["shape"], "bool") if op in PREDICATES else x)


def where(rng: Random) -> Problem:
    x = tensor(draw_shape(rng), draw_dtype(rng))
    condition = tensor(rng.choice([x["shape"], [rng.choice([1, extent]) for extent in x["shape"]]]), "bool")
    return operator("Where", [condition, x, x], "pypto.where(x0, x1, x2)", x, x["shape"])


def cast(rng: Random) -> Problem:
    source, target = rng.sample(FLOATS + list(PYPTO_TYPES), 2)
    x = tensor(draw_shape(rng), source)
    if source == target:
        return cast(rng)
    return operator("Cast", [x], f"pypto.cast(x0, pypto.DT_{PYPTO_TYPES[target]})", tensor(x["shape"], target),
                    to=target)


def along_axis(rng: Random) -> Problem:
    x = tensor(draw_shape(rng), draw_dtype(rng))
    axis = rng.choice([len(x["shape"]) - 1, rng.randrange(len(x["shape"]))])
    kept = x["shape"][:axis] + [1] + x["shape"][axis + 1:]
    op = rng.choice(list(REDUCTIONS) + ["ReduceSum", "ArgMax", "ArgMin", "Softmax", "Softmax", "CumSum"])
    if op in REDUCTIONS:
        return operator(op, [x], f"pypto.{REDUCTIONS[op]}(x0, {axis}, True)", tensor(kept, x["dtype"]), axes=[axis])
    if op.startswith("Arg"):
        return operator(op, [x], f"pypto.{op.lower()}(x0, {axis}, True)", tensor(kept, "int32"), axis=axis)
    x["dtype"] = rng.choice(FLOATS)
    return operator(op, [x], f"pypto.{op.lower()}(x0, {axis})", x, axis=axis)


def rms_norm(rng: Random) -> Problem:
    x = tensor(draw_shape(rng, 2), rng.choice(FLOATS))
    return operator("RMSNormalization", [x, tensor(x["shape"][-1:], x["dtype"])], "pypto.rms_norm(x0, x1)", x)


def transpose(rng: Random) -> Problem:
    x = tensor(draw_shape(rng, 2), draw_dtype(rng))
    perm = list(range(len(x["shape"])))
    while perm == sorted(perm):
        rng.shuffle(perm)
    moved = [axis for axis, source in enumerate(perm) if axis != source]
    swaps = len(moved) == 2 and (len(perm) < 4 or moved not in ([0, 1], [0, 3]))
    call = f"pypto.transpose(x0, {moved[0]}, {moved[1]})" if swaps else f"pypto.permute(x0, {perm})"
    return operator("Transpose", [x], call, tensor([x["shape"][axis] for axis in perm], x["dtype"]), perm=perm)


def concat(rng: Random) -> Problem:
    x = tensor(draw_shape(rng), draw_dtype(rng))
    axis = rng.randrange(len(x["shape"]))
    other = x["shape"][:axis] + [rng.randint(1, x["shape"][axis])] + x["shape"][axis + 1:]
    joined = [extent + other[axis] * (i == axis) for i, extent in enumerate(x["shape"])]
    return operator("Concat", [x, tensor(other, x["dtype"])], f"pypto.concat([x0, x1], {axis})",
                    tensor(joined, x["dtype"]), axis=axis)


def composed(rng: Random) -> Problem:
    """An operator for which Tilewright writes the statements."""
    shape, dtype = draw_shape(rng, 2), rng.choice(FLOATS)
    x, row, channel, mask = (tensor(shape, dtype), tensor(shape[-1:], dtype), tensor(shape[1:2], dtype),
                             tensor(shape, "bool"))
    axis, rank = rng.randrange(len(shape)), len(shape)
    image = [2, 32, rng.randint(20, 60), rng.choice([49, 56, 64])]
    return rng.choice([
        operator(rng.choice(COMPOSED + ["IsInf"]), [x]),
        operator("Gelu", [x], approximate=rng.choice(["none", "tanh"])),
        operator("Clip", [x], min=0.0, max=6.0),
        operator("PRelu", [x, row]),
        operator("Mod", [x, x], fmod=1),
        operator("Mod", [tensor(shape, "int32")] * 2),
        operator(rng.choice(["And", "Or", "Xor"]), [mask, mask]),
        operator("Not", [mask]),
        operator("Trilu", [x], upper=rng.randrange(2)),
        operator("LayerNormalization", [x, row, row]),
        operator("LayerNormalization", [x, row, row]),
        operator("LogSoftmax", [x], axis=axis),
        operator("BatchNormalization", [x] + [channel] * 4),
        operator("GroupNormalization", [tensor(image, dtype)] + [tensor([32], dtype)] * 2, num_groups=8,
                 cut=[2, 8, 4, image[2] * image[3]]),
        operator("GlobalAveragePool", [tensor(image, dtype)]),
        operator("ReduceMean", [x], axes=sorted({axis, rng.randrange(rank)}), keepdims=rng.randrange(2)),
        operator("Expand", [tensor([rng.choice([1, extent]) for extent in shape[:-1]] + [1], dtype)], cut=shape,
                 shape=shape),
        operator("Tile", [x], repeats=[1 + (i == axis) for i in range(rank)]),
        operator("Slice", [x], starts=[1], ends=[shape[axis]], axes=[axis]),
        operator("Split", [x], axis=axis, split=[1, shape[axis] - 1]),
        operator("Pad", [x], pads=[rng.randrange(3) for _ in range(2 * rank)]),
        operator("Pad", [x], pads=[0] * (2 * rank - 2) + [rng.randrange(3), 5]),
        operator("Gather", [tensor([5000, shape[-1]], dtype), tensor(shape[:-1][-2:], "int64")], cut=shape[-3:]),
        operator("GatherElements", [x, tensor(shape, "int32")], axis=axis),
    ])


def chain(rng: Random) -> Problem:
    shape, dtype = draw_shape(rng, 2), rng.choice(FLOATS)
    inputs = [{"name": "t0", **tensor(shape, dtype)}]
    nodes: list[Json] = []
    constants = [{"name": "half", **tensor([], dtype), "values": [0.5]},
                 {"name": "two", **tensor([], dtype), "values": [2]}]

    def add(op: str, *operands: str, **attrs: object) -> str:
        nodes.append({"op": op, "inputs": list(operands), "outputs": [f"t{len(nodes) + 1}"], "attrs": attrs})
        return f"t{len(nodes)}"

    def load(extents: list[int]) -> str:
        inputs.append({"name": f"w{len(inputs)}", **tensor(extents, dtype)})
        return f"w{len(inputs) - 1}"

    made = ["t0"]
    for _ in range(rng.randint(2, 5)):
        if rng.random() < 0.4:
            made.append(add(rng.choice(["Abs", "Erf", "Exp", "Neg", "Relu", "Sigmoid", "Sqrt", "Tanh", "Gelu"]),
                            made[-1]))
        else:
            other = rng.choice([rng.choice(made), "half", None, None]) or load(broadcast_of(rng, shape))
            made.append(add(rng.choice(["Add", "Add", "Mul", "Mul", "Sub", "Div", "Max"]), made[-1], other))
    ending, last = rng.randrange(8), made[-1]
    if ending == 0:
        last = add("Softmax", last, axis=-1)
    elif ending == 1:
        last = add("LayerNormalization", last, load(shape[-1:]), load(shape[-1:]))
    elif ending == 2:
        last = add("ReduceMean", add("Pow", last, "two"), axes=[-1])
    elif ending == 3 and dtype != "float32":
        last = add("Cast", last, to="float32")
    outputs = [last] + ([made[1]] if rng.random() < 0.2 else [])
    graph = {"inputs": inputs, "constants": constants, "nodes": nodes, "outputs": outputs}
    return Problem("+".join(str(node["op"]) for node in nodes), graph, tiles_for(shape))


def draw(rng: Random) -> Problem:
    kinds = {unary: 5, binary: 4, where: 1, cast: 1, along_axis: 4, rms_norm: 1, transpose: 2, concat: 1, composed: 6,
             chain: 5}
    return rng.choices(list(kinds), list(kinds.values()))[0](rng)
