/* The points of a space that a search draws on: all of them if they are few enough, and otherwise a sample. */
#ifndef TW_TUNER_POOL_H
#define TW_TUNER_POOL_H

#include "tiling/tuner/walk.h"

/* Immutable. */
typedef struct {
    const tw_space *space;
    tw_point_set points; /* At least one. For a table, its rows. */
    bool is_complete;
    tw_walk walk; /* Unset for a table. */
} tw_point_pool;

/* Fails with TW_INFEASIBLE if it finds no point. */
tw_status tw_pool_build(tw_arena *arena, const tw_space *space, tw_point_pool *out_pool, tw_error *err);
bool tw_pool_allows(const tw_point_pool *pool, const tw_level *levels);

/*
 * Adds points that are not in `taken` to `found`, at random, until that has `count`. If `out_gave_up` is given it goes
 * beyond the pool's sample, which can be slow, and says whether it fell short though more points may exist.
 */
tw_status tw_pool_draw(const tw_point_pool *pool, tw_arena *arena, tw_random *random, const tw_point_set *taken,
                       size_t count, tw_point_set *found, bool *out_gave_up, tw_error *err);

#endif
