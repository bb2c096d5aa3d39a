/*
 * On a chip whose cube takes only fractal layouts, PyPTO rewrites a convolution's feature map and weights into them on
 * the vector cores, and its result back again. One vec tile cuts all three.
 */
#ifndef TW_KERNEL_CONV_PYPTO_FORMATS_H
#define TW_KERNEL_CONV_PYPTO_FORMATS_H

#include "tiling/backend/pypto/tasks.h"
#include "tiling/kernel/conv/rules.h"

typedef struct {
    tw_pypto_tasks before, after;
    int64_t ub_bytes;          /* Of the rewrite that needs most. */
    int64_t filters, channels; /* In one tile. */
} tw_conv_rewrites;

bool tw_conv_needs_rewrites(const tw_target *target);

/* `rank` is that of the convolution's tensors. `tile` may be NULL, which breaks `vec.missing`. */
bool tw_conv_check_vec(const tw_conv *conv, const tw_target *target, size_t rank, const tw_vec_tile *tile,
                       tw_verdict *verdict);
/* For a tile whose entries are aligned. */
tw_conv_rewrites tw_conv_rewrites_of(const tw_conv *conv, const tw_target *target, const tw_vec_tile *tile);
/* The valid tile under which the rewrites are fastest, of a ladder of sizes. The least tile, if none is valid. */
tw_vec_tile tw_conv_best_vec(const tw_conv *conv, const tw_target *target, size_t rank);

#endif
