/*
 * What a quantised or grouped product adds to the cube's own work. None of it depends on the K depths, so the matmul's
 * search stays exact.
 */
#ifndef TW_KERNEL_MATMUL_EXTRAS_H
#define TW_KERNEL_MATMUL_EXTRAS_H

#include "tiling/cost/pipeline.h"
#include "tiling/graph/matmul.h"

/* Groups of rows, each with a B of its own. The matmul then has one batch for each, and the rows of the largest. */
typedef struct {
    size_t count;          /* Of `rows`; 0 if the product has no groups. */
    const int64_t *rows;   /* Sizes that groups have, */
    const double *weights; /* and how many have each, or are expected to. NULL for one each. */
    double total_rows;
    double active; /* Groups that have any rows. */
} tw_row_groups;

/* Cycles are those of one vector core. */
typedef struct tw_matmul_extras {
    tw_row_groups groups;
    double b_bytes;     /* Of one element of B in device memory. */
    double b_slowdown;  /* Of its way from HBM. */
    double scale_bytes; /* Of all scales and zero points that are read. */
    double out_bytes;   /* That the kernel leaves, where the cube's own output is only a step on the way. */

    double widen_cycles; /* For each element of B that is loaded, to give it the type that the cube multiplies. */
    double stores;       /* Times that the FixPipe writes each output block. */
    double passes;       /* Times that the vector cores read one. */
    double pass_cycles, pass_row_cycles; /* For each element and for each row of it. */

    bool has_last_stage; /* Work on whole rows, once the product is complete. */
    tw_timed_stage last_stage;
    double setup_us; /* Added to the launch. */
    tw_basis basis;
    const char *assumption;
} tw_matmul_extras;

/* NULL if it has none. */
static inline const tw_row_groups *tw_matmul_groups(const tw_matmul *matmul)
{
    return matmul->extras && matmul->extras->groups.count > 0 ? &matmul->extras->groups : NULL;
}

/* Of the output, in all batches. */
static inline double tw_matmul_total_rows(const tw_matmul *matmul)
{
    const tw_row_groups *groups = tw_matmul_groups(matmul);
    return groups ? groups->total_rows : (double)matmul->batch * (double)matmul->m;
}

/* Of one element as the cube takes it. */
static inline double tw_matmul_element_bytes(const tw_matmul *matmul)
{
    return tw_dtypes[matmul->dtype].bits / 8.0;
}

/* Of one element of B in device memory. */
static inline double tw_matmul_b_element_bytes(const tw_matmul *matmul)
{
    return matmul->extras ? matmul->extras->b_bytes : tw_matmul_element_bytes(matmul);
}

/* Of a run of elements as the cube takes them. */
static inline int64_t tw_matmul_run_bytes(const tw_matmul *matmul, int64_t elements)
{
    return (elements * tw_dtypes[matmul->dtype].bits + 7) / 8;
}

/* The distinct bytes of each operand that are read from device memory. */
double tw_matmul_a_bytes(const tw_matmul *matmul);
double tw_matmul_b_bytes(const tw_matmul *matmul);

/* Multiply-adds that one cube core does in a cycle at its peak, and the time of `flops` on all of them. */
double tw_matmul_macs_per_cycle(const tw_matmul *matmul, const tw_target *target);
double tw_matmul_peak_us(const tw_matmul *matmul, const tw_target *target, double flops);

#endif
