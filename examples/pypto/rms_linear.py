"""An RMS norm and a projection, with tiles that are valid and slow. It runs without an NPU:

    tilewright pypto check --platform Ascend910B2 -- python rms_linear.py
    tilewright pypto tune --platform Ascend910B2 --budget 12 --simulate --patch tuned.patch -- python rms_linear.py
"""
import pypto
import torch

TOKENS, HIDDEN, WIDTH = 128, 1024, 1024


@pypto.frontend.jit
def rms_linear(
    x: pypto.Tensor([], pypto.DT_FP32),  # type: ignore[valid-type]
    w: pypto.Tensor([], pypto.DT_FP16),  # type: ignore[valid-type]
    out: pypto.Tensor([], pypto.DT_FP16),  # type: ignore[valid-type]
) -> None:
    pypto.set_vec_tile_shapes(1, HIDDEN)
    mean_square = pypto.sum(x * x, -1, True) / HIDDEN
    normed = pypto.cast(x / pypto.sqrt(mean_square + 1e-6), pypto.DT_FP16)
    pypto.set_cube_tile_shapes([32, 32], [64, 64], [64, 64])
    out[:] = pypto.matmul(normed, w, pypto.DT_FP16)


if __name__ == "__main__":
    rms_linear(torch.ones(TOKENS, HIDDEN), torch.ones(HIDDEN, WIDTH).half(), torch.zeros(TOKENS, WIDTH).half())
