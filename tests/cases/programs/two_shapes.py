"""One kernel, under PyPTO's older front end, called on a tall tensor and on a wide one."""
import pypto
import torch


@pypto.frontend.jit(new_ir=False)
def scale(x: pypto.Tensor([], pypto.DT_FP32), out: pypto.Tensor([], pypto.DT_FP32)):
    for i in pypto.loop(2, name="halves"):
        pypto.set_vec_tile_shapes(64, 128)
        half = pypto.view(x, [x.shape[0] // 2, x.shape[1]], [i * (x.shape[0] // 2), 0])
        pypto.assemble(half * 2.0, [i * (x.shape[0] // 2), 0], out)


if __name__ == "__main__":
    for shape in [(16384, 32), (1024, 8192), (16384, 32)]:
        scale(torch.zeros(shape), torch.zeros(shape))
