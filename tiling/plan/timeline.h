/* When each kernel starts, what it waits for, and how much device memory is in use meanwhile. */
#ifndef TW_PLAN_TIMELINE_H
#define TW_PLAN_TIMELINE_H

#include "tiling/plan/dataflow.h"
#include "tiling/plan/plan.h"

/* Where a node runs. */
typedef struct {
    size_t kernel; /* Or TW_NONE. */
    size_t step;   /* Its turn, shared by the nodes of a kernel; less than the graph's node count. */
} tw_node_turn;

/* Fills in the kernels' starts, dependencies and memory, and the plan's memory. `turns` has one entry a node. */
tw_status tw_timeline_build(tw_arena *arena, const tw_dataflow *flow, const tw_node_turn *turns, tw_plan *plan,
                            tw_error *err);

#endif
