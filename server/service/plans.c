#include "server/service/plans.h"

#include <string.h>

#include "server/service/plan_evidence.h"
#include "server/service/platforms.h"
#include "server/store/plans.h"

typedef struct {
    tw_graph_ref *graph;
    tw_stored_evidence evidence;
    tw_plan_outcome *outcome;
} new_plan;

static tw_status store_plan(tw_service *service, void *context, tw_error *err)
{
    new_plan *made = context;
    tw_plan_record *plan = &made->outcome->plan;
    bool is_new;
    TW_TRY(tw_graphs_add(service->db, &made->graph->row, &is_new, err));
    plan->graph = made->graph->row.id;
    tw_consulted_workload *consulted = made->evidence.consulted.items;
    for (size_t i = 0; i < made->evidence.consulted.count; i++)
        TW_TRY(tw_service_workload_store(service, &consulted[i].workload, err));
    TW_TRY(tw_plans_add(service->db, plan, &made->outcome->is_new, err));
    for (size_t i = 0; i < made->evidence.consulted.count; i++)
        TW_TRY(
            tw_plans_save_stamp(service->db, plan->number, consulted[i].workload.row.number, consulted[i].stamp, err));
    return TW_OK;
}

/* A fault that has no place in the graph is one of the bindings. A path of one step names its own field. */
static tw_status bind_graph(tw_service *service, const tw_graph *graph, const tw_bindings *bindings,
                            tw_bound_graph *out_bound, tw_error *err)
{
    tw_status status = tw_graph_bind(&service->arena, graph, bindings, out_bound, err);
    if (status != TW_INVALID)
        return status;
    if (err->path[0] && !strchr(err->path + 1, '/'))
        return status;
    bool is_dtype_wrong = bindings->dtype && !tw_dtype_is_float(bindings->dtype);
    return tw_at_key(status, err->path[0] ? "graph" : is_dtype_wrong ? "dtype" : "dims", err);
}

tw_status tw_service_plan_create(tw_service *service, tw_graph_ref *graph, const tw_platform *platform,
                                 const tw_plan_terms *terms, tw_plan_outcome *out_outcome, tw_error *err)
{
    TW_TRY(tw_at_key(tw_platform_check_plannable(platform, err), "platform", err));
    tw_bound_graph bound;
    TW_TRY(bind_graph(service, graph->graph, &terms->bindings, &bound, err));

    new_plan made = {.graph = graph, .outcome = out_outcome};
    tw_plan_request request = {.graph = &bound, .target = &platform->target, .backend = tw_terms_backend(terms)};
    TW_TRY(tw_stored_evidence_attach(&made.evidence, service, platform, terms->env, &request, err));
    tw_plan plan;
    TW_TRY(tw_plan_graph(&service->arena, &request, &plan, &out_outcome->refusal, err));

    const tw_plan_origin origin = {graph->row.name, graph->row.digest, platform, *terms};
    TW_TRY(tw_plan_record_make(&service->arena, &origin, &plan, &out_outcome->plan, err));
    return tw_service_write(service, store_plan, &made, err);
}

tw_status tw_service_plan_again(tw_service *service, const char *id, tw_plan_outcome *out_outcome, tw_error *err)
{
    tw_plan_record old;
    tw_platform platform;
    tw_graph_ref graph;
    TW_TRY(tw_service_plan(service, id, TW_PLAN_GROUPS, &old, err));
    TW_TRY(tw_service_platform(service, old.platform, &platform, err));
    TW_TRY(tw_service_graph_by_number(service, old.graph, &graph, err));
    return tw_service_plan_create(service, &graph, &platform, &old.terms, out_outcome, err);
}

tw_status tw_service_plan(tw_service *service, const char *id, tw_plan_depth depth, tw_plan_record *out_plan,
                          tw_error *err)
{
    TW_TRY(tw_plans_get(service->db, &service->arena, id, out_plan, err));
    if (depth == TW_PLAN_SUMMARY)
        return TW_OK;
    TW_TRY(tw_plans_load_terms(service->db, &service->arena, out_plan, err));
    TW_TRY(tw_plans_load_groups(service->db, &service->arena, out_plan, err));
    if (depth == TW_PLAN_GROUPS)
        return TW_OK;
    TW_TRY(tw_plans_load_details(service->db, &service->arena, out_plan, err));
    return tw_plans_load_kernels(service->db, &service->arena, out_plan, err);
}
