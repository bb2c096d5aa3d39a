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

/* What mL0, kL0 and nL0 must be multiples of. */
typedef struct {
    int64_t m, k, n;
} tw_cube_steps;

tw_cube_steps tw_cube_alignment(const tw_matmul *matmul);
/* The rules that no tile can mend: `cube.inner-axis`, `cube.dtype`, `cube.nz-dtype` and `cube.nz-shape`. */
bool tw_cube_check_operator(const tw_matmul *matmul, tw_verdict *verdict);
/* Whether the operator keeps the `cube.split-k-*` rules. */
bool tw_cube_check_split_k(const tw_matmul *matmul, tw_verdict *verdict);
/* Sets `matrix_size` where PyPTO needs it and `config` has none: for NZ operands with batch axes. */
void tw_cube_add_matrix_size(const tw_matmul *matmul, tw_config *config);
/* Warns (`cube.matrix-size`) where it is needed and missing. PyPTO never checks its value, and nor do we. */
void tw_cube_check_matrix_size(const tw_matmul *matmul, const tw_config *config, tw_verdict *verdict);

/* Whether the tile keeps every `cube.*` rule. */
bool tw_cube_check(const tw_matmul *matmul, const tw_target *target, const tw_cube_tile *tile, tw_verdict *verdict);
/* Bytes of one copy of the clamped blocks in each buffer, as the capacity rules count them. Needs a positive tile. */
void tw_cube_footprint(const tw_matmul *matmul, const tw_cube_tile *tile, int64_t out_bytes[TW_BUFFER_COUNT]);
/* The valid tile nearest to `tile`. False if the operator has none. */
bool tw_cube_nearest(const tw_matmul *matmul, const tw_target *target, const tw_cube_tile *tile,
                     tw_cube_tile *out_tile);

#endif
