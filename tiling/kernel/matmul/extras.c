#include "tiling/kernel/matmul/extras.h"

double tw_matmul_a_bytes(const tw_matmul *matmul)
{
    const tw_row_groups *groups = tw_matmul_groups(matmul);
    double rows = groups ? groups->total_rows : (double)matmul->a_batch * (double)matmul->m;

    return rows * (double)matmul->k * tw_matmul_element_bytes(matmul);
}

double tw_matmul_b_bytes(const tw_matmul *matmul)
{
    const tw_row_groups *groups = tw_matmul_groups(matmul);
    double bytes = tw_matmul_b_element_bytes(matmul);

    return (groups ? groups->active : (double)matmul->b_batch) * (double)matmul->n * (double)matmul->k * bytes;
}

/* How much faster than its type the cube takes it. HF32 runs at half the rate of float16. */
static double speedup(const tw_matmul *matmul, const tw_target *target)
{
    return matmul->is_hf32 ? tw_coefficients_of(target)->float32_slowdown / 2 : 1;
}

double tw_matmul_macs_per_cycle(const tw_matmul *matmul, const tw_target *target)
{
    return tw_cube_macs_per_cycle(target, matmul->dtype) * speedup(matmul, target);
}

double tw_matmul_peak_us(const tw_matmul *matmul, const tw_target *target, double flops)
{
    return tw_cube_peak_us(target, matmul->dtype, flops) / speedup(matmul, target);
}
