/* What holds for a vec tile under every backend: its entries, and the search for the nearest valid one. */
#ifndef TW_CONFIG_VEC_TILE_H
#define TW_CONFIG_VEC_TILE_H

#include "tiling/config/config.h"
#include "tiling/config/verdict.h"

/* The rules `vec.positive` and `vec.rank`, for a tile that cuts `shape`. A scalar's tile has one entry. */
bool tw_vec_check_entries(const tw_shape *shape, bool needs_exact_rank, const tw_vec_tile *tile, tw_verdict *verdict);
/* The warnings that come from PyPTO's documents, for a tile that keeps those rules. */
void tw_vec_warn(const tw_tensor *tensor, bool is_sum_or_max, const tw_vec_tile *tile, tw_verdict *verdict);

typedef struct {
    const tw_tensor *tensor; /* That the tile cuts. */
    bool needs_exact_rank;
    unsigned whole_axes; /* Bit i: axis i must not be cut. */
    int64_t row_step;    /* The last axis' entry must be a multiple of it. */
    bool (*is_valid)(const void *context, const tw_vec_tile *tile);
    const void *context;
} tw_vec_repair;

/* The valid tile nearest to `tile`. False if there is none. */
bool tw_vec_repair_find(const tw_vec_repair *repair, const tw_vec_tile *tile, tw_vec_tile *out_tile);

#endif
