/* The points that one ask considers: a few hundred, however vast the space, gathered where a good one is likely. */
#ifndef TW_TUNER_CANDIDATES_H
#define TW_TUNER_CANDIDATES_H

#include "tiling/tuner/pool.h"

/* Running out of memory is sticky: add freely, then check once. Additions past the capacity are dropped. */
typedef struct {
    const tw_point_pool *pool;
    tw_arena *arena;
    tw_random *random;
    const tw_point_set *taken;
    size_t capacity;
    tw_point_set points; /* In the space, and not taken. */
    double ceiling_us;   /* Under a prior, points predicted to take longer are dropped. */
    bool out_of_memory;
} tw_candidates;

/* Adds one point, if it is in the space, not taken and under the ceiling. */
void tw_candidates_offer(tw_candidates *candidates, const tw_level *levels);
/* Adds points that differ from `centre` in one parameter. */
void tw_candidates_add_steps(tw_candidates *candidates, const tw_level *centre);
/* Adds points that differ from it in a few, which is the only way to move where constraints tie parameters together. */
void tw_candidates_add_leaps(tw_candidates *candidates, const tw_level *centre);

#endif
