/* The route table: every resource, and the look-up of a request's route. */
#ifndef TW_API_ROUTES_H
#define TW_API_ROUTES_H

#include "server/api/route.h"

extern const tw_resource tw_accuracy_resource;
extern const tw_resource tw_exports_resource;
extern const tw_resource tw_locks_resource;
extern const tw_resource tw_graphs_resource;
extern const tw_resource tw_imports_resource;
extern const tw_resource tw_metrics_resource;
extern const tw_resource tw_openapi_resource;
extern const tw_resource tw_options_resource;
extern const tw_resource tw_page_resource;
extern const tw_resource tw_plans_resource;
extern const tw_resource tw_platforms_resource;
extern const tw_resource tw_programs_resource;
extern const tw_resource tw_proposals_resource;
extern const tw_resource tw_results_resource;
extern const tw_resource tw_studies_resource;
extern const tw_resource tw_tilings_resource;
extern const tw_resource tw_tokens_resource;
extern const tw_resource tw_workloads_resource;

extern const tw_resource *const tw_resources[];
extern const size_t tw_resource_count;

extern const char *const tw_method_names[TW_METHOD_COUNT];
/* Ends with NULL. */
extern const char *const tw_role_names[TW_ROLE_COUNT + 1];

/*
 * Sets the call's route, path parameters and query from a method and a target as sent, such as
 * "/api/v1/results?limit=5". Fails with TW_NOT_FOUND (as 405 if only the method is wrong) or TW_INVALID.
 */
tw_status tw_routes_match(tw_call *call, const char *method, const char *target, tw_error *err);

#endif
