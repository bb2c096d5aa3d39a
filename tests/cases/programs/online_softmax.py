"""Decoding with a running softmax: a loop whose count is data, a branch in it, and tensors carried through it."""
import pypto
import torch

BATCH, HEADS, WIDTH, BLOCK, LONGEST = 4, 64, 128, 512, 2048


@pypto.frontend.jit(runtime_options={"stitch_function_max_num": 128})
def decode(q: pypto.Tensor([], pypto.DT_FP16), kv: pypto.Tensor([], pypto.DT_FP16),
           lengths: pypto.Tensor([], pypto.DT_INT32), out: pypto.Tensor([], pypto.DT_FP32)):
    for b in pypto.loop(BATCH, name="batch", idx_name="b"):
        total = pypto.Tensor([HEADS, WIDTH], pypto.DT_FP32, "total")
        weight = pypto.Tensor([HEADS, 1], pypto.DT_FP32, "weight")
        for s in pypto.loop((lengths[b] + BLOCK - 1) // BLOCK, name="blocks", idx_name="s"):
            block = pypto.view(kv, [BLOCK, WIDTH], [b * LONGEST + s * BLOCK, 0])
            pypto.set_cube_tile_shapes([32, 32], [128, 128], [128, 128])
            scores = pypto.matmul(pypto.view(q, [HEADS, WIDTH], [b * HEADS, 0]), block, pypto.DT_FP32, b_trans=True)
            pypto.set_vec_tile_shapes(8, BLOCK)
            p = pypto.exp(scores)
            p_sum = pypto.sum(p, -1, True)
            p = pypto.cast(p, pypto.DT_FP16)
            pypto.set_cube_tile_shapes([32, 32], [128, 128], [64, 64])
            part = pypto.matmul(p, block, pypto.DT_FP32)
            pypto.set_vec_tile_shapes(16, WIDTH)
            if pypto.is_loop_begin(s):
                total[:] = part * 1.0
                weight[:] = p_sum * 1.0
            else:
                total[:] = total + part
                weight[:] = weight + p_sum
            if pypto.is_loop_end(s):
                pypto.assemble(total / weight, [b * HEADS, 0], out)


if __name__ == "__main__":
    q, kv = (torch.zeros(BATCH * rows, WIDTH, dtype=torch.float16) for rows in (HEADS, LONGEST))
    decode(q, kv, torch.tensor([2048, 1024, 1536, 512], dtype=torch.int32), torch.zeros(BATCH * HEADS, WIDTH))
