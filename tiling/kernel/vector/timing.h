/* The predicted time of a schedule, read off its steps. */
#ifndef TW_KERNEL_VECTOR_TIMING_H
#define TW_KERNEL_VECTOR_TIMING_H

#include "tiling/cost/pipeline.h"
#include "tiling/kernel/vector/group.h"

/* The most stages that one kernel may have. */
#define TW_MAX_TIMED_STAGES 32

/* Gives how many stages it wrote, at least one, and the cores that the widest of them uses. */
size_t tw_schedule_stages(const tw_target *target, const tw_kernel_schedule *schedule,
                          tw_timed_stage out_stages[TW_MAX_TIMED_STAGES], int64_t *out_cores);
void tw_schedule_predict(const tw_target *target, const tw_kernel_schedule *schedule, tw_prediction *out_prediction);
/* No schedule that holds `group`, with its axes' tiles, is predicted to be faster. Reads no layout and no slot. */
double tw_group_floor_us(const tw_target *target, const tw_group *group);
/* Whether a step can compute this elementwise operator, with a cost. */
bool tw_op_has_instructions(tw_op op);

#endif
