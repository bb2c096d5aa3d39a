"""The many ways in which people spell a tile call. Größe, 大小: columns are not bytes."""
import pypto
import torch
from pypto import set_vec_tile_shapes as tile_by

from spellings_helper import Squarer, project

ROWS, WIDTH = 128, 512
TILE = [2, 64]
OPTIONS = {"cube_nbuffer_setting": {-1: 1}}


@pypto.frontend.jit(
    pass_options=OPTIONS,  # shared with others
)
def layer(x: pypto.Tensor([], pypto.DT_FP16), w: pypto.Tensor([], pypto.DT_FP16), out: pypto.Tensor([], pypto.DT_FP32)):
    größe = 2; tile_by(größe, WIDTH)
    y = project(pypto.abs(x), w)
    pypto.set_vec_tile_shapes(*TILE)
    y = pypto.exp(y)
    out[:] = Squarer().apply(y)


@pypto.options(vec_tile_shapes=[8, 128])
def scoped(x, out):
    double(x, out)


@pypto.jit(runtime_options={"stitch_function_max_num": 64})
def double(x: pypto.Tensor([], pypto.DT_FP32), out: pypto.Tensor([], pypto.DT_FP32)):
    out[:] = x + x


def test_layer():
    x, w, y = torch.ones(ROWS, WIDTH).half(), torch.ones(WIDTH, WIDTH).half(), torch.zeros(ROWS, WIDTH)
    layer(x, w, y)
    torch.testing.assert_close(y, torch.full_like(y, float("inf")))
    scoped(y[:8], torch.zeros(8, WIDTH))


if __name__ == "__main__":
    test_layer()
