/* The routes of studies and trials. Creating a study, asking and reporting are in studies/. */
#include "server/api/platforms.h"
#include "server/api/routes.h"
#include "server/api/studies/ask.h"
#include "server/api/studies/create.h"
#include "server/api/studies/report.h"
#include "server/api/studies/shared.h"
#include "server/api/trials.h"
#include "server/api/workloads.h"

static tw_status find_study(tw_call *call, tw_study *out_study, tw_error *err)
{
    int64_t number;
    TW_TRY(tw_parse_id(call->params[0], "study", &number, err));
    return tw_studies_get(call->service.db, &call->service.arena, number, out_study, err);
}

static tw_status get_study(tw_call *call, tw_error *err)
{
    tw_study study;
    int is_summary = 0;
    TW_TRY(find_study(call, &study, err));
    TW_TRY(tw_call_query_word(call, "view", TW_KEYS("full", "summary"), &is_summary, err));
    return is_summary ? tw_put_study(call, &study, err)
                      : tw_put_study_report(call, &study, tw_call_query(call, "workload"), err);
}

static tw_status read_filter(tw_call *call, tw_study_filter *out_filter, tw_error *err)
{
    int state = -1;
    TW_TRY(tw_call_query_word(call, "state", tw_study_state_names, &state, err));
    *out_filter = (tw_study_filter){state >= 0, (tw_study_state)tw_max(state, 0), .plan = tw_call_query(call, "plan")};
    TW_TRY(tw_api_platform_filter(call, &out_filter->platform, err));
    return tw_api_workload_filter(call, &out_filter->workload, err);
}

static tw_status list_studies(tw_call *call, tw_error *err)
{
    tw_page page;
    tw_study_filter filter;
    tw_study_list studies = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(read_filter(call, &filter, err));
    TW_TRY(tw_studies_list(call->service.db, &call->service.arena, &filter, &page, &studies, err));
    tw_put_list(&call->out, "studies");
    for (size_t i = 0; i < studies.count; i++)
        TW_TRY(tw_put_study(call, &studies.items[i], err));
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status steer(tw_call *call, tw_study *study, bool is_stopped, tw_error *err)
{
    TW_TRY(tw_studies_steer(call->service.db, study->number, study->budget, is_stopped, err));
    TW_TRY(find_study(call, study, err));
    return tw_put_study(call, study, err);
}

static tw_status set_stopped(tw_call *call, bool is_stopped, tw_error *err)
{
    const cJSON *body;
    tw_study study;
    TW_TRY(find_study(call, &study, err));
    TW_TRY(tw_call_object(call, TW_KEYS(NULL), &body, err));
    return steer(call, &study, is_stopped, err);
}

static tw_status stop_study(tw_call *call, tw_error *err)
{
    return set_stopped(call, true, err);
}

static tw_status resume_study(tw_call *call, tw_error *err)
{
    return set_stopped(call, false, err);
}

static tw_status extend_study(tw_call *call, tw_error *err)
{
    const cJSON *body;
    tw_study study;
    int64_t more = 0;
    TW_TRY(find_study(call, &study, err));
    TW_TRY(tw_call_object(call, TW_KEYS("budget", "by"), &body, err));
    if (!tw_json_get(body, "budget") == !tw_json_get(body, "by"))
        return tw_fail(err, TW_INVALID, "give either \"budget\", the new total, or \"by\", the trials to add");
    TW_TRY(tw_json_field_int(body, "budget", TW_OPTIONAL, study.budget, TW_MAX_BUDGET, &study.budget, err));
    TW_TRY(tw_json_field_int(body, "by", TW_OPTIONAL, 1, TW_MAX_BUDGET - study.budget, &more, err));
    study.budget += more;
    return steer(call, &study, false, err);
}

static const tw_route routes[] = {
    {TW_GET, "/studies", TW_VIEWER, TW_READER, 0, list_studies, "limit cursor state workload platform plan"},
    {TW_POST, "/studies", TW_TUNER, TW_WORKER, TW_MIB(32), tw_api_create_study},
    {TW_GET, "/studies/{id}", TW_VIEWER, TW_READER, 0, get_study, "workload view"},
    {TW_POST, "/studies/{id}/ask", TW_TUNER, TW_WORKER, TW_KIB(4), tw_api_ask},
    {TW_POST, "/studies/{id}/stop", TW_TUNER, TW_WRITER, TW_KIB(4), stop_study},
    {TW_POST, "/studies/{id}/resume", TW_TUNER, TW_WRITER, TW_KIB(4), resume_study},
    {TW_POST, "/studies/{id}/extend", TW_TUNER, TW_WRITER, TW_KIB(4), extend_study},
    {TW_GET, "/studies/{id}/trials", TW_VIEWER, TW_READER, 0, tw_api_list_trials, "limit cursor state"},
    {TW_GET, "/trials/{id}", TW_VIEWER, TW_READER, 0, tw_api_get_trial},
    {TW_POST, "/trials/{id}/renew", TW_TUNER, TW_WRITER, TW_KIB(4), tw_api_renew_trial},
    {TW_POST, "/trials/{id}/release", TW_TUNER, TW_WRITER, TW_KIB(4), tw_api_release_trial},
    {0},
};

const tw_resource tw_studies_resource = {
    .routes = routes, .open = tw_study_shared_open, .close = tw_study_shared_close};
