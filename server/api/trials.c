#include "server/api/trials.h"

#include <math.h>

#include "server/service/studies/ask.h"
#include "server/service/studies/steer.h"

enum { MAX_ASKED = 10000, MAX_LABEL_BYTES = 256 };

static tw_status find_trial(tw_call *call, tw_trial *out_trial, tw_error *err)
{
    int64_t number;
    TW_TRY(tw_parse_id(call->params[0], "trial", &number, err));
    return tw_trials_get(call->service.db, &call->service.arena, number, out_trial, err);
}

static void put_trial(tw_bytes *out, const tw_trial *trial)
{
    tw_put_object(out, NULL);
    tw_put_id(out, "id", trial->number);
    tw_put_raw(out, "config", trial->config);
    tw_put_string(out, "backend", tw_backend_names[trial->backend]);
    tw_put_string(out, "workload", trial->workload_id);
    tw_put_id(out, "study", trial->study);
    tw_put_string(out, "state", tw_trial_state_names[trial->state]);
    tw_put_bool(out, "repeat", trial->is_repeat);
    tw_put_int(out, "attempt", trial->attempt);
    tw_put_string(out, "worker", trial->worker);
    tw_put_time(out, "leased_at", trial->leased_ms);
    tw_put_time(out, "expires_at", trial->result ? 0 : trial->expires_ms);
    if (trial->result) {
        tw_put_object(out, "result");
        tw_put_id(out, "id", trial->result);
        tw_put_string(out, "status", tw_result_status_names[trial->status]);
        tw_put_double(out, "time_us", trial->status == TW_RESULT_OK && !trial->is_retracted ? trial->time_us : NAN);
        tw_put_bool(out, "retracted", trial->is_retracted);
        tw_put_bool(out, "impossible", trial->is_impossible);
        tw_put_raw(out, "metrics", trial->metrics);
        tw_put_time(out, "created_at", trial->told_ms);
        tw_end_object(out);
    } else {
        tw_put_null(out, "result");
    }
    tw_end_object(out);
}

tw_status tw_api_get_trial(tw_call *call, tw_error *err)
{
    tw_trial trial;
    TW_TRY(find_trial(call, &trial, err));
    put_trial(&call->out, &trial);
    return TW_OK;
}

tw_status tw_api_list_trials(tw_call *call, tw_error *err)
{
    int64_t number;
    tw_study study;
    tw_page page;
    int word = -1;
    TW_TRY(tw_parse_id(call->params[0], "study", &number, err));
    TW_TRY(tw_studies_get(call->service.db, &call->service.arena, number, &study, err));
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(tw_call_query_word(call, "state", tw_trial_state_names, &word, err));
    tw_trial_list trials = {0};
    TW_TRY(tw_trials_list(call->service.db, &call->service.arena, number,
                          word < 0 ? NULL : &(tw_trial_state){(tw_trial_state)word}, &page, &trials, err));
    tw_put_list(&call->out, "trials");
    for (size_t i = 0; i < trials.count; i++)
        put_trial(&call->out, &trials.items[i]);
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status change_lease(tw_call *call, bool renews, tw_error *err)
{
    const cJSON *body;
    tw_trial trial;
    TW_TRY(find_trial(call, &trial, err));
    int64_t attempt = trial.attempt;
    TW_TRY(tw_call_object(call, TW_KEYS("attempt"), &body, err));
    TW_TRY(tw_json_field_int(body, "attempt", TW_OPTIONAL, 1, TW_JSON_MAX_INT, &attempt, err));
    TW_TRY(tw_trial_change_lease(&call->service, &trial, attempt, renews, err));
    put_trial(&call->out, &trial);
    return TW_OK;
}

tw_status tw_api_renew_trial(tw_call *call, tw_error *err)
{
    return change_lease(call, true, err);
}

tw_status tw_api_release_trial(tw_call *call, tw_error *err)
{
    return change_lease(call, false, err);
}

static tw_status read_ask(tw_call *call, tw_lease_request *out_request, tw_error *err)
{
    tw_arena *arena = &call->service.arena;
    const cJSON *body;
    *out_request = (tw_lease_request){.count = 1};
    TW_TRY(tw_call_object(call, TW_KEYS("count", "key", "worker"), &body, err));
    TW_TRY(tw_json_field_int(body, "count", TW_OPTIONAL, 1, MAX_ASKED, &out_request->count, err));
    const cJSON *key = tw_json_get(body, "key"), *worker = tw_json_get(body, "worker");
    TW_TRY(tw_at_key(tw_json_label(arena, key, MAX_LABEL_BYTES, &out_request->key, err), "key", err));
    TW_TRY(tw_at_key(tw_json_label(arena, worker, MAX_LABEL_BYTES, &out_request->worker, err), "worker", err));
    out_request->worker = out_request->worker ? out_request->worker : call->user;
    return TW_OK;
}

tw_status tw_api_ask(tw_call *call, tw_error *err)
{
    int64_t study;
    tw_lease_request request;
    tw_ask_answer answer;
    TW_TRY(tw_parse_id(call->params[0], "study", &study, err));
    TW_TRY(read_ask(call, &request, err));
    TW_TRY(tw_study_ask(&call->service, study, &request, &answer, err));
    tw_bytes *out = &call->out;
    tw_put_list(out, "trials");
    for (size_t i = 0; i < answer.trials.count; i++)
        put_trial(out, &answer.trials.items[i]);
    tw_end_array(out);
    tw_put_bool(out, "done", answer.is_done);
    if (answer.wait_s > 0)
        tw_put_rounded(out, "retry_after_s", answer.wait_s);
    tw_put_double(out, "lease_s", (double)answer.lease_ms / 1000);
    tw_end_object(out);
    return TW_OK;
}
