"""A projection with a low-rank adapter beside it."""
import pypto
import torch

B, F = pypto.DT_BF16, pypto.DT_FP32


@pypto.frontend.jit
def lora(x: pypto.Tensor([], B), w: pypto.Tensor([], B), down: pypto.Tensor([], B), up: pypto.Tensor([], B),
         out: pypto.Tensor([], B)):
    pypto.set_cube_tile_shapes([128, 128], [64, 256], [256, 256])
    base = pypto.matmul(x, w, F)
    pypto.set_cube_tile_shapes([128, 128], [64, 256], [256, 256])
    delta = pypto.matmul(pypto.matmul(x, down, B), up, F)
    pypto.set_vec_tile_shapes(16, 256)
    out[:] = pypto.cast(base + delta * 0.25, B)


if __name__ == "__main__":
    lora(*(torch.zeros(shape).bfloat16() for shape in [(128, 2048), (2048, 2560), (2048, 64), (64, 2560), (128, 2560)]))
