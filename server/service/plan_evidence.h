/* Hands stored results and choices to the planner, and remembers which workloads it asked about. */
#ifndef TW_SERVICE_PLAN_EVIDENCE_H
#define TW_SERVICE_PLAN_EVIDENCE_H

#include "server/service/workloads.h"
#include "tiling/plan/plan.h"

typedef struct {
    tw_known_workload workload;
    const char *stamp; /* Taken before the evidence was read, so that a result in between makes the plan stale. */
} tw_consulted_workload;

/* Start from `{.service, .platform}`. */
typedef struct {
    tw_service *service;
    const char *platform;
    TW_LIST(tw_consulted_workload) consulted;
} tw_stored_evidence;

/* For `tw_plan_request.find_evidence`, with a `tw_stored_evidence` as `user`. */
tw_status tw_stored_evidence_find(void *user, tw_arena *arena, const tw_workload *workload, tw_evidence *out_evidence,
                                  tw_error *err);

#endif
