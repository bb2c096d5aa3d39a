#include "server/cli/tune/worker.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "server/cli/duration.h"
#include "server/cli/tune/kernel.h"
#include "server/cli/tune/process.h"
#include "server/formats/json_write.h"
#include "tiling/backend/backend.h"
#include "tiling/core/arithmetic.h"
#include "tiling/core/clock.h"
#include "tiling/core/map.h"

enum {
    FAILURES_PER_CHECK = 5, /* After this many in a row, a config that is known to work is run. */
    CHECK_TRIES = 2,        /* A command may fail now and then, and still be of use. */
    MAX_LONE_VERDICTS = 2,  /* Printed by the command, these are believed if the study offers nothing else to run. */
};

typedef struct {
    tw_arena arena;
    const char *id; /* NULL if there is no trial. */
    const char *workload;
    bool is_ascendc;
    const cJSON *config;
    const char *lease_body; /* For renewing it or handing it back. */
    tw_invocation invocation;
    tw_reading *reading;
    tw_process_end end;  /* Of its last run. */
    const char *trouble; /* Why it failed, or NULL. */
    bool has_verdict;    /* The command itself named the failure. */
} trial;

/* What lasts from one trial to the next. */
typedef struct {
    tw_tune_worker *worker;
    tw_arena arena;
    TW_LIST(trial) held; /* Leased and untold, oldest first: those that failed, and then the one that is running. */
    trial good;          /* The last that succeeded. */
    tw_lease_keeper keeper;
    tw_kernel_file kernel;
    int64_t told;
    tw_map warned; /* The rules that the server has warned of. */
    bool has_read_a_time, has_warned, is_done;
    tw_arena workload_arena; /* Holds the two below: those of the last trial. */
    const char *workload_id, *definition;
} shift;

static tw_status read_trial(const cJSON *json, trial *t, tw_error *err)
{
    int64_t attempt;
    TW_TRY(tw_json_field_int(json, "attempt", TW_REQUIRED, 1, TW_JSON_MAX_INT, &attempt, err));
    TW_TRY(tw_json_field_string(json, "workload", TW_REQUIRED, SIZE_MAX, &t->workload, err));
    TW_TRY(tw_json_field(json, "config", &t->config, err));
    t->is_ascendc = strcmp(tw_json_text_or(json, "backend", ""), tw_backend_names[TW_BACKEND_ASCENDC]) == 0;
    if (!(t->lease_body = tw_arena_printf(&t->arena, "{\"attempt\":%" PRId64 "}", attempt)))
        return tw_fail_memory(err);
    return tw_json_field_string(json, "id", TW_REQUIRED, SIZE_MAX, &t->id, err);
}

/* Leaves `t->id` NULL if there is no trial yet, or none any more. */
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
    TW_TRY(tw_link_post(&s->worker->link, &t->arena, tw_arena_printf(&t->arena, "%s/ask", s->worker->study_path),
                        tw_bytes_finish(&body, &t->arena), &reply, err));
    s->is_done = cJSON_IsTrue(tw_json_get(reply, "done"));
    const cJSON *json = cJSON_GetArrayItem(tw_json_get(reply, "trials"), 0);
    if (!json) {
        double wait_s = 0;
        TW_TRY(tw_json_field_double(reply, "retry_after_s", s->is_done ? TW_OPTIONAL : TW_REQUIRED, &wait_s, err));
        tw_interrupt_sleep(s->worker->link.interrupt, s->held.count ? 0 : wait_s);
        return TW_OK;
    }
    if (s->held.count == 0)
        s->keeper.renewed_s = tw_steady_s();
    TW_TRY(tw_json_field_double(reply, "lease_s", TW_REQUIRED, &s->keeper.lease_s, err));
    /* An ask that was retried for long can give a trial that another worker has told since. */
    return tw_json_get(json, "result") ? TW_OK : read_trial(json, t, err);
}

static tw_status learn_workload(shift *s, trial *t, tw_error *err)
{
    const char *id = t->workload, *kind;
    if (s->workload_id && strcmp(s->workload_id, id) == 0)
        return TW_OK;
    const cJSON *reply;
    TW_TRY(tw_link_get(&s->worker->link, &t->arena, tw_arena_printf(&t->arena, "/workloads/%s", id), &reply, err));
    TW_TRY(tw_json_field_string(reply, "kind", TW_REQUIRED, SIZE_MAX, &kind, err));
    bool is_planned = strcmp(kind, "planned") == 0;
    tw_arena_deinit(&s->workload_arena);
    s->workload_id = tw_arena_strdup(&s->workload_arena, id);
    s->definition = is_planned ? tw_json_text(&s->workload_arena, tw_json_get(reply, "definition")) : NULL;
    return s->workload_id && (s->definition || !is_planned) ? TW_OK : tw_fail_memory(err);
}

/* A verdict that the command printed outranks the way in which it ended. */
static tw_status judge_run(shift *s, trial *t, const tw_process *process, tw_error *err)
{
    const tw_process_end *end = &t->end;
    bool has_time = tw_reading_end_run(t->reading);
    t->has_verdict = t->reading->status != TW_RESULT_OK;
    if (end->how == TW_INTERRUPTED)
        return tw_fail(err, TW_CONFLICT, "interrupted");
    if (t->has_verdict)
        t->trouble = t->trouble ? t->trouble : "the command said so";
    else if (end->how != TW_EXITED || end->code != 0)
        t->trouble = tw_process_trouble(&t->arena, process, end);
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
    if (!t->has_verdict)
        t->reading->status = end->how == TW_TIMED_OUT ? TW_RESULT_TIMEOUT : TW_RESULT_RUNTIME_ERROR;
    return TW_OK;
}

static tw_status run_repeats(shift *s, trial *t, tw_error *err)
{
    const tw_tune_worker *worker = s->worker;
    if (!(t->reading = TW_NEW(&t->arena, tw_reading, 1)))
        return tw_fail_memory(err);
    t->trouble = NULL;
    const tw_process process = {t->invocation.argv,     t->invocation.environment, worker->timeout_s, worker->echoes,
                                worker->link.interrupt, tw_reading_take_line,      t->reading};
    t->reading->rules = worker->rules;
    for (int64_t run = 0; run < worker->repeats && !t->trouble; run++) {
        const tw_runner *runner = worker->runner;
        TW_TRY(runner
                   ? runner->run(runner->context, &t->arena, t->config, &process, t->reading, &t->end, &t->trouble, err)
                   : tw_process_run(&process, &t->end, err));
        TW_TRY(judge_run(s, t, &process, err));
    }
    return TW_OK;
}

static tw_status start_keeper(shift *s, tw_arena *arena, tw_error *err)
{
    tw_request *renewals = TW_NEW(arena, tw_request, s->held.count);
    if (!renewals)
        return tw_fail_memory(err);
    for (size_t i = 0; i < s->held.count; i++) {
        const trial *held = &s->held.items[i];
        renewals[i] = (tw_request){"POST", tw_arena_printf(arena, "/trials/%s/renew", held->id), held->lease_body};
    }
    s->keeper.renewals = renewals;
    s->keeper.renewal_count = s->held.count;
    return tw_lease_keeper_start(&s->keeper, err);
}

static tw_status measure(shift *s, trial *t, tw_error *err)
{
    TW_TRY(learn_workload(s, t, err));
    tw_trial_facts facts = {t->id, t->config, s->definition, .is_simulated = s->worker->is_simulated};
    if (s->worker->takes_kernel && s->definition && t->is_ascendc)
        return tw_fail(err, TW_INVALID,
                       "this study tunes a kernel for ascendc, and Tilewright writes only PyPTO's; give a COMMAND");
    if (s->worker->takes_kernel)
        TW_TRY(tw_kernel_file_write(&s->kernel, &s->worker->link, &t->arena, t->workload, &facts, err));
    TW_TRY(tw_invocation_build(&t->arena, s->worker->command, &facts, &t->invocation, err));
    if (t->invocation.warning && !s->has_warned)
        tw_progress_note(s->worker->link.progress, "warning: %s", t->invocation.warning);
    s->has_warned = true;
    TW_TRY(start_keeper(s, &t->arena, err));
    tw_status status = run_repeats(s, t, err);
    tw_lease_keeper_stop(&s->keeper);
    return status;
}

static void hand_back(shift *s, trial *t)
{
    tw_link *link = &s->worker->link;
    tw_error err;
    const char *path = tw_arena_printf(&t->arena, "/trials/%s/release", t->id);
    if (tw_link_post(link, &t->arena, path, t->lease_body, NULL, &err) == TW_OK)
        tw_progress_note(link->progress, "trial %s was handed back", t->id);
    else
        tw_progress_note(link->progress, "trial %s is left for its lease to run out: %s", t->id, err.message);
}

static const char *result_body(const shift *s, trial *t)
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
    return tw_bytes_finish(&body, &t->arena);
}

/* Such as that a time is impossible: a wrong --unit should not spend the budget unnoticed. */
static tw_status pass_on_warnings(shift *s, const cJSON *reply, tw_error *err)
{
    const cJSON *warnings = tw_json_get(reply, "warnings"), *warning;
    cJSON_ArrayForEach(warning, warnings) {
        const char *rule = tw_json_text_or(warning, "rule", "");
        size_t *slot = tw_map_intern(&s->warned, &s->arena, rule, strlen(rule), NULL);
        if (!slot)
            return tw_fail_memory(err);
        if (*slot == TW_NONE)
            tw_progress_note(s->worker->link.progress, "warning: %s", tw_json_text_or(warning, "detail", rule));
        *slot = 0;
    }
    return TW_OK;
}

static tw_status tell(shift *s, trial *t, tw_error *err)
{
    const char *body = result_body(s, t);
    const cJSON *reply;
    tw_status status = tw_link_post(&s->worker->link, &t->arena, "/results", body, &reply, err);
    if (status != TW_OK && body)
        tw_progress_note(s->worker->link.progress, "this result is not stored; POST it to /api/v1/results:\n%s", body);
    s->told++;
    return status == TW_OK ? pass_on_warnings(s, reply, err) : status;
}

static tw_status show(shift *s, trial *t, tw_error *err)
{
    tw_link *link = &s->worker->link;
    if (link->progress->is_quiet)
        return TW_OK;
    const cJSON *study, *told;
    TW_TRY(tw_link_get(link, &t->arena, tw_arena_printf(&t->arena, "%s?view=summary", s->worker->study_path), &study,
                       err));
    TW_TRY(tw_link_get(link, &t->arena, tw_arena_printf(&t->arena, "/trials/%s", t->id), &told, err));
    double time_us = tw_json_number(tw_json_get(told, "result"), "time_us");
    const tw_runner *runner = s->worker->runner;
    const char *config = runner ? runner->describe(runner->context, &t->arena, t->config) : t->invocation.config;
    if (!config)
        return tw_fail_memory(err);
    const char *outcome = t->trouble ? tw_arena_printf(&t->arena, "%s (%s)  %s",
                                                       tw_result_status_names[t->reading->status], t->trouble, config)
                                     : tw_arena_printf(&t->arena, "%s  %s", tw_time_text_of(time_us).text, config);
    tw_progress_show(link->progress, study, outcome);
    return TW_OK;
}

static void show_stderr(const shift *s, const trial *t)
{
    const char *tail = t->end.stderr_tail;
    int length = (int)strlen(tail);
    if (length > 0 && !s->worker->echoes)
        tw_progress_note(s->worker->link.progress, "%.*s", length - (tail[length - 1] == '\n'), tail);
}

/* Keeps the last success, whose config can then check the command. Every result is sent or printed. */
static tw_status tell_held(shift *s, tw_error *err)
{
    tw_status status = TW_OK;
    for (size_t i = 0; i < s->held.count; i++) {
        trial *t = &s->held.items[i];
        tw_error later;
        if (status != TW_OK)
            tell(s, t, &later);
        else if ((status = tell(s, t, err)) == TW_OK)
            status = show(s, t, err);
        tw_arena_deinit(t->trouble ? &t->arena : &s->good.arena);
        if (!t->trouble)
            s->good = *t;
    }
    s->held.count = 0;
    return status;
}

/* One that worked for this worker, or else the study's best. Leaves `check->config` NULL if there is neither. */
static tw_status find_working_config(shift *s, trial *check, tw_error *err)
{
    check->workload = s->good.workload;
    check->config = s->good.config;
    if (check->config)
        return TW_OK;
    const cJSON *study, *part;
    TW_TRY(tw_link_get(&s->worker->link, &check->arena, s->worker->study_path, &study, err));
    const cJSON *parts = tw_json_get(study, "workloads");
    cJSON_ArrayForEach(part, parts) {
        if ((check->config = tw_json_get(tw_json_get(part, "best"), "config")))
            return tw_json_field_string(part, "workload", TW_REQUIRED, SIZE_MAX, &check->workload, err);
    }
    return TW_OK;
}

static tw_status run_check(shift *s, trial *check, tw_error *err)
{
    for (int tries = 0; tries < CHECK_TRIES; tries++) {
        TW_TRY(measure(s, check, err));
        if (!check->trouble)
            return tell_held(s, err);
    }
    return tw_fail(err, TW_INVALID,
                   "the command now fails (%s) even for a config that has worked, so no config is blamed; check the"
                   " command and the device",
                   check->trouble);
}

static tw_status judge_unchecked(shift *s, bool is_last_chance, tw_error *err)
{
    int64_t failures = (int64_t)s->held.count, crashes = 0;
    for (size_t i = 0; i < s->held.count; i++)
        crashes += !s->held.items[i].has_verdict;
    if (crashes == 0 && failures <= MAX_LONE_VERDICTS &&
        (is_last_chance || s->told + failures >= s->worker->max_trials))
        return tell_held(s, err);
    if (!is_last_chance && failures < s->worker->max_failures && crashes < s->worker->max_crashes)
        return TW_OK;
    return tw_fail(err, TW_INVALID,
                   "%" PRId64 " trial%s failed (the last: %s) and none succeeded, so no config is blamed; check the"
                   " command and the device, or raise %s if many configs fail",
                   failures, failures == 1 ? "" : "s in a row", s->held.items[failures - 1].trouble,
                   is_last_chance ? "the budget" : "--max-failures");
}

/* Tells the failures that are held if the command works, fails if it seems not to, or else goes on holding them. */
static tw_status judge_failures(shift *s, bool is_last_chance, tw_error *err)
{
    trial check = {.id = s->held.items[s->held.count - 1].id};
    tw_status status = find_working_config(s, &check, err);
    if (status == TW_OK)
        status = check.config ? run_check(s, &check, err) : judge_unchecked(s, is_last_chance, err);
    if (status != TW_OK && check.trouble)
        show_stderr(s, &check);
    else if (status != TW_OK && s->held.count > 0)
        show_stderr(s, &s->held.items[s->held.count - 1]);
    tw_arena_deinit(&check.arena);
    return status;
}

static tw_status run_trial(shift *s, trial *t, tw_error *err)
{
    const tw_tune_worker *worker = s->worker;
    tw_status status = measure(s, t, err);
    if (status != TW_OK) {
        show_stderr(s, t);
        return status;
    }
    if (!t->trouble)
        return tell_held(s, err);
    int64_t failures = (int64_t)s->held.count;
    if (failures >= tw_min(FAILURES_PER_CHECK, worker->max_failures) || s->told + failures >= worker->max_trials)
        return judge_failures(s, false, err);
    if (!s->has_read_a_time && !worker->link.progress->is_quiet)
        tw_progress_note(worker->link.progress, "trial %s failed (%s); trying another config", t->id, t->trouble);
    return TW_OK;
}

static tw_status take_turn(shift *s, tw_error *err)
{
    if (s->worker->link.interrupt->is_raised)
        return tw_fail(err, TW_CONFLICT, "interrupted");
    trial asked = {0};
    tw_status status = ask(s, &asked, err);
    trial *t = asked.id ? TW_PUSH(&s->arena, &s->held) : NULL;
    if (t) {
        *t = asked;
        return run_trial(s, t, err);
    }
    tw_arena_deinit(&asked.arena);
    TW_TRY(asked.id ? tw_fail_memory(err) : status);
    return s->held.count > 0 ? judge_failures(s, true, err) : TW_OK;
}

tw_status tw_tune_worker_run(tw_tune_worker *worker, tw_error *err)
{
    shift s = {worker, .keeper.client = worker->link.client, .kernel.platform = worker->platform};
    tw_status status = TW_OK;
    while (status == TW_OK && !s.is_done && s.told < worker->max_trials)
        status = take_turn(&s, err);
    for (size_t i = 0; i < s.held.count; i++) {
        hand_back(&s, &s.held.items[i]);
        tw_arena_deinit(&s.held.items[i].arena);
    }
    tw_kernel_file_close(&s.kernel);
    tw_arena_deinit(&s.good.arena);
    tw_arena_deinit(&s.workload_arena);
    tw_arena_deinit(&s.arena);
    return status;
}
