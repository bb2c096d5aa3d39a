/* `tilewright tune`: its flags, and the study that they name. The loop itself is in tune/. */
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "server/cli/tune/worker.h"
#include "server/cli/workload.h"
#include "server/formats/json_write.h"
#include "tiling/core/arithmetic.h"

#define MAX_SECONDS 1e7

/* The flags that only say how to create a study. */
static const char *const creation_flags[] = {"workload", "plan", "platform",  "external",   "budget",  "seed", "lease",
                                             "name",     "env",  "remeasure", "no-history", "backend", NULL};

static tw_status put_workload(tw_args *args, tw_bytes *body, const char *given, tw_error *err)
{
    const cJSON *definition;
    TW_TRY(tw_cli_read_workload(&args->arena, given, &definition, err));
    if (definition)
        tw_put_tree(body, "workload", definition);
    else
        tw_put_string(body, "workload", given);
    return TW_OK;
}

static tw_status put_study(tw_args *args, tw_bytes *body, tw_error *err)
{
    int64_t budget = 0, seed = 0;
    double lease_s = 0;
    TW_TRY(tw_args_int(args, "budget", 1, INT64_MAX, &budget, err));
    TW_TRY(tw_args_int(args, "seed", INT64_MIN, INT64_MAX, &seed, err));
    TW_TRY(tw_args_double(args, "lease", 0, MAX_SECONDS, &lease_s, err));
    tw_put_object(body, NULL);
    tw_put_int(body, "budget", budget);
    tw_put_int(body, "seed", seed);
    tw_put_double(body, "lease_s", lease_s);
    tw_put_bool(body, "history", !tw_args_switch(args, "no-history"));
    for (const char *const *flag = TW_KEYS("plan", "platform", "name", "remeasure", "backend"); *flag; flag++)
        tw_put_string(body, *flag, tw_args_get(args, *flag));
    const char *env = tw_args_get(args, "env"), *workload = tw_args_get(args, "workload");
    const cJSON *env_json = NULL;
    if (env && *env == '{')
        TW_TRY(tw_at_key(tw_json_parse(&args->arena, env, strlen(env), &env_json, err), "env", err));
    if (env_json)
        tw_put_tree(body, "env", env_json);
    else
        tw_put_string(body, "env", env);
    if (workload)
        TW_TRY(put_workload(args, body, workload, err));
    tw_end_object(body);
    return TW_OK;
}

static tw_status add_external_platform(tw_args *args, tw_link *link, tw_error *err)
{
    const char *name;
    TW_TRY(tw_args_required(args, "platform", &name, err));
    tw_bytes body = {0};
    tw_put_object(&body, NULL);
    tw_put_string(&body, "name", name);
    tw_end_object(&body);
    return tw_link_post(link, &args->arena, "/platforms", tw_bytes_finish(&body, &args->arena), NULL, err);
}

static tw_status create_study(tw_args *args, tw_link *link, const cJSON **out_study, tw_error *err)
{
    tw_bytes body = {0};
    tw_status status = put_study(args, &body, err);
    const char *text = tw_bytes_finish(&body, &args->arena);
    TW_TRY(status);
    if (tw_args_switch(args, "external"))
        TW_TRY(add_external_platform(args, link, err));
    return tw_link_post(link, &args->arena, "/studies", text, out_study, err);
}

static tw_status find_study(tw_args *args, tw_link *link, const cJSON **out_study, tw_error *err)
{
    if (!tw_args_get(args, "study"))
        return create_study(args, link, out_study, err);
    const char *id = tw_client_escape(&args->arena, tw_args_get(args, "study"));
    const char *path = id ? tw_arena_printf(&args->arena, "/studies/%s?view=summary", id) : NULL;
    return tw_link_get(link, &args->arena, path, out_study, err);
}

static tw_status check_subject(const tw_args *args, tw_error *err)
{
    const char *platform;
    if (!tw_args_get(args, "study")) {
        if (tw_args_switch(args, "retry-failed"))
            return tw_fail(err, TW_INVALID, "--retry-failed needs the --study in which they failed");
        if (!tw_args_get(args, "workload") == !tw_args_get(args, "plan"))
            return tw_fail(err, TW_INVALID, "say what to tune with one of --workload, --plan and --study; see --help");
        return tw_args_get(args, "workload") ? tw_args_required(args, "platform", &platform, err) : TW_OK;
    }
    for (const char *const *flag = creation_flags; *flag; flag++) {
        if (tw_args_nth(args, *flag, 0))
            return tw_fail(err, TW_INVALID, "--%s is for a new study, and --study joins one as it is", *flag);
    }
    return TW_OK;
}

static tw_status read_worker(tw_args *args, tw_tune_worker *worker, tw_error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    worker->name = tw_args_get(args, "worker");
    if (!worker->name && !(worker->name = tw_arena_printf(&args->arena, "%s:%d", host, getpid())))
        return tw_fail_memory(err);
    worker->command = args->operands;
    worker->echoes = tw_args_switch(args, "verbose");
    worker->max_trials = INT64_MAX;
    TW_TRY(tw_args_double(args, "timeout", 0.001, MAX_SECONDS, &worker->timeout_s, err));
    TW_TRY(tw_args_double(args, "patience", 0, MAX_SECONDS, &worker->link.patience_s, err));
    TW_TRY(tw_args_int(args, "repeats", 1, TW_MAX_SAMPLES, &worker->repeats, err));
    TW_TRY(tw_args_int(args, "max-trials", 1, INT64_MAX, &worker->max_trials, err));
    worker->max_failures = TW_DEFAULT_MAX_FAILURES;
    TW_TRY(tw_args_int(args, "max-failures", 1, INT64_MAX, &worker->max_failures, err));
    worker->max_crashes = tw_args_get(args, "max-failures") ? worker->max_failures : TW_DEFAULT_MAX_CRASHES;
    return TW_OK;
}

static tw_status work(tw_args *args, tw_tune_worker *worker, tw_error *err)
{
    tw_link *link = &worker->link;
    const cJSON *study;
    const char *id;
    TW_TRY(find_study(args, link, &study, err));
    TW_TRY(tw_json_field_string(study, "id", TW_REQUIRED, SIZE_MAX, &id, err));
    if (!(worker->study_path = tw_arena_printf(&args->arena, "/studies/%s", id)))
        return tw_fail_memory(err);
    if (tw_args_switch(args, "retry-failed")) {
        const cJSON *reply;
        TW_TRY(tw_link_post(link, &args->arena, tw_arena_printf(&args->arena, "%s/retry", worker->study_path), "{}",
                            &reply, err));
        study = tw_json_get(reply, "study");
    }
    if (!link->progress->is_quiet)
        tw_progress_note(link->progress, "Study %s; more workers can join it with --study %s", id, id);
    tw_progress_show(link->progress, study, NULL);
    TW_TRY(tw_tune_worker_run(worker, err));

    TW_TRY(tw_link_get(link, &args->arena, worker->study_path, &study, err));
    tw_progress_end(link->progress);
    if (!tw_args_switch(args, "json")) {
        tw_progress_print_outcome(&args->arena, study);
        return TW_OK;
    }
    const char *text = tw_json_text(&args->arena, study);
    if (!text)
        return tw_fail_memory(err);
    puts(text);
    return TW_OK;
}

static tw_status connect_and_work(tw_args *args, tw_tune_worker *worker, tw_error *err)
{
    tw_interrupt interrupt;
    tw_progress progress = {isatty(STDERR_FILENO) && !worker->echoes, tw_args_switch(args, "quiet")};
    TW_TRY(tw_interrupt_open(&interrupt, err));
    worker->link.interrupt = &interrupt;
    worker->link.progress = &progress;
    tw_store_mode mode = tw_args_get(args, "workload") ? TW_STORE_CREATE : TW_STORE_EXISTING;
    tw_status status = tw_client_open(args, mode, &worker->link.client, err);
    if (status == TW_OK)
        status = work(args, worker, err);
    tw_progress_end(&progress);
    tw_client_close(worker->link.client);
    tw_interrupt_close(&interrupt);
    return status;
}

static tw_status run(tw_args *args, tw_error *err)
{
    tw_time_rules rules;
    tw_tune_worker worker = {.rules = &rules};
    TW_TRY(check_subject(args, err));
    TW_TRY(read_worker(args, &worker, err));
    tw_status status = tw_time_rules_init(&rules, tw_args_get(args, "pattern"), tw_args_get(args, "unit"), err);
    if (status == TW_OK)
        status = connect_and_work(args, &worker, err);
    tw_time_rules_deinit(&rules);
    return status;
}

static const tw_flag flags[] = {
    {"workload", "FILE", "tune this workload: a JSON file, JSON itself, or an id"},
    {"plan", "ID", "tune every kernel of this plan, on one budget"},
    {"study", "ID", "join this study"},
    {"platform", "NAME", "where the command measures"},
    {"external", NULL, "add the platform as an external one, such as a CPU, if it is new"},
    {"budget", "N", "trials, over all workers", NULL, "100"},
    {"seed", "N", "seeds the search", NULL, "0"},
    {"name", "TEXT", "names the study, so that the same flags find it again after it has ended"},
    {"env", "TEXT", "the toolchain, such as \"CANN 8.3\", or a JSON object"},
    {"backend", "NAME", "what builds the kernel: pypto or ascendc"},
    {"retry-failed", NULL, "first offer the study's failed configs again, on top of its budget"},
    {"lease", "SECONDS", "how soon a dead worker's trial is offered again", NULL, "60"},
    {"remeasure", "WHEN", "measure the leaders again: auto, always or never", NULL, "auto"},
    {"no-history", NULL, "do not learn from other platforms and similar workloads"},
    {"repeats", "N", "runs of the command for each trial", NULL, "1"},
    {"timeout", "SECONDS", "ends a run, and all that it started", NULL, "600"},
    {"pattern", "REGEX", "finds times in the output; its first group is the number"},
    {"unit", "UNIT", "of a time that names none: ns, us, ms or s", NULL, "us"},
    {"worker", "NAME", "this worker's name on the page (default: HOST:PID)", "TILEWRIGHT_WORKER"},
    {"max-trials", "N", "leave after this many trials"},
    {"max-failures", "N",
     "give up after this many failed trials if none works (default: 5, or 20 that print a status)"},
    {"patience", "SECONDS", "how long to retry while the server is away", NULL, "900"},
    {"verbose", NULL, "show what the command prints"},
    {"quiet", NULL, "show no progress"},
    {"json", NULL, "print the study as JSON at the end"},
    TW_CLIENT_FLAGS,
    {0},
};

const tw_command tw_tune_command = {
    .name = "tune",
    .summary = "find the fastest config by running your benchmark",
    .usage = "(--workload FILE --platform NAME | --plan ID | --study ID) [FLAGS] -- COMMAND [ARGUMENT]...",
    .description =
        "Asks for a config, runs COMMAND with it, reads the time that it prints, and tells; until the study\n"
        "ends. Workers that start with the same flags share one study. Ctrl-C hands the trial back.\n\n"
        "COMMAND runs with no shell. A parameter such as block_m, or a part of a tile such as cube.m.0, is\n"
        "{block_m} in its arguments and TW_BLOCK_M in its environment. {config} and TILEWRIGHT_CONFIG are the\n"
        "whole config as JSON. A planned workload adds {python} and {workload}, named likewise.\n\n"
        "Each line of its standard output such as `time_us: 61.5` or `time_ms=0.06` is a sample. With none,\n"
        "the last line that has a time such as `0.06 ms`, or is a bare number, counts. `status: wrong_result`\n"
        "or `status: compile_error` reports that failure; any other non-zero exit is a runtime_error.\n"
        "Failures are stored only once a later run succeeds, so a broken COMMAND blames no config.\n\n"
        "  tilewright tune --workload gemm.json --platform A100 --external -- ./bench {block_m} {block_n}",
    .flags = flags,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
