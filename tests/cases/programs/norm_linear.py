"""A residual add, an RMS norm and a projection with a bias, in no loop."""
import pypto
import torch

TOKENS, HIDDEN, WIDE = 256, 2048, 1024


@pypto.frontend.jit()
def norm_linear(x: pypto.Tensor([], pypto.DT_BF16), residual: pypto.Tensor([], pypto.DT_BF16),
                gamma: pypto.Tensor([], pypto.DT_BF16), w: pypto.Tensor([], pypto.DT_BF16),
                bias: pypto.Tensor([], pypto.DT_FP32), out: pypto.Tensor([], pypto.DT_BF16)):
    pypto.set_vec_tile_shapes(4, 1024)
    normed = pypto.rms_norm(x + residual, gamma)
    pypto.set_cube_tile_shapes([128, 128], [64, 256], [128, 128])
    y = pypto.matmul(normed, w, pypto.DT_FP32)
    pypto.set_vec_tile_shapes(32, 128)
    out[:] = pypto.cast(pypto.relu(y + bias), pypto.DT_BF16)


if __name__ == "__main__":
    x, residual, gamma, w, out = (torch.zeros(shape, dtype=torch.bfloat16) for shape in (
        (TOKENS, HIDDEN), (TOKENS, HIDDEN), (HIDDEN,), (HIDDEN, WIDE), (TOKENS, WIDE)))
    norm_linear(x, residual, gamma, w, torch.zeros(1, WIDE), out)
