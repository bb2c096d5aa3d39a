/* VecTile: the rules of a vector kernel's tile. */
#ifndef TW_KERNEL_VECTOR_RULES_H
#define TW_KERNEL_VECTOR_RULES_H

#include "tiling/config/config.h"
#include "tiling/config/verdict.h"
#include "tiling/core/target.h"

/* What the rules need to know of the work that a VecTile cuts. */
typedef struct {
    tw_shape shape; /* Of the output; of the input, for a reduction. */
    tw_dtype dtype;
    int64_t buffer_count; /* Distinct UB buffers of the largest instruction. */
    int64_t input_count;
    bool is_sum_or_max;    /* `vec.reduce-size` applies. */
    bool needs_exact_rank; /* Transposes and the like refuse extra entries. */
    unsigned whole_axes;   /* Bit i: axis i must not be cut, as with a scatter's indexed axis. */
} tw_vec_problem;

/* What `vec.ub-capacity` counts. Needs a positive entry for each axis. */
int64_t tw_vec_ub_bytes(const tw_vec_problem *problem, const tw_vec_tile *tile);
/* Whether the tile keeps every `vec.*` rule. Warnings leave it valid. */
bool tw_vec_check(const tw_vec_problem *problem, const tw_target *target, const tw_vec_tile *tile, tw_verdict *verdict);
/* The valid tile nearest to `tile`. False if there is none. */
bool tw_vec_nearest(const tw_vec_problem *problem, const tw_target *target, const tw_vec_tile *tile,
                    tw_vec_tile *out_tile);
/* A valid tile with an entry for each axis and no more, none of them past its extent. */
tw_vec_tile tw_vec_trim(const tw_vec_problem *problem, const tw_vec_tile *tile);

#endif
