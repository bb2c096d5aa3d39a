/* The inner half of the matmul search: the best K depths for one block shape. */
#ifndef TW_KERNEL_MATMUL_DEPTHS_H
#define TW_KERNEL_MATMUL_DEPTHS_H

#include "tiling/kernel/matmul/cost.h"

typedef struct {
    tw_matmul_timer *time_us;
    double best_us;        /* Set it to the time to beat. It falls to that of `best`, if any depths beat it. */
    tw_matmul_depths best; /* Single depths, not ranges. */
    int64_t budget;        /* Costings left. At 0 the search stops where it is. */
} tw_depth_search;

/* A quick lower bound for all depths; infinite if none fit. */
double tw_matmul_depths_floor_us(tw_matmul_timer *time_us, const tw_matmul_blocks *blocks, bool split_k);
/* Whether any depths beat `search->best_us`. */
bool tw_matmul_depths_search(const tw_matmul_blocks *blocks, bool split_k, tw_depth_search *search);

#endif
