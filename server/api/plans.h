/* Plans, for the resources that tune or export one. What these give is good until the call ends. */
#ifndef TW_API_PLANS_H
#define TW_API_PLANS_H

#include "server/api/graphs.h"
#include "server/formats/plan_json.h"

/*
 * A stored plan with its `groups`: each distinct workload and config, with its count and times, in order of first
 * launch. A workload stands in two groups only where scopes pin it differently. server/store/plans.h loads the rest.
 */
tw_status tw_api_plan(tw_call *call, const char *id, tw_plan_record *out_plan, tw_error *err);
/* For a worker: plans with today's evidence, and stores the graph, the workloads and the plan. Sets `call->status`. */
tw_status tw_api_plan_create(tw_call *call, tw_graph_ref *graph, const tw_platform *platform,
                             const tw_bindings *bindings, tw_plan_record *out_plan, tw_error *err);
/* The same, for the request that made a stored plan. */
tw_status tw_api_plan_again(tw_call *call, const tw_plan_record *old, tw_plan_record *out_plan, tw_error *err);

#endif
