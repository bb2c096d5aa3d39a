#include "server/cli/tune/worker.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "server/cli/duration.h"
#include "server/cli/tune/invocation.h"
#include "server/cli/tune/process.h"
#include "server/formats/json_write.h"

/* What lasts from one trial to the next. */
typedef struct {
    tw_tune_worker *worker;
    int64_t told, failures_in_a_row;
    bool has_read_a_time, is_done;
    tw_arena workload_arena; /* Holds the two below: those of the last trial. */
    const char *workload_id, *definition;
} shift;

typedef struct {
    tw_arena *arena;
    const cJSON *json;
    const char *id;
    const char *lease_body; /* For renewing it or handing it back. */
    double lease_s;
    tw_invocation invocation;
    tw_reading *reading;
    tw_process_end end;  /* Of its last run. */
    const char *trouble; /* Why it failed, or NULL. */
} trial;

/* Leaves `t->json` NULL if there is no trial yet, or none any more. */
static tw_status ask(shift *s, trial *t, tw_error *err)
{
    unsigned char nonce[16];
    char key[2 * sizeof nonce + 1];
    randombytes_buf(nonce, sizeof nonce);
    tw_bytes body = {0};
    tw_put_object(&body, NULL);
    tw_put_string(&body, "key", sodium_bin2hex(key, sizeof key, nonce, sizeof nonce));
    tw_put_string(&body, "worker", s->worker->name);
    tw_end_object(&body);
    const cJSON *reply;
    TW_TRY(tw_link_post(&s->worker->link, t->arena, tw_arena_printf(t->arena, "%s/ask", s->worker->study_path),
                        tw_bytes_finish(&body, t->arena), &reply, err));
    s->is_done = cJSON_IsTrue(tw_json_get(reply, "done"));
    if (!(t->json = cJSON_GetArrayItem(tw_json_get(reply, "trials"), 0))) {
        double wait_s = 0;
        TW_TRY(tw_json_field_double(reply, "retry_after_s", s->is_done ? TW_OPTIONAL : TW_REQUIRED, &wait_s, err));
        tw_interrupt_sleep(s->worker->link.interrupt, wait_s);
        return TW_OK;
    }
    int64_t attempt;
    TW_TRY(tw_json_field_double(reply, "lease_s", TW_REQUIRED, &t->lease_s, err));
    TW_TRY(tw_json_field_string(t->json, "id", TW_REQUIRED, SIZE_MAX, &t->id, err));
    TW_TRY(tw_json_field_int(t->json, "attempt", TW_REQUIRED, 1, TW_JSON_MAX_INT, &attempt, err));
    t->lease_body = tw_arena_printf(t->arena, "{\"attempt\":%" PRId64 "}", attempt);
    t->reading = TW_NEW(t->arena, tw_reading, 1);
    return t->lease_body && t->reading ? TW_OK : tw_fail_memory(err);
}

static tw_status learn_workload(shift *s, const trial *t, tw_error *err)
{
    const char *id, *kind;
    TW_TRY(tw_json_field_string(t->json, "workload", TW_REQUIRED, SIZE_MAX, &id, err));
    if (s->workload_id && strcmp(s->workload_id, id) == 0)
        return TW_OK;
    const cJSON *reply;
    TW_TRY(tw_link_get(&s->worker->link, t->arena, tw_arena_printf(t->arena, "/workloads/%s", id), &reply, err));
    TW_TRY(tw_json_field_string(reply, "kind", TW_REQUIRED, SIZE_MAX, &kind, err));
    bool is_planned = strcmp(kind, "planned") == 0;
    tw_arena_deinit(&s->workload_arena);
    s->workload_id = tw_arena_strdup(&s->workload_arena, id);
    s->definition = is_planned ? tw_json_text(&s->workload_arena, tw_json_get(reply, "definition")) : NULL;
    return s->workload_id && (s->definition || !is_planned) ? TW_OK : tw_fail_memory(err);
}

/* A verdict that the command printed outranks the way in which it ended. */
static tw_status judge_run(shift *s, trial *t, tw_error *err)
{
    const tw_process_end *end = &t->end;
    bool has_time = tw_reading_end_run(t->reading), has_verdict = t->reading->status != TW_RESULT_OK;
    if (end->how == TW_INTERRUPTED)
        return tw_fail(err, TW_CONFLICT, "interrupted");
    if (has_verdict)
        t->trouble = "the command said so";
    else if (end->how == TW_TIMED_OUT)
        t->trouble = tw_arena_printf(t->arena, "still running after %g s", s->worker->timeout_s);
    else if (end->how == TW_SIGNALLED)
        t->trouble = strsignal(end->code);
    else if (end->code != 0)
        t->trouble = tw_arena_printf(t->arena, "exit status %d", end->code);
    else if (!has_time && !s->has_read_a_time) /* More likely a fault of the set-up than of the config. */
        return tw_fail(err, TW_INVALID,
                       "the command printed no time on standard output: have it print a line such as \"time_us: 61.5\","
                       " or give --pattern; --verbose shows what it prints");
    else if (!has_time)
        t->trouble = "it printed no time";
    else {
        s->has_read_a_time = true;
        return TW_OK;
    }
    if (!has_verdict)
        t->reading->status = end->how == TW_TIMED_OUT ? TW_RESULT_TIMEOUT : TW_RESULT_RUNTIME_ERROR;
    return t->trouble ? TW_OK : tw_fail_memory(err);
}

static tw_status run_repeats(shift *s, trial *t, tw_error *err)
{
    const tw_tune_worker *worker = s->worker;
    const tw_process process = {t->invocation.argv,     t->invocation.environment, worker->timeout_s, worker->echoes,
                                worker->link.interrupt, tw_reading_take_line,      t->reading};
    t->reading->rules = worker->rules;
    for (int64_t run = 0; run < worker->repeats && !t->trouble; run++) {
        TW_TRY(tw_process_run(&process, &t->end, err));
        TW_TRY(judge_run(s, t, err));
    }
    return TW_OK;
}

static tw_status measure(shift *s, trial *t, tw_error *err)
{
    tw_link *link = &s->worker->link;
    TW_TRY(learn_workload(s, t, err));
    TW_TRY(tw_invocation_build(t->arena, s->worker->command, t->json, s->definition, &t->invocation, err));
    if (t->invocation.warning && s->told == 0)
        tw_progress_note(link->progress, "warning: %s", t->invocation.warning);
    tw_lease_keeper keeper = {
        link->client, {"POST", tw_arena_printf(t->arena, "/trials/%s/renew", t->id), t->lease_body}, t->lease_s};
    TW_TRY(tw_lease_keeper_start(&keeper, err));
    tw_status status = run_repeats(s, t, err);
    tw_lease_keeper_stop(&keeper);
    return status;
}

static void hand_back(shift *s, const trial *t)
{
    tw_link *link = &s->worker->link;
    tw_error err;
    const char *path = tw_arena_printf(t->arena, "/trials/%s/release", t->id);
    if (tw_link_post(link, t->arena, path, t->lease_body, NULL, &err) == TW_OK)
        tw_progress_note(link->progress, "trial %s was handed back", t->id);
    else
        tw_progress_note(link->progress, "trial %s is left for its lease to run out: %s", t->id, err.message);
}

static const char *result_body(const shift *s, const trial *t)
{
    const tw_reading *reading = t->reading;
    tw_bytes body = {0};
    tw_put_object(&body, NULL);
    tw_put_string(&body, "trial", t->id);
    tw_put_string(&body, "source", s->worker->name);
    if (t->trouble) {
        tw_put_string(&body, "status", tw_result_status_names[reading->status]);
        tw_put_object(&body, "metrics");
        tw_put_string(&body, "cause", t->trouble);
        tw_put_string(&body, "stderr", t->end.stderr_tail);
        tw_end_object(&body);
    } else {
        tw_put_array(&body, "samples_us");
        for (size_t i = 0; i < reading->sample_count; i++)
            tw_put_double(&body, NULL, reading->samples_us[i]);
        tw_end_array(&body);
    }
    tw_end_object(&body);
    return tw_bytes_finish(&body, t->arena);
}

static tw_status tell(shift *s, const trial *t, tw_error *err)
{
    const char *body = result_body(s, t);
    tw_status status = tw_link_post(&s->worker->link, t->arena, "/results", body, NULL, err);
    if (status != TW_OK && body)
        tw_progress_note(s->worker->link.progress, "this result is not stored; POST it to /api/v1/results:\n%s", body);
    s->told++;
    s->failures_in_a_row = t->trouble ? s->failures_in_a_row + 1 : 0;
    return status;
}

static tw_status show(shift *s, const trial *t, tw_error *err)
{
    tw_link *link = &s->worker->link;
    if (link->progress->is_quiet)
        return TW_OK;
    const cJSON *study, *told;
    TW_TRY(
        tw_link_get(link, t->arena, tw_arena_printf(t->arena, "%s?view=summary", s->worker->study_path), &study, err));
    TW_TRY(tw_link_get(link, t->arena, tw_arena_printf(t->arena, "/trials/%s", t->id), &told, err));
    double time_us = tw_json_number(tw_json_get(told, "result"), "time_us");
    const char *outcome =
        t->trouble ? tw_arena_printf(t->arena, "%s (%s)  %s", tw_result_status_names[t->reading->status], t->trouble,
                                     t->invocation.config)
                   : tw_arena_printf(t->arena, "%s  %s", tw_time_text_of(time_us).text, t->invocation.config);
    tw_progress_show(link->progress, study, outcome);
    return TW_OK;
}

static tw_status run_trial(shift *s, trial *t, tw_error *err)
{
    TW_TRY(ask(s, t, err));
    /* An ask that was retried for long can give a trial that another worker has told since. */
    if (!t->json || tw_json_get(t->json, "result"))
        return TW_OK;
    tw_status status = measure(s, t, err);
    if (status != TW_OK) {
        hand_back(s, t);
        return status;
    }
    TW_TRY(tell(s, t, err));
    TW_TRY(show(s, t, err));
    if (s->failures_in_a_row < s->worker->max_failures)
        return TW_OK;
    if (*t->end.stderr_tail)
        tw_progress_note(s->worker->link.progress, "%s", t->end.stderr_tail);
    return tw_fail(err, TW_INVALID,
                   "%" PRId64 " trials in a row failed (the last: %s); check the command and the device, or raise"
                   " --max-failures",
                   s->failures_in_a_row, t->trouble);
}

tw_status tw_tune_worker_run(tw_tune_worker *worker, tw_error *err)
{
    shift s = {worker};
    tw_status status = TW_OK;
    while (status == TW_OK && !s.is_done && s.told < worker->max_trials) {
        tw_arena arena = {0};
        status = worker->link.interrupt->is_raised ? tw_fail(err, TW_CONFLICT, "interrupted")
                                                   : run_trial(&s, &(trial){&arena}, err);
        tw_arena_deinit(&arena);
    }
    tw_arena_deinit(&s.workload_arena);
    return status;
}
