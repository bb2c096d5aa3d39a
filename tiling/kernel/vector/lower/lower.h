/* From a workload's operators to loops. */
#ifndef TW_KERNEL_VECTOR_LOWER_LOWER_H
#define TW_KERNEL_VECTOR_LOWER_LOWER_H

#include "tiling/graph/workload.h"
#include "tiling/kernel/vector/group.h"

/* TW_UNSUPPORTED, with the reason, unless every operator is one that vector cores run. */
tw_status tw_lower_check(const tw_workload *workload, tw_error *err);
/* The value whose axes a VecTile cuts: the lead's output; its input, for a reduction or a split. */
size_t tw_lower_tiled_value(const tw_workload *workload);
/*
 * The plainest task: every view is folded into the strides of loads, each piece of a concat or pad is a group, and
 * a value that no loop nest can index in place passes through the workspace.
 */
tw_status tw_lower(tw_arena *arena, const tw_workload *workload, tw_task *out_task, tw_error *err);

#endif
