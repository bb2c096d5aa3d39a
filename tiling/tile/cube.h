/* CubeTile: the rules of a matmul's tile. */
#ifndef TW_TILE_CUBE_H
#define TW_TILE_CUBE_H

#include "tiling/core/target.h"
#include "tiling/tile/config.h"
#include "tiling/tile/verdict.h"

/* `batch` products of [m, k] by [k, n]. */
typedef struct {
    int64_t batch, m, k, n;
    int64_t a_batch, b_batch; /* Distinct matrices of each operand; fewer than `batch` where it is broadcast. */
    size_t rank;              /* Axes of the operand that has most. */
    tw_dtype dtype, out_dtype;
    bool transpose_a, transpose_b;
    tw_format a_format, b_format, out_format;
    bool has_bias;
    bool has_relu;          /* Applied by the FixPipe. */
    bool has_scale;         /* Any FixPipe scale. */
    bool has_channel_scale; /* A scale tensor with one entry a column. */
    bool is_scaled_mm;      /* Microscaled operands. */
} tw_matmul;

/* Whether the tile keeps every `cube.*` rule. */
bool tw_cube_check(const tw_matmul *matmul, const tw_target *target, const tw_cube_tile *tile, tw_verdict *verdict);
/* Bytes of one copy of the clamped blocks in each buffer, as the capacity rules count them. Needs a positive tile. */
void tw_cube_footprint(const tw_matmul *matmul, const tw_cube_tile *tile, int64_t out_bytes[TW_BUFFER_COUNT]);
/* The valid tile nearest to `tile`. False if the operator has none. */
bool tw_cube_nearest(const tw_matmul *matmul, const tw_target *target, const tw_cube_tile *tile,
                     tw_cube_tile *out_tile);

#endif
