#include "server/service/plans.h"

#include "server/api/platforms.h"
#include "server/api/routes.h"
#include "server/formats/config_json.h"
#include "server/formats/graph_file.h"
#include "server/formats/option_json.h"
#include "server/formats/settings_json.h"
#include "server/formats/trace.h"
#include "server/service/buckets.h"
#include "server/service/platforms.h"
#include "server/service/subject.h"
#include "server/store/plans.h"

static void explain_refusal(tw_call *call, const tw_pin_refusal *refusal, tw_error *err)
{
    tw_bytes *problem = tw_call_problem(call);
    tw_put_string(problem, "node", refusal->node);
    tw_put_string(problem, "scope", refusal->scope);
    tw_put_string(problem, "backend", tw_backend_names[refusal->backend]);
    tw_put_findings(problem, "violations", &refusal->verdict.violations);
    if (refusal->has_nearest)
        tw_put_config(problem, "nearest", &refusal->nearest);
    else
        tw_put_null(problem, "nearest");
    tw_error_push_key(err, refusal->scope);
    tw_error_push_key(err, "scopes");
    tw_error_push_key(err, "graph");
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

/* `status` is that of the planning. */
static tw_status reply_with_outcome(tw_call *call, tw_status status, const tw_plan_outcome *outcome, tw_plan_view view,
                                    tw_error *err)
{
    if (outcome->refusal.node)
        explain_refusal(call, &outcome->refusal, err);
    TW_TRY(status);
    call->status = outcome->is_new ? 201 : 200;
    return reply_with(call, &outcome->plan, view);
}

static tw_status store_and_reply(tw_call *call, tw_status status, tw_bucket_plans *plans, tw_plan_view view,
                                 tw_error *err)
{
    if (plans->failed)
        return reply_with_outcome(call, tw_plan_draft_blame(plans->failed, status, err), &plans->failed->outcome, view,
                                  err);
    TW_TRY(status);
    TW_TRY(tw_service_store_buckets(&call->service, plans, err));
    call->status = plans->is_new ? 201 : 200;
    tw_put_object(&call->out, NULL);
    tw_put_array(&call->out, "plans");
    for (size_t i = 0; i < plans->report.count; i++)
        reply_with(call, plans->report.records[i], view);
    tw_end_array(&call->out);
    tw_put_bucket_report(&call->out, &call->service.arena, &plans->report);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status create_plan(tw_call *call, tw_error *err)
{
    tw_service *service = &call->service;
    tw_plan_view view;
    const cJSON *body, *graph_json;
    tw_platform platform;
    tw_plan_terms terms;
    tw_graph_ref graph;
    TW_TRY(read_view(call, &view, err));
    TW_TRY(tw_call_object(
        call, TW_KEYS("graph", "platform", "dims", "dtype", "env", "backend", TW_SETTINGS_KEYS, "loss", "dispatch"),
        &body, err));
    TW_TRY(tw_json_field(body, "graph", &graph_json, err));
    TW_TRY(tw_service_platform_field(service, body, "platform", &platform, err));
    tw_bucket_request buckets;
    TW_TRY(tw_bucket_request_read(&service->arena, body, &terms, &buckets, err));
    const cJSON *env = tw_json_get(body, "env");
    if (env)
        TW_TRY(tw_at_key(tw_env_read(&service->arena, env, &terms.env, err), "env", err));
    TW_TRY(tw_at_key(tw_service_graph(service, graph_json, &graph, err), "graph", err));
    if (tw_asks_for_buckets(&buckets)) {
        tw_bucket_plans plans;
        tw_status status = tw_service_plan_buckets(service, &graph, &platform, &terms, &buckets, &plans, err);
        return store_and_reply(call, status, &plans, view, err);
    }
    tw_plan_outcome outcome = {0};
    tw_status status = tw_service_plan_create(service, &graph, &platform, &terms, &outcome, err);
    return reply_with_outcome(call, status, &outcome, view, err);
}

static tw_status replan(tw_call *call, tw_error *err)
{
    tw_plan_view view;
    const cJSON *body;
    TW_TRY(read_view(call, &view, err));
    TW_TRY(tw_call_object(call, (const char *const[]){NULL}, &body, err));
    tw_plan_outcome outcome = {0};
    tw_status status = tw_service_plan_again(&call->service, call->params[0], &outcome, err);
    return reply_with_outcome(call, status, &outcome, view, err);
}

static tw_status get_plan(tw_call *call, tw_error *err)
{
    tw_plan_view view;
    tw_plan_record plan;
    TW_TRY(read_view(call, &view, err));
    TW_TRY(tw_service_plan(&call->service, call->params[0], view == TW_VIEW_SUMMARY ? TW_PLAN_SUMMARY : TW_PLAN_WHOLE,
                           &plan, err));
    return reply_with(call, &plan, view);
}

/* The summary, and how it stands today. That is kept out of the plan itself, which never changes. */
static tw_status put_status(tw_call *call, const tw_plan_record *plan, tw_error *err)
{
    int64_t changed;
    TW_TRY(tw_plans_count_changed(call->service.db, plan, &changed, err));
    tw_put_object(&call->out, NULL);
    tw_put_plan_fields(&call->out, plan, TW_VIEW_SUMMARY);
    tw_put_time(&call->out, "asked_at", plan->asked_ms);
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
    int latest = 0;
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(tw_call_query_word(call, "latest", TW_KEYS("false", "true"), &latest, err));
    filter.is_latest = latest;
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
    TW_TRY(tw_service_plan(&call->service, call->params[0], TW_PLAN_WHOLE, &plan, err));
    TW_TRY(tw_plans_load_pipes(call->service.db, &plan, err));
    tw_put_trace(&call->out, &plan);
    return TW_OK;
}

static tw_status delete_plan(tw_call *call, tw_error *err)
{
    call->status = 204;
    return tw_plans_delete(call->service.db, call->params[0], err);
}

static const tw_route routes[] = {
    {TW_GET, "/plans", TW_VIEWER, TW_READER, 0, list_plans, "graph platform workload latest limit cursor offset sort"},
    {TW_POST, "/plans", TW_TUNER, TW_WORKER, TW_MAX_GRAPH_JSON_BYTES, create_plan, "view"},
    {TW_GET, "/plans/{id}", TW_VIEWER, TW_READER, 0, get_plan, "view"},
    {TW_DELETE, "/plans/{id}", TW_TUNER, TW_WRITER, 0, delete_plan},
    {TW_GET, "/plans/{id}/status", TW_VIEWER, TW_READER, 0, get_status},
    {TW_POST, "/plans/{id}/replan", TW_TUNER, TW_WORKER, TW_KIB(1), replan, "view"},
    {TW_GET, "/plans/{id}/trace", TW_VIEWER, TW_READER, 0, get_trace},
    {0},
};

const tw_resource tw_plans_resource = {.routes = routes};
