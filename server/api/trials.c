#include "server/api/trials.h"

#include <math.h>

#include "tiling/core/clock.h"

tw_status tw_api_trial(tw_call *call, const char *id, tw_trial *out_trial, tw_error *err)
{
    int64_t number;
    TW_TRY(tw_parse_id(id, "trial", &number, err));
    return tw_trials_get(call->service.db, &call->service.arena, number, out_trial, err);
}

void tw_put_trial(tw_bytes *out, const tw_trial *trial)
{
    tw_put_object(out, NULL);
    tw_put_id(out, "id", trial->number);
    tw_put_raw(out, "config", trial->config);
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
        tw_put_double(out, "time_us", trial->status == TW_RESULT_OK ? trial->time_us : NAN);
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
    TW_TRY(tw_api_trial(call, call->params[0], &trial, err));
    tw_put_trial(&call->out, &trial);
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
        tw_put_trial(&call->out, &trials.items[i]);
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

/* A lease that has run out is still its holder's until another ask takes the trial. */
static tw_status change_lease(tw_call *call, int64_t now_ms, tw_error *err)
{
    const cJSON *body;
    tw_trial trial;
    TW_TRY(tw_api_trial(call, call->params[0], &trial, err));
    int64_t attempt = trial.attempt;
    TW_TRY(tw_call_object(call, TW_KEYS("attempt"), &body, err));
    TW_TRY(tw_json_field_int(body, "attempt", TW_OPTIONAL, 1, TW_JSON_MAX_INT, &attempt, err));
    if (trial.state != TW_TRIAL_LEASED && trial.state != TW_TRIAL_WAITING)
        return tw_fail(err, TW_CONFLICT, "the trial has no lease any more: its state is \"%s\"",
                       tw_trial_state_names[trial.state]);
    if (attempt != trial.attempt)
        return tw_fail(err, TW_CONFLICT,
                       "the trial has since been leased to another worker; a result is still welcome");
    if (now_ms && !trial.expires_ms)
        return tw_fail(err, TW_CONFLICT, "nobody holds the trial, so there is no lease to renew; ask for one");
    TW_TRY(tw_trials_renew(call->service.db, trial.number, now_ms, err));
    return tw_api_get_trial(call, err);
}

tw_status tw_api_renew_trial(tw_call *call, tw_error *err)
{
    return change_lease(call, tw_unix_ms(), err);
}

tw_status tw_api_release_trial(tw_call *call, tw_error *err)
{
    return change_lease(call, 0, err);
}
