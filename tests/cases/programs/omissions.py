"""Mistakes that PyPTO meets late, or only on a second try at an operator: one to a kernel."""
import pypto
import torch
from pypto.pypto_impl import TileL0Info, TileL1Info

FP16 = pypto.DT_FP16


def convolve(x, w, depth):
    l1 = TileL1Info(tileHin=3, tileHout=1, tileWin=28, tileWout=32, tileCinFmap=32, tileCinWeight=32, tileN=64,
                    tileBatch=1)
    pypto.set_conv_tile_shapes(l1, TileL0Info(tileH=1, tileW=32, tileK=depth, tileN=64))
    return pypto.conv(x, w, FP16, [1, 1], [1, 1, 1, 1], [1, 1], extend_params={})


@pypto.frontend.jit
def no_vec_tile(x: pypto.Tensor([], FP16), out: pypto.Tensor([], FP16)):
    out[:] = pypto.exp(x)


@pypto.frontend.jit
def zero_third_k(x: pypto.Tensor([], FP16), out: pypto.Tensor([], FP16)):
    pypto.set_cube_tile_shapes([64, 64], [64, 64, 0], [64, 64])
    out[:] = pypto.matmul(x, x, FP16)


@pypto.frontend.jit
def biased(x: pypto.Tensor([], FP16), bias: pypto.Tensor([], FP16), out: pypto.Tensor([], FP16)):
    pypto.set_cube_tile_shapes([64, 64], [40, 40], [64, 64])
    out[:] = pypto.matmul(x, x, FP16, extend_params={"bias_tensor": bias})


@pypto.frontend.jit
def odd_conv_tile(x: pypto.Tensor([], FP16), w: pypto.Tensor([], FP16), out: pypto.Tensor([], FP16)):
    pypto.set_vec_tile_shapes(16, 16, 14, 32)
    out[:] = convolve(x, w, 100)


@pypto.frontend.jit
def conv_alone(x: pypto.Tensor([], FP16), w: pypto.Tensor([], FP16), out: pypto.Tensor([], FP16)):
    out[:] = convolve(x, w, 288)


def zeros(*shapes):
    return [torch.zeros(shape, dtype=torch.float16) for shape in shapes]


if __name__ == "__main__":
    no_vec_tile(*zeros((64, 64), (64, 64)))
    zero_third_k(*zeros((64, 64), (64, 64)))
    biased(*zeros((64, 64), (1, 64), (64, 64)))
    for kernel in (odd_conv_tile, conv_alone):
        kernel(*zeros((1, 32, 28, 28), (64, 32, 3, 3), (1, 64, 28, 28)))
