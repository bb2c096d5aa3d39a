#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/cli/bindings.h"
#include "server/cli/client.h"
#include "server/cli/lock.h"
#include "server/cli/tile_line.h"
#include "server/cli/workload.h"
#include "tiling/core/arithmetic.h"

static const struct {
    const char *name;
    const char *path;
    const char *const *flags; /* Passed on as the query. */
} kinds[] = {
    {"csv", "results?format=csv&", TW_KEYS("workload", "platform", "env")},
    {"jsonl", "results?format=jsonl&", TW_KEYS("workload", "platform", "env")},
    {"t4", "results?format=t4&", TW_KEYS("workload", "platform", "env")},
    {"tuner-config", "tuner-config?", TW_KEYS("workload", "platform", "count", "script", "line")},
    {"python", "python?plan=", NULL},
    {"lock", "lock?plan=", NULL},
};

/* A workload that is given by its definition is stored first, to get its id. */
static tw_status find_kernel_path(tw_client *client, tw_args *args, const char **out_path, tw_error *err)
{
    const char *id = tw_args_get(args, "workload");
    const cJSON *definition, *stored;
    if (args->operand_count > 1 || tw_args_get(args, "plan"))
        return tw_fail(err, TW_INVALID,
                       "give a graph or --plan, for its tiles, or --workload, for its kernel; not both");
    TW_TRY(tw_cli_read_workload(&args->arena, id, &definition, err));
    if (definition) {
        tw_request request = {"POST", "/workloads", tw_json_text(&args->arena, definition)};
        TW_TRY(request.body ? tw_client_send(client, &args->arena, &request, &stored, err) : tw_fail_memory(err));
        TW_TRY(tw_json_field_string(stored, "id", TW_REQUIRED, SIZE_MAX, &id, err));
    }
    const char *query = tw_client_query(&args->arena, args, TW_KEYS("platform", "config", "env"));
    *out_path = query ? tw_arena_printf(&args->arena, "/exports/python?workload=%s&simulated=%s&%s", id,
                                        tw_args_switch(args, "simulated") ? "true" : "false", query)
                      : NULL;
    return TW_OK;
}

static bool is_kernel(const tw_args *args)
{
    return strcmp(args->operands[0], "python") == 0 && tw_args_get(args, "workload");
}

static tw_status find_path(tw_client *client, tw_args *args, size_t kind, const char **out_path, tw_error *err)
{
    const char *query;
    if (is_kernel(args))
        return find_kernel_path(client, args, out_path, err);
    if (!kinds[kind].flags)
        TW_TRY(tw_cli_find_plan(client, args, NULL, &query, err));
    else if (args->operand_count > 1)
        return tw_fail(err, TW_INVALID, "unexpected argument \"%s\"", args->operands[1]);
    else
        query = tw_client_query(&args->arena, args, kinds[kind].flags);
    if (query && strcmp(kinds[kind].name, "tuner-config") == 0 && !tw_args_get(args, "line")) {
        int64_t line;
        TW_TRY(tw_find_tile_line(&args->arena, tw_args_get(args, "script"), &line, err));
        query = tw_arena_printf(&args->arena, "%s&line=%" PRId64, query, line);
    }
    *out_path = query ? tw_arena_printf(&args->arena, "/exports/%s%s", kinds[kind].path, query) : NULL;
    return TW_OK;
}

static tw_status fail_file(const char *path, tw_error *err)
{
    return tw_fail(err, TW_INVALID, "%s: %s", path, strerror(errno));
}

/* The file is replaced only by a whole export. */
static tw_status save(tw_client *client, tw_args *args, tw_request *request, const char *path, tw_error *err)
{
    struct stat existing;
    bool is_special = lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode);
    const char *draft = is_special ? path : tw_arena_printf(&args->arena, "%s.%d.part", path, (int)getpid());
    if (!draft || !(request->sink = fopen(draft, is_special ? "we" : "wxe")))
        return fail_file(path, err);
    const cJSON *unused;
    tw_status status = tw_client_send(client, &args->arena, request, &unused, err);
    if (fclose(request->sink) != 0 && status == TW_OK)
        status = fail_file(path, err);
    if (status == TW_OK && !is_special && rename(draft, path) != 0)
        status = fail_file(path, err);
    if (status != TW_OK && !is_special)
        unlink(draft);
    return status;
}

static tw_status export_kind(tw_client *client, tw_args *args, size_t kind, tw_error *err)
{
    if (tw_args_get(args, "check"))
        return tw_cli_check_lock(client, args, tw_args_get(args, "check"), err);
    tw_request request = {.method = "GET", .sink = stdout};
    TW_TRY(find_path(client, args, kind, &request.path, err));
    const cJSON *unused;
    const char *output = tw_args_get(args, "output");
    return output ? save(client, args, &request, output, err)
                  : tw_client_send(client, &args->arena, &request, &unused, err);
}

static tw_status run(tw_args *args, tw_error *err)
{
    size_t kind = 0;
    while (kind < TW_COUNT(kinds) && strcmp(kinds[kind].name, args->operands[0]) != 0)
        kind++;
    if (kind == TW_COUNT(kinds))
        return tw_fail(err, TW_INVALID, "cannot export \"%s\"; choose csv, jsonl, t4, tuner-config, python or lock",
                       args->operands[0]);
    if (tw_args_get(args, "check") && strcmp(kinds[kind].name, "lock") != 0)
        return tw_fail(err, TW_INVALID, "--check goes with `export lock`");
    if ((tw_args_get(args, "config") || tw_args_switch(args, "simulated")) && !is_kernel(args))
        return tw_fail(err, TW_INVALID, "--config and --simulated go with `export python --workload`");
    tw_client *client;
    TW_TRY(tw_client_open(args, is_kernel(args) ? TW_STORE_CREATE : TW_STORE_EXISTING, &client, err));
    tw_status status = export_kind(client, args, kind, err);
    tw_client_close(client);
    return status;
}

static const tw_flag flags[] = {
    {"output", "FILE", "write there instead of to standard output"},
    {"platform", "NAME", "the chip"},
    {"workload", "ID", "only this workload; for python, also a JSON file or JSON itself"},
    {"config", "TEXT", "the kernel's config, as JSON or tile calls (default: what a plan would take)"},
    {"simulated", NULL, "let simulated results choose the kernel's config"},
    {"env", "TEXT", "only results of this environment"},
    {"backend", "NAME", "the toolchain to plan GRAPH for: pypto or ascendc"},
    {"plan", "ID", "a stored plan, in place of GRAPH"},
    {"dim", "NAME=N", "bind one of GRAPH's symbolic dimensions; may be repeated"},
    {"dtype", "TYPE", "run GRAPH's floating-point tensors in this type"},
    TW_SETTINGS_FLAGS,
    {"check", "FILE", "write nothing, and fail if this lock file is out of date"},
    {"count", "N", "options for the tuner to try"},
    {"script", "FILE", "the script that the tuner runs and edits"},
    {"line", "N", "the line after which it inserts the tile (default: that of the script's one tile call)"},
    TW_CLIENT_FLAGS,
    {0},
};

const tw_command tw_export_command = {
    .name = "export",
    .summary = "write results, tiles or a lock file",
    .usage = "csv|jsonl|t4|tuner-config|python|lock [GRAPH] [FLAGS]",
    .description = "  csv, jsonl    results, oldest first; both import back\n"
                   "  t4            the results of one --workload on one --platform\n"
                   "  tuner-config  the top options of a --workload on a --platform, for PyPTO's tuner\n"
                   "  python        a plan's tiles as PyPTO calls; or a --workload's whole kernel on a --platform,\n"
                   "                with a harness that checks it against torch and times it\n"
                   "  lock          a graph's approved choices, to commit and to --check in CI\n\n"
                   "GRAPH is a JSON or ONNX file, or a stored graph's id; it is planned for --platform.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
