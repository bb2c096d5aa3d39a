/* The search that learns from results: it says which points of a space to measure next. It keeps no state. */
#ifndef TW_TUNER_TUNER_H
#define TW_TUNER_TUNER_H

#include "tiling/tuner/space.h"

/* What is worth working out once for a space. Immutable: cache it, and share it between threads. */
typedef struct tw_tuner tw_tuner;

typedef struct {
    tw_point point; /* Need not keep the constraints or be a row. */
    double time_us; /* Such as the median of the point's results. */
    bool failed;    /* It gave no time, or a wrong result. */
} tw_outcome;

/* What was measured on one other platform, in one other environment or for one similar workload. */
typedef struct {
    const tw_outcome *observations;
    size_t count;
} tw_history;

typedef struct {
    uint64_t seed;
    size_t count;                   /* Points wanted. */
    const tw_outcome *observations; /* Best given one a point. Under a prior, only rows inform the model. */
    size_t observation_count;
    const tw_point *pending; /* Handed out, with no result yet. Oldest first. */
    size_t pending_count;
    const tw_history *histories; /* Most relevant first: only the first TW_MAX_HISTORIES with a time are used. */
    size_t history_count;
} tw_tuner_query;

#define TW_MAX_HISTORIES 8

typedef struct {
    tw_point *points; /* In the space, distinct, and neither observed nor pending. Most promising first. */
    size_t count;     /* Fewer than wanted only if no other point is left, or `gave_up`. */
    bool gave_up;     /* The constraints are so tight that it found no other point, nor proved that there is none. */
} tw_tuner_picks;

/*
 * Borrows the space; the tuner lives in `arena`. Fails with TW_INFEASIBLE if no point keeps the constraints, or none
 * could be found. Takes up to about a second for a vast space under tight constraints.
 */
tw_status tw_tuner_prepare(tw_arena *arena, const tw_space *space, const tw_tuner **out_tuner, tw_error *err);

/* The number of points in the space, or TW_NONE if there are too many to count. */
size_t tw_tuner_point_count(const tw_tuner *tuner);

/* The same query gives the same picks. If the space has a prior, the first pick of all is its best point. */
tw_status tw_tuner_propose(const tw_tuner *tuner, tw_arena *arena, const tw_tuner_query *query,
                           tw_tuner_picks *out_picks, tw_error *err);

#endif
