"""Helpers in a file of their own, which ends with no newline."""
import pypto


class Squarer:
    def apply(self, y):
        pypto.set_vec_tile_shapes(
            2,  # rows
            min(64,
                128),
        )
        return y * y


def project(x, w):
    sides = [16, 16]
    pypto.set_cube_tile_shapes(n=sides, m=(16, 16), k=[64, 64])
    return pypto.matmul(x, w, pypto.DT_FP32)