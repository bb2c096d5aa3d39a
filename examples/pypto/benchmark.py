#!/usr/bin/env python3
"""A template for timing a PyPTO matmul under `tilewright tune`.

NOT RUN ON HARDWARE: this project has no NPU. Check `build_kernel` against your PyPTO release, or put your own kernel
there. A config's "schedule" part, if it has one, is for your kernel to apply; PyPTO's tile calls do not take it.

    tilewright tune --workload examples/pypto/matmul.json --platform Ascend910B1 --env "CANN 8.3" \
        -- python3 examples/pypto/benchmark.py
"""
import json
import os
from typing import Any, Callable

import pypto
import torch
import torch_npu  # noqa: F401 (it adds torch.npu)

WARM_UPS, SAMPLES = 3, 10


def build_kernel(cube: dict[str, Any], out_dtype: Any) -> Callable[..., None]:
    @pypto.jit
    def kernel(a: Any, b: Any, out: Any) -> None:
        pypto.set_cube_tile_shapes(cube["m"], cube["k"], cube["n"], enable_split_k=cube["split_k"])
        out[:] = pypto.matmul(a, b, out_dtype)

    return lambda *tensors: kernel(*map(pypto.from_torch, tensors))


def time_us(run: Callable[[], None]) -> float:
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    start.record()
    run()
    end.record()
    torch.npu.synchronize()
    return float(start.elapsed_time(end)) * 1000


def main() -> None:
    config = json.loads(os.environ["TILEWRIGHT_CONFIG"])
    workload = json.loads(os.environ["TILEWRIGHT_WORKLOAD"])
    a, b = (torch.randn(tensor["shape"], dtype=torch.float16).npu() for tensor in workload["inputs"])
    expected = a @ b
    out = torch.empty_like(expected)
    kernel = build_kernel(config["cube"], pypto.DT_FP16)

    try:
        kernel(a, b, out)  # The first call compiles.
    except Exception:
        print("status: compile_error")
        raise
    torch.npu.synchronize()
    if not torch.allclose(out, expected, rtol=1e-2, atol=1e-1):
        print("status: wrong_result")
        return
    for run in range(WARM_UPS + SAMPLES):
        elapsed = time_us(lambda: kernel(a, b, out))
        if run >= WARM_UPS:
            print(f"time_us: {elapsed}")


if __name__ == "__main__":
    main()
