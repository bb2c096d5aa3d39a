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

typedef struct {
    tw_config config;
    tw_backend backend;
    tw_source source;
} tw_lone_pick;

/*
 * What a plan would take for a kernel that no scope pins. The request needs no graph. TW_UNSUPPORTED or TW_INFEASIBLE
 * where a plan would leave the kernel unplanned.
 */
tw_status tw_pick_alone(const tw_plan_request *request, const tw_workload *workload, tw_lone_pick *out_pick,
                        tw_error *err);

#endif
