#include "server/api/plans.h"

#include <string.h>

#include "server/api/plan_evidence.h"
#include "server/api/platforms.h"
#include "server/api/routes.h"
#include "server/formats/config_json.h"
#include "server/formats/graph_file.h"
#include "server/formats/option_json.h"
#include "server/formats/trace.h"
#include "server/service/calibration.h"
#include "server/store/plans.h"

#define MAX_DIMS 1024

typedef struct {
    tw_graph_ref *graph;
    tw_stored_evidence evidence;
    tw_plan_record *plan;
} new_plan;

static tw_status store_plan(tw_call *call, void *context, tw_error *err)
{
    new_plan *made = context;
    bool is_new;
    TW_TRY(tw_graphs_add(call->service.db, &made->graph->row, &is_new, err));
    made->plan->graph = made->graph->row.id;
    tw_consulted_workload *consulted = made->evidence.consulted.items;
    for (size_t i = 0; i < made->evidence.consulted.count; i++)
        TW_TRY(tw_service_workload_store(&call->service, &consulted[i].workload, err));
    TW_TRY(tw_plans_add(call->service.db, made->plan, &is_new, err));
    for (size_t i = 0; i < made->evidence.consulted.count; i++)
        TW_TRY(tw_plans_save_stamp(call->service.db, made->plan->number, consulted[i].workload.row.number,
                                   consulted[i].stamp, err));
    call->status = is_new ? 201 : 200;
    return TW_OK;
}

static void explain_refusal(tw_call *call, const tw_pin_refusal *refusal, tw_error *err)
{
    tw_bytes *problem = tw_call_problem(call);
    tw_put_string(problem, "node", refusal->node);
    tw_put_string(problem, "scope", refusal->scope);
    tw_put_findings(problem, "violations", &refusal->verdict.violations);
    if (refusal->has_nearest)
        tw_put_config(problem, "nearest", &refusal->nearest);
    else
        tw_put_null(problem, "nearest");
    tw_error_push_key(err, refusal->scope);
    tw_error_push_key(err, "scopes");
    tw_error_push_key(err, "graph");
}

/* A fault that has no place in the graph is one of the bindings. */
static tw_status bind_graph(tw_call *call, const tw_graph *graph, const tw_bindings *bindings,
                            tw_bound_graph *out_bound, tw_error *err)
{
    tw_status status = tw_graph_bind(&call->service.arena, graph, bindings, out_bound, err);
    if (status != TW_INVALID)
        return status;
    bool is_dtype_wrong = bindings->dtype && !tw_dtype_is_float(bindings->dtype);
    return tw_at_key(status, err->path[0] ? "graph" : is_dtype_wrong ? "dtype" : "dims", err);
}

tw_status tw_api_plan_create(tw_call *call, tw_graph_ref *graph, const tw_platform *platform,
                             const tw_bindings *bindings, tw_plan_record *out_plan, tw_error *err)
{
    TW_TRY(tw_at_key(tw_platform_check_plannable(platform, err), "platform", err));
    tw_bound_graph bound;
    TW_TRY(bind_graph(call, graph->graph, bindings, &bound, err));

    /* Not whichever fit the background has reached: the same results must give the same plan. */
    const tw_platform_fit *fit;
    bool is_current;
    TW_TRY(tw_service_platform_fit(&call->service, platform, &fit, &is_current, err));

    new_plan made = {.graph = graph, .evidence = {.call = call, .platform = platform->name}, .plan = out_plan};
    tw_plan_request request = {
        .graph = &bound,
        .target = &platform->target,
        .calibration = fit->calibration,
        .find_evidence = tw_stored_evidence_find,
        .user = &made.evidence,
    };
    tw_plan plan;
    tw_pin_refusal refusal;
    tw_status status = tw_plan_graph(&call->service.arena, &request, &plan, &refusal, err);
    if (refusal.node)
        explain_refusal(call, &refusal, err);
    TW_TRY(status);

    const tw_plan_origin origin = {graph->row.name, graph->row.digest, platform, *bindings};
    TW_TRY(tw_plan_record_make(&call->service.arena, &origin, &plan, out_plan, err));
    return tw_call_write(call, store_plan, &made, err);
}

static tw_status read_dims(tw_arena *arena, const cJSON *json, tw_bindings *bindings, tw_error *err)
{
    TW_TRY(tw_json_dictionary(arena, json, MAX_DIMS, &bindings->dim_count, err));
    tw_dim_binding *dim = TW_NEW(arena, tw_dim_binding, bindings->dim_count);
    if (!dim)
        return tw_fail_memory(err);
    bindings->dims = dim;
    for (const cJSON *extent = json->child; extent; extent = extent->next, dim++) {
        dim->symbol = extent->string;
        TW_TRY(tw_at_key(tw_json_int(extent, 0, TW_MAX_EXTENT, &dim->extent, err), extent->string, err));
    }
    return TW_OK;
}

/* From the "platform", "dims" and "dtype" of a request, or of a stored plan's summary. */
static tw_status plan_as_asked(tw_call *call, const cJSON *graph_json, const cJSON *asked, tw_plan_record *out_plan,
                               tw_error *err)
{
    tw_platform platform;
    tw_bindings bindings = {0};
    const cJSON *dims = tw_json_get(asked, "dims");
    const char *dtype = NULL;
    TW_TRY(tw_service_platform_field(&call->service, asked, "platform", &platform, err));
    if (dims)
        TW_TRY(tw_at_key(read_dims(&call->service.arena, dims, &bindings, err), "dims", err));
    TW_TRY(tw_json_field_string(asked, "dtype", TW_OPTIONAL, SIZE_MAX, &dtype, err));
    if (dtype)
        TW_TRY(tw_at_key(tw_dtype_parse(dtype, &bindings.dtype, err), "dtype", err));
    tw_graph_ref graph;
    TW_TRY(tw_at_key(tw_api_graph_resolve(call, graph_json, &graph, err), "graph", err));
    return tw_api_plan_create(call, &graph, &platform, &bindings, out_plan, err);
}

tw_status tw_api_plan_again(tw_call *call, const tw_plan_record *old, tw_plan_record *out_plan, tw_error *err)
{
    tw_bytes request = {0};
    tw_put_object(&request, NULL);
    tw_put_plan_fields(&request, old, TW_VIEW_SUMMARY);
    tw_end_object(&request);
    const char *text = tw_bytes_finish(&request, &call->service.arena);
    if (!text)
        return tw_fail_memory(err);
    const cJSON *asked;
    TW_TRY(tw_json_parse(&call->service.arena, text, strlen(text), &asked, err));
    return plan_as_asked(call, tw_json_get(asked, "graph"), asked, out_plan, err);
}

tw_status tw_api_plan(tw_call *call, const char *id, tw_plan_record *out_plan, tw_error *err)
{
    TW_TRY(tw_plans_get(call->service.db, &call->service.arena, id, out_plan, err));
    return tw_plans_load_groups(call->service.db, &call->service.arena, out_plan, err);
}

static tw_status read_view(const tw_call *call, tw_plan_view *out_view, tw_error *err)
{
    int view = TW_VIEW_FULL;
    TW_TRY(tw_call_query_word(call, "view", TW_KEYS("full", "compact", "summary"), &view, err));
    *out_view = (tw_plan_view)view;
    return TW_OK;
}

static tw_status reply_with(tw_call *call, const tw_plan_record *plan, tw_plan_view view)
{
    tw_put_object(&call->out, NULL);
    tw_put_plan_fields(&call->out, plan, view);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status create_plan(tw_call *call, tw_error *err)
{
    tw_plan_view view;
    const cJSON *body, *graph;
    tw_plan_record plan;
    TW_TRY(read_view(call, &view, err));
    TW_TRY(tw_call_object(call, TW_KEYS("graph", "platform", "dims", "dtype"), &body, err));
    TW_TRY(tw_json_field(body, "graph", &graph, err));
    TW_TRY(plan_as_asked(call, graph, body, &plan, err));
    return reply_with(call, &plan, view);
}

static tw_status replan(tw_call *call, tw_error *err)
{
    tw_plan_view view;
    const cJSON *body;
    tw_plan_record old, plan;
    TW_TRY(read_view(call, &view, err));
    TW_TRY(tw_call_object(call, (const char *const[]){NULL}, &body, err));
    TW_TRY(tw_plans_get(call->service.db, &call->service.arena, call->params[0], &old, err));
    TW_TRY(tw_api_plan_again(call, &old, &plan, err));
    return reply_with(call, &plan, view);
}

static tw_status get_plan(tw_call *call, tw_error *err)
{
    tw_plan_view view;
    tw_plan_record plan;
    TW_TRY(read_view(call, &view, err));
    TW_TRY(tw_plans_get(call->service.db, &call->service.arena, call->params[0], &plan, err));
    if (view != TW_VIEW_SUMMARY) {
        TW_TRY(tw_plans_load_details(call->service.db, &call->service.arena, &plan, err));
        TW_TRY(tw_plans_load_groups(call->service.db, &call->service.arena, &plan, err));
        TW_TRY(tw_plans_load_kernels(call->service.db, &call->service.arena, &plan, err));
    }
    return reply_with(call, &plan, view);
}

/* The summary, and how it stands today. That is kept out of the plan itself, which never changes. */
static tw_status put_status(tw_call *call, const tw_plan_record *plan, tw_error *err)
{
    int64_t changed;
    TW_TRY(tw_plans_count_changed(call->service.db, plan, &changed, err));
    tw_put_object(&call->out, NULL);
    tw_put_plan_fields(&call->out, plan, TW_VIEW_SUMMARY);
    tw_put_bool(&call->out, "stale", changed > 0);
    tw_put_int(&call->out, "changed_workloads", changed);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status get_status(tw_call *call, tw_error *err)
{
    tw_plan_record plan;
    TW_TRY(tw_plans_get(call->service.db, &call->service.arena, call->params[0], &plan, err));
    return put_status(call, &plan, err);
}

static tw_status list_plans(tw_call *call, tw_error *err)
{
    tw_page page;
    tw_platform platform;
    tw_plan_filter filter = {.workload = tw_call_query(call, "workload")};
    const char *graph = tw_call_query(call, "graph"), *platform_name = tw_call_query(call, "platform");
    TW_TRY(tw_call_page(call, &page, err));
    if (graph)
        TW_TRY(tw_parse_id(graph, "graph", &filter.graph, err));
    if (platform_name) {
        TW_TRY(tw_service_platform(&call->service, platform_name, &platform, err));
        filter.platform = platform.name;
    }
    tw_plan_records plans = {0};
    TW_TRY(tw_plans_list(call->service.db, &call->service.arena, &filter, &page, &plans, err));
    tw_put_list(&call->out, "plans");
    for (size_t i = 0; i < plans.count; i++)
        TW_TRY(put_status(call, &plans.items[i], err));
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status get_trace(tw_call *call, tw_error *err)
{
    tw_plan_record plan;
    TW_TRY(tw_api_plan(call, call->params[0], &plan, err));
    TW_TRY(tw_plans_load_kernels(call->service.db, &call->service.arena, &plan, err));
    return tw_put_trace(&call->out, &call->service.arena, &plan, err);
}

static tw_status delete_plan(tw_call *call, tw_error *err)
{
    call->status = 204;
    return tw_plans_delete(call->service.db, call->params[0], err);
}

static const tw_route routes[] = {
    {TW_GET, "/plans", TW_VIEWER, TW_READER, 0, list_plans, "graph platform workload limit cursor"},
    {TW_POST, "/plans", TW_TUNER, TW_WORKER, TW_MAX_GRAPH_JSON_BYTES, create_plan, "view"},
    {TW_GET, "/plans/{id}", TW_VIEWER, TW_READER, 0, get_plan, "view"},
    {TW_DELETE, "/plans/{id}", TW_TUNER, TW_WRITER, 0, delete_plan},
    {TW_GET, "/plans/{id}/status", TW_VIEWER, TW_READER, 0, get_status},
    {TW_POST, "/plans/{id}/replan", TW_TUNER, TW_WORKER, TW_KIB(1), replan, "view"},
    {TW_GET, "/plans/{id}/trace", TW_VIEWER, TW_READER, 0, get_trace},
    {0},
};

const tw_resource tw_plans_resource = {.routes = routes};
