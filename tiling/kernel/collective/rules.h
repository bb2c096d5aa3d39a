/* DistTile: the rules of a collective's tile. */
#ifndef TW_KERNEL_COLLECTIVE_RULES_H
#define TW_KERNEL_COLLECTIVE_RULES_H

#include "tiling/config/config.h"
#include "tiling/config/verdict.h"
#include "tiling/core/target.h"

typedef enum { TW_ALL_GATHER, TW_ALL_REDUCE, TW_REDUCE_SCATTER, TW_ALL_TO_ALL, TW_COLLECTIVE_COUNT } tw_collective_kind;

/* One rank's input as a matrix: its last axis is the columns, and all the others together are the rows. */
typedef struct {
    tw_collective_kind kind;
    int64_t rows, columns, world_size; /* Each at least 1. */
    tw_dtype dtype;
} tw_collective;

/*
 * Cuts `extent` into pieces of at most `size`. All three numbers must be positive, so there are at least two pieces;
 * an extent of 1 gets [1, 1, 1], whose second piece lies past the end and is empty.
 */
tw_dist_split tw_dist_split_of(int64_t extent, int64_t size);
/* UB bytes of one piece, with rows padded, and with the running sum of a collective that reduces. */
int64_t tw_dist_footprint(const tw_collective *collective, int64_t rows, int64_t columns);
/* Whether the tile keeps PyPTO's two `dist.*` rules. That it does not suit the collective is only a warning. */
bool tw_dist_check(const tw_collective *collective, const tw_target *target, const tw_dist_tile *tile,
                   tw_verdict *verdict);
/* A valid tile that covers the collective, keeping each triple that does so, and otherwise its size. */
tw_dist_tile tw_dist_nearest(const tw_collective *collective, const tw_dist_tile *tile);

static inline bool tw_collective_reduces(const tw_collective *collective)
{
    return collective->kind == TW_ALL_REDUCE || collective->kind == TW_REDUCE_SCATTER;
}

/* The longest piece that lies within `extent`. */
static inline int64_t tw_dist_piece(const tw_dist_split *split, int64_t extent)
{
    int64_t longest = split->size > split->tail ? split->size : split->tail;
    return longest < extent ? longest : extent;
}

#endif
