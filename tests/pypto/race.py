#!/usr/bin/env python3
"""Runs Tilewright's first pick against tiles such as people choose, in PyPTO's simulator.

Run it as differential.py is run. It prints the pick's simulated cycles over the best rival's, for each problem, and
exits with 1 if their geometric mean is over 1.10 or one is over 1.5. Nothing here is a measurement.
"""
import argparse
import json
import sys
from statistics import geometric_mean
from typing import Optional, TextIO

from cube_problems import conv_line, conv_of, cube_line, with_epilogue
from problems import Json, tensor
from pypto_compiler import ask
from tilewright_client import Tilewright, serve
from vector_problems import line_of

HALF, BRAIN, SINGLE = "float16", "bfloat16", "float32"


def operator(op: str, dtype: str, *shapes: list[int], **attrs: object) -> Json:
    return {"op": op, "inputs": [tensor(shape, dtype) for shape in shapes], "attrs": attrs}


# The rivals are model-labelled: round tiles from 16 KB up to what fits, as PyPTO's guide and its examples have them.
VECTOR_RACES: list[tuple[Json, list[list[int]]]] = [
    (operator("Add", SINGLE, [512, 4096], [512, 4096]), [[4, 4096], [6, 4096], [128, 128]]),
    (operator("Mul", HALF, [4, 256, 1024], [1024]), [[1, 8, 1024], [1, 32, 1024], [4, 32, 256]]),
    (operator("Exp", SINGLE, [96, 768]), [[8, 768], [16, 768], [48, 768]]),
    (operator("Sigmoid", BRAIN, [128, 11008]), [[1, 11008], [2, 11008], [32, 512]]),
    (operator("Tanh", HALF, [256, 2048]), [[2, 2048], [4, 2048], [64, 128]]),
    (operator("Gelu", SINGLE, [2, 48, 3072], approximate="tanh"), [[1, 1, 3072], [1, 2, 3072], [1, 8, 1024]]),
    (operator("Softmax", HALF, [1024, 1024]), [[8, 1024], [16, 1024], [20, 1024]]),
    (operator("Softmax", SINGLE, [2, 12, 48, 48]), [[1, 1, 48, 48], [1, 4, 48, 48], [1, 6, 48, 48]]),
    (operator("RMSNormalization", BRAIN, [512, 4096], [4096]), [[1, 4096], [2, 4096], [4, 4096]]),
    (operator("LayerNormalization", SINGLE, [2, 197, 768], [768], [768]), [[1, 4, 768], [1, 8, 768], [1, 16, 768]]),
    (operator("ReduceSum", SINGLE, [1024, 2048], axes=[1]), [[8, 2048], [16, 1024], [32, 512]]),
    (operator("ReduceMax", SINGLE, [2048, 512], axes=[0]), [[32, 512], [128, 128], [2048, 16]]),
    (operator("Transpose", HALF, [1024, 1024]), [[64, 64], [128, 128], [128, 256]]),
    (operator("Transpose", HALF, [2, 112, 112, 16], perm=[0, 3, 1, 2]), [[1, 8, 112, 16], [1, 16, 112, 16]]),
    (operator("Transpose", HALF, [2, 128, 32, 128], perm=[0, 2, 1, 3]), [[1, 8, 32, 128], [1, 16, 32, 128]]),
]


def cubes(*tiles: tuple[int, int, int, int], vec: Optional[list[int]] = None, is_split: bool = False) -> list[str]:
    """A tile is m, k in L0, k in L1, and n."""
    return [cube_line([m, m], [k0, k1], [n, n], is_split) + (f"\n{line_of(vec)}" if vec else "")
            for m, k0, k1, n in tiles]


def convs(*tiles: tuple[list[int], list[int]], vec: list[int]) -> list[str]:
    return [f"{conv_line(l1, l0)}\n{line_of(vec)}" for l1, l0 in tiles]


# Likewise: the tiles of PyPTO's matmul guide, and those that fit a thin or a small product.
GUIDE = (128, 64, 256, 256), (256, 64, 256, 128), (128, 128, 512, 128)
CUBE_RACES: list[tuple[Json, list[str]]] = [
    (operator("MatMul", HALF, [1280, 1280], [1280, 1280]), cubes(*GUIDE)),
    (operator("MatMul", BRAIN, [640, 2560], [1792, 2560], transB=1), cubes(*GUIDE)),
    (operator("MatMul", HALF, [394, 768], [768, 2304], [2304]), cubes(*GUIDE, (208, 64, 256, 128))),
    (operator("MatMul", BRAIN, [8, 3584], [3584, 4608]), cubes((16, 128, 512, 256), (16, 256, 1024, 128),
                                                               (16, 128, 512, 192))),
    (operator("MatMul", SINGLE, [200, 640], [640, 1000]), cubes((128, 64, 256, 128), (64, 64, 256, 128),
                                                                (128, 32, 128, 256))),
    (operator("MatMul", "int8", [768, 2048], [2048, 1536]), cubes((128, 128, 512, 256), (256, 128, 512, 128),
                                                                  (128, 256, 1024, 128))),
    (operator("MatMul", SINGLE, [64, 12288], [12288, 96]),
     cubes((64, 128, 512, 96), (32, 256, 1024, 32)) + cubes((64, 128, 512, 96), vec=[64, 96], is_split=True)),
    (operator("MatMul", HALF, [6, 320, 96], [6, 96, 320]), cubes((128, 96, 96, 128), (160, 96, 96, 160),
                                                                 (320, 96, 96, 80), vec=[1, 128, 128])),
    (with_epilogue(384, 1024, 2048, HALF, ["Sigmoid"]), cubes(*GUIDE[::2], vec=[128, 128]) +
     cubes(GUIDE[0], vec=[64, 256])),
    (with_epilogue(160, 2048, 896, BRAIN, ["Add"]), cubes(*GUIDE[::2], vec=[64, 128]) +
     cubes((80, 128, 512, 128), vec=[80, 128])),
    (conv_of([1, 128, 16, 32], [128, 128, 3, 3], HALF),
     convs(([4, 32, 128, 128, 64], [4, 32, 192, 64]), ([8, 32, 64, 64, 128], [8, 32, 96, 128]),
           ([2, 32, 128, 128, 128], [2, 32, 96, 128]), vec=[16, 16, 16, 32])),
    (conv_of([1, 256, 14, 14], [512, 256, 1, 1], HALF),
     convs(([1, 16, 256, 256, 128], [1, 16, 128, 128]), ([1, 16, 256, 256, 256], [1, 16, 128, 256]),
           ([1, 16, 256, 256, 512], [1, 16, 64, 512]), vec=[16, 64, 14, 16])),
]
RACES = {"vector": [(workload, list(map(line_of, tiles))) for workload, tiles in VECTOR_RACES], "cube": CUBE_RACES}


def cycles_of(tilewright: Tilewright, workload: Json, line: str, record: Optional[TextIO]) -> float:
    answer = ask(tilewright.kernel(workload, line), "simulate")
    print(f"  {line}: {answer.cycles} cycles, {answer.tasks} tasks {answer.error}", flush=True)
    if record and answer.cycles:
        case = {"platform": tilewright.platform, "workload": workload, "python": line, "cycles": answer.cycles,
                "tasks": answer.tasks}
        print(json.dumps(case, separators=(",", ":")), file=record, flush=True)
    return answer.cycles or float("inf")


def race(tilewright: Tilewright, workload: Json, rivals: list[str], record: Optional[TextIO]) -> float:
    print(workload.get("op", "A graph of"), workload["inputs"][0])
    pick = tilewright.pick(workload)
    assert pick
    lines = [line for line in rivals if tilewright.allows(workload, line)]
    cycles = {line: cycles_of(tilewright, workload, line, record) for line in dict.fromkeys([pick["python"], *lines])}
    ratio: float = cycles[pick["python"]] / min(cycles[line] for line in lines)
    print(f"  the pick over the best rival: {ratio:.2f}")
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", required=True, help="the tilewright executable")
    parser.add_argument("--platform", required=True, help="such as Ascend910B2")
    parser.add_argument("--family", choices=list(RACES), default="vector")
    parser.add_argument("--record", type=argparse.FileType("a"), help="add each simulation to this file")
    options = parser.parse_args()
    with serve(options.binary, options.platform) as tilewright:
        ratios = [race(tilewright, workload, rivals, options.record) for workload, rivals in RACES[options.family]]
    print(f"geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    return int(geometric_mean(ratios) > 1.1 or max(ratios) > 1.5)


if __name__ == "__main__":
    sys.exit(main())
