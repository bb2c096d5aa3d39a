"""Attention one head at a time, with the softmax written out."""
import pypto
import torch

HEADS, QUERIES, KEYS, WIDTH = 4, 128, 1024, 128


@pypto.frontend.jit
def attention(q: pypto.Tensor([], pypto.DT_FP16), k: pypto.Tensor([], pypto.DT_FP16),
              v: pypto.Tensor([], pypto.DT_FP16), out: pypto.Tensor([], pypto.DT_FP16)):
    for head in pypto.loop(HEADS, name="heads"):
        q_head = pypto.view(q, [QUERIES, WIDTH], [head * QUERIES, 0])
        k_head = pypto.view(k, [KEYS, WIDTH], [head * KEYS, 0])
        v_head = pypto.view(v, [KEYS, WIDTH], [head * KEYS, 0])
        pypto.set_cube_tile_shapes([64, 64], [128, 128], [128, 128])
        scores = pypto.matmul(q_head, k_head, pypto.DT_FP32, b_trans=True)
        pypto.set_vec_tile_shapes(8, 512)
        scores = scores * 0.088
        weights = pypto.exp(scores - pypto.amax(scores, -1, True))
        weights = pypto.cast(weights / pypto.sum(weights, -1, True), pypto.DT_FP16)
        pypto.set_cube_tile_shapes([64, 64], [128, 128], [64, 64])
        pypto.assemble(pypto.matmul(weights, v_head, pypto.DT_FP16), [head * QUERIES, 0], out)


if __name__ == "__main__":
    attention(*(torch.zeros(HEADS * rows, WIDTH, dtype=torch.float16) for rows in (QUERIES, KEYS, KEYS, QUERIES)))
