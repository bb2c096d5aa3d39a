"""A loop over tokens with three unroll levels, whose tiles follow the level."""
import pypto
import torch

HIDDEN = 2048


@pypto.frontend.jit
def scale_rows(x: pypto.Tensor([pypto.DYNAMIC, HIDDEN], pypto.DT_FP32), w: pypto.Tensor([], pypto.DT_FP32),
               out: pypto.Tensor([pypto.DYNAMIC, HIDDEN], pypto.DT_FP32)):
    for i, rows in pypto.loop_unroll(x.shape[0], name="tokens", unroll_list=[64, 8, 1]):
        pypto.set_semantic_label("scale")
        pypto.set_vec_tile_shapes(1, 16 * max(rows, 32))
        block = pypto.view(x, [rows, HIDDEN], [i, 0])
        pypto.assemble(pypto.exp(block * w), [i, 0], out)


if __name__ == "__main__":
    scale_rows(torch.zeros(146, HIDDEN), torch.zeros(1, HIDDEN), torch.zeros(146, HIDDEN))
