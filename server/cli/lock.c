#include "server/cli/lock.h"

#include <string.h>
#include <unistd.h>

#include "server/cli/bindings.h"
#include "server/cli/file.h"
#include "server/formats/graph_file.h"
#include "server/formats/graph_json.h"
#include "server/formats/tile_export.h"

static tw_status put_graph(tw_bytes *out, tw_args *args, const cJSON *lock, tw_error *err)
{
    const char *name = args->operand_count > 1 ? args->operands[1] : NULL;
    if (!name && !lock)
        return tw_fail(err, TW_INVALID, "give a GRAPH and --platform, or --plan");
    if (!name || (access(name, F_OK) != 0 && !strpbrk(name, "./"))) {
        tw_put_string(out, "graph", name ? name : tw_json_text_or(lock, "graph", ""));
        return TW_OK;
    }
    const tw_graph *graph;
    TW_TRY(tw_graph_file_read(&args->arena, name, &graph, err));
    tw_put_graph(out, "graph", graph);
    return TW_OK;
}

static tw_status put_request(tw_bytes *out, tw_args *args, const cJSON *lock, tw_error *err)
{
    const char *platform = tw_args_get(args, "platform"), *dtype = tw_args_get(args, "dtype");
    tw_bindings bindings;
    if (!platform && !(platform = tw_json_text_or(lock, "platform", NULL)))
        return tw_fail(err, TW_INVALID, "--platform is required; see --help");
    TW_TRY(tw_args_bindings(args, &bindings, err));
    tw_put_object(out, NULL);
    TW_TRY(put_graph(out, args, lock, err));
    tw_put_string(out, "platform", platform);
    tw_put_string(out, "dtype", dtype ? dtype : tw_json_text_or(lock, "dtype", NULL));
    if (bindings.dim_count == 0) {
        tw_put_tree(out, "dims", tw_json_get(lock, "dims"));
    } else {
        tw_put_object(out, "dims");
        for (size_t i = 0; i < bindings.dim_count; i++)
            tw_put_int(out, bindings.dims[i].symbol, bindings.dims[i].extent);
        tw_end_object(out);
    }
    tw_end_object(out);
    return TW_OK;
}

tw_status tw_cli_find_plan(tw_client *client, tw_args *args, const cJSON *lock, const char **out_id, tw_error *err)
{
    const char *id = tw_args_get(args, "plan");
    if (!id) {
        tw_bytes body = {0};
        tw_status status = put_request(&body, args, lock, err);
        const tw_request request = {"POST", "/plans?view=summary", tw_bytes_finish(&body, &args->arena)};
        const cJSON *plan;
        TW_TRY(status);
        TW_TRY(tw_client_send(client, &args->arena, &request, &plan, err));
        id = tw_json_text_or(plan, "id", "");
    }
    *out_id = tw_client_escape(&args->arena, id);
    return *out_id ? TW_OK : tw_fail_memory(err);
}

static tw_status read_lock(tw_arena *arena, const char *path, const cJSON **out_lock, tw_error *err)
{
    const char *text;
    size_t size;
    TW_TRY(tw_file_read(arena, path, TW_MIB(64), &text, &size, err));
    if (tw_json_parse(arena, text, size, out_lock, err) != TW_OK) {
        tw_error_prefix(err, "%s", path);
        return err->status;
    }
    double version = tw_json_number(*out_lock, "tilewright_lock");
    if (version > TW_LOCK_VERSION)
        return tw_fail(err, TW_UNSUPPORTED, "%s has lock version %g, and this release reads version %d", path, version,
                       TW_LOCK_VERSION);
    return version == TW_LOCK_VERSION ? TW_OK : tw_fail(err, TW_INVALID, "%s is not a Tilewright lock file", path);
}

static void print_entry(char sign, const char *key, const cJSON *value)
{
    tw_bytes line = {0};
    tw_put_tree(&line, key, value);
    printf("%c %s\n", sign, line.failed ? "?" : line.data);
    tw_bytes_deinit(&line);
}

/* Prints and counts the choices of `lock` that `other` lacks. A title is only a label. */
static size_t print_missing(char sign, const cJSON *lock, const cJSON *other)
{
    const cJSON *choices = tw_json_get(lock, "choices"), *others = tw_json_get(other, "choices"), *choice, *candidate;
    size_t missing = 0;
    cJSON_ArrayForEach(choice, choices) {
        bool is_there = false;
        cJSON_ArrayForEach(candidate, others) {
            is_there =
                is_there || (cJSON_Compare(tw_json_get(choice, "workload"), tw_json_get(candidate, "workload"), true) &&
                             cJSON_Compare(tw_json_get(choice, "config"), tw_json_get(candidate, "config"), true));
        }
        if (!is_there)
            print_entry(sign, NULL, choice);
        missing += !is_there;
    }
    return missing;
}

tw_status tw_cli_check_lock(tw_client *client, tw_args *args, const char *path, tw_error *err)
{
    const cJSON *kept, *current;
    const char *plan;
    TW_TRY(read_lock(&args->arena, path, &kept, err));
    TW_TRY(tw_cli_find_plan(client, args, kept, &plan, err));
    const tw_request request = {"GET", tw_arena_printf(&args->arena, "/exports/lock?plan=%s", plan)};
    TW_TRY(tw_client_send(client, &args->arena, &request, &current, err));

    size_t differences = 0;
    for (const char *const *key = TW_KEYS("graph", "platform", "dims", "dtype"); *key; key++) {
        const cJSON *was = tw_json_get(kept, *key), *is = tw_json_get(current, *key);
        if ((was || is) && !cJSON_Compare(was, is, true)) {
            print_entry('-', *key, was);
            print_entry('+', *key, is);
            differences++;
        }
    }
    differences += print_missing('-', kept, current);
    differences += print_missing('+', current, kept);
    if (differences > 0)
        return tw_fail(err, TW_CONFLICT, "%s is out of date; write it again with `tilewright export lock`", path);
    printf("%s is up to date\n", path);
    return TW_OK;
}
