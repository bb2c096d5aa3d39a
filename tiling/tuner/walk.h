/*
 * Finds the points that keep a space's constraints without trying every combination. It halves one parameter's range
 * after another, and drops a half as soon as some constraint cannot hold anywhere in it.
 */
#ifndef TW_TUNER_WALK_H
#define TW_TUNER_WALK_H

#include "tiling/core/random.h"
#include "tiling/tuner/space.h"

/* Immutable. Step i settles one parameter. */
typedef struct {
    const tw_space *space;
    struct {
        size_t parameter;
        const tw_level *levels; /* Those that no constraint rules out on its own. */
        size_t level_count;
    } steps[TW_MAX_PARAMETERS];
} tw_walk;

typedef enum {
    TW_WALK_FINISHED, /* Every point was visited. */
    TW_WALK_STOPPED,  /* By the visitor. */
    TW_WALK_GAVE_UP,  /* The budget ran out. */
} tw_walk_end;

/* Returns whether to go on. */
typedef bool tw_walk_visitor(void *context, const tw_level *levels);

/* For a space that is not a table. */
tw_status tw_walk_plan(tw_arena *arena, const tw_space *space, tw_walk *out_walk, tw_error *err);
/*
 * Visits each point once: in a fixed order, or shuffled if `random` is given. Takes from `budget` one unit for each
 * expression node evaluated.
 */
tw_walk_end tw_walk_run(const tw_walk *walk, tw_random *random, int64_t *budget, tw_walk_visitor *visit, void *context);

#endif
