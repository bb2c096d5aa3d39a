#include <string.h>

#include "server/cli/client.h"
#include "server/cli/file.h"
#include "server/formats/json_write.h"
#include "tiling/core/arithmetic.h"

enum { MAX_PRINTED_SKIPS = 20 };

static void print_outcome(const char *path, const cJSON *reply)
{
    printf("%s: %s, %.0f rows: %.0f stored, %.0f already there, %.0f skipped", path,
           tw_json_text_or(reply, "format", "?"), tw_json_number(reply, "rows"), tw_json_number(reply, "stored"),
           tw_json_number(reply, "duplicates"), tw_json_number(reply, "skipped_count"));
    if (tw_json_get(reply, "id"))
        printf(" (import %s)", tw_json_text_or(reply, "id", "?"));
    putchar('\n');
    const cJSON *skipped = tw_json_get(reply, "skipped"), *row;
    int printed = 0;
    cJSON_ArrayForEach(row, skipped) {
        if (printed++ == MAX_PRINTED_SKIPS) {
            puts("  ... --json lists the rest");
            break;
        }
        printf("  line %.0f: %s\n", tw_json_number(row, "line"), tw_json_text_or(row, "why", "?"));
    }
}

static tw_status import_file(tw_client *client, const tw_args *args, const char *path, tw_arena *arena, tw_error *err)
{
    const char *base_name = strrchr(path, '/');
    const char *name = tw_client_escape(arena, base_name ? base_name + 1 : path);
    const char *query = tw_client_query(
        arena, args, TW_KEYS("platform", "env", "workload", "m", "k", "n", "dtype", "transA", "transB", "order"));
    tw_request request = {"POST", name && query ? tw_arena_printf(arena, "/imports?name=%s&%s", name, query) : NULL,
                          .content_type = "application/octet-stream",
                          .sink = tw_args_switch(args, "json") ? stdout : NULL};
    TW_TRY(tw_file_read(arena, path, TW_MIB(256), &request.body, &request.body_size, err));
    const cJSON *reply;
    if (tw_client_send(client, arena, &request, &reply, err) != TW_OK) {
        tw_error_prefix(err, "%s", path);
        return err->status;
    }
    if (request.sink)
        putchar('\n');
    else
        print_outcome(path, reply);
    return TW_OK;
}

static tw_status retract(tw_client *client, tw_args *args, tw_error *err)
{
    const char *reason, *id = tw_client_escape(&args->arena, tw_args_get(args, "retract"));
    TW_TRY(tw_args_required(args, "reason", &reason, err));
    tw_bytes body = {0};
    tw_put_object(&body, NULL);
    tw_put_string(&body, "reason", reason);
    tw_end_object(&body);
    const tw_request request = {"POST", id ? tw_arena_printf(&args->arena, "/imports/%s/retraction", id) : NULL,
                                tw_bytes_finish(&body, &args->arena)};
    const cJSON *reply;
    TW_TRY(tw_client_send(client, &args->arena, &request, &reply, err));
    printf("%.0f results retracted\n", tw_json_number(reply, "retracted"));
    return TW_OK;
}

static tw_status run(tw_args *args, tw_error *err)
{
    bool is_retraction = tw_args_get(args, "retract");
    if (is_retraction == (args->operand_count > 0))
        return tw_fail(err, TW_INVALID, "give files to import, or --retract ID; see --help");
    tw_client *client;
    TW_TRY(tw_client_open(args, is_retraction ? TW_STORE_EXISTING : TW_STORE_CREATE, &client, err));
    tw_status status = is_retraction ? retract(client, args, err) : TW_OK;
    for (size_t i = 0; i < args->operand_count && status == TW_OK; i++) {
        tw_arena arena = {0};
        status = import_file(client, args, args->operands[i], &arena, err);
        tw_arena_deinit(&arena);
    }
    tw_client_close(client);
    return status;
}

static const tw_flag flags[] = {
    {"platform", "NAME", "the chip that it was measured on"},
    {"env", "TEXT", "the toolchain, such as \"CANN 8.3\""},
    {"workload", "WORKLOAD", "what was measured: an id, JSON, or a name for a custom workload"},
    {"m", "N", "or a matmul's rows,"},
    {"k", "N", "depth,"},
    {"n", "N", "columns"},
    {"dtype", "TYPE", "and element type"},
    {"transA", NULL, "its A is stored [K, M]"},
    {"transB", NULL, "its B is stored [N, K]"},
    {"order", "NAMES", "what a PyPTO row's numbers are: mL0,mL1,kL0,kL1,nL0,nL1 or vec"},
    {"json", NULL, "print each outcome as a line of JSON"},
    {"retract", "ID", "retract an earlier import whole"},
    {"reason", "TEXT", "why"},
    TW_CLIENT_FLAGS,
    {0},
};

const tw_command tw_import_command = {
    .name = "import",
    .summary = "store the results in profiler and tuner files",
    .usage = "FILE... --platform NAME [FLAGS] | --retract ID --reason TEXT",
    .description =
        "Reads msprof op_summary and OpBasicInfo, torch_npu kernel_details, mstuner_catlass, msKPP logs,\n"
        "PyPTO config_perf.csv, Kernel Tuner caches, T4, and Tilewright's CSV and JSON Lines. The format is\n"
        "told from the content. Each file is stored whole or not at all, and importing it again adds nothing.\n"
        "What a file does not say, it asks for.",
    .flags = flags,
    .max_operands = SIZE_MAX,
    .run = run,
};
