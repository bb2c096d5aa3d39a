/* Chooses the backend and the config of a kernel. Hardware outranks the model: see docs/plans.md for the order. */
#ifndef TW_PLAN_PICK_H
#define TW_PLAN_PICK_H

#include "tiling/plan/costing.h"
#include "tiling/plan/plan.h"

/* The backend that builds a pinned kernel, and so judges its pin. */
tw_backend tw_pick_pinned_backend(const tw_plan_request *request, const tw_workload *workload, const tw_config *pin);
/* Fills in a group that has only its workload. `cost` is what fusion found for it. `pin` is NULL or valid. */
tw_status tw_pick_config(tw_arena *arena, const tw_plan_request *request, const tw_part_cost *cost,
                         const tw_config *pin, tw_kernel_group *group, tw_error *err);

#endif
