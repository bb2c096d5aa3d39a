/*
 * When a launch's tasks run: over all cores and all turns of its loops, as PyPTO's schedulers hand them out. The costs
 * of scheduling are those of its simulator.
 */
#ifndef TW_PROGRAM_DISPATCH_H
#define TW_PROGRAM_DISPATCH_H

#include "tiling/program/grouping.h"

typedef struct {
    double start, end; /* Cycles, in the first round. */
    double load;       /* Cycles for which it takes up all the cores of its unit, in all rounds. */
} tw_set_time;

typedef struct {
    double cycles;
    double rounds; /* PyPTO stitches only so many runs of bodies together, and finishes those before the next. */
    tw_set_time *sets;
    size_t work; /* What it took to work out, in steps of about equal length. */
} tw_dispatch;

/* False when memory runs out. */
bool tw_dispatch_init(tw_dispatch *dispatch, tw_arena *arena, const tw_target *target, const tw_flow *flow,
                      const tw_task_graph *graph, const int64_t settings[TW_SETTING_COUNT]);

#endif
