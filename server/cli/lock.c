#include "server/cli/lock.h"

#include <string.h>
#include <unistd.h>

#include "server/cli/bindings.h"
#include "server/cli/file.h"
#include "server/formats/graph_file.h"
#include "server/formats/graph_json.h"
#include "server/formats/result.h"
#include "server/formats/settings_json.h"

static tw_status put_graph(tw_bytes *out, tw_args *args, const tw_lock_file *lock, tw_error *err)
{
    const char *name = args->operand_count > 1 ? args->operands[1] : NULL;
    if (!name && !lock)
        return tw_fail(err, TW_INVALID, "give a GRAPH and --platform, or --plan");
    if (!name || (access(name, F_OK) != 0 && !strpbrk(name, "./"))) {
        tw_put_string(out, "graph", name ? name : lock->graph);
        return TW_OK;
    }
    const tw_graph *graph;
    TW_TRY(tw_graph_file_read(&args->arena, name, &graph, err));
    tw_put_graph(out, "graph", graph);
    return TW_OK;
}

static tw_status put_request(tw_bytes *out, tw_args *args, const tw_lock_file *lock, tw_error *err)
{
    const char *platform = tw_args_get(args, "platform");
    tw_plan_terms terms;
    const tw_bindings *bindings = &terms.bindings;
    if (!platform && !lock)
        return tw_fail(err, TW_INVALID, "--platform is required; see --help");
    TW_TRY(tw_args_terms(args, &terms, NULL, err));
    tw_put_object(out, NULL);
    TW_TRY(put_graph(out, args, lock, err));
    tw_put_string(out, "platform", platform ? platform : lock->platform);
    tw_put_dtype(out, lock && bindings->dtype == TW_DTYPE_UNSET ? &lock->terms.bindings : bindings);
    tw_put_dims(out, lock && bindings->dim_count == 0 ? &lock->terms.bindings : bindings);
    tw_put_settings(out, lock && tw_have_same_settings(bindings, &(tw_bindings){0}) ? &lock->terms.bindings : bindings);
    tw_put_string(out, "backend",
                  tw_backend_names[tw_terms_backend(lock && !terms.has_backend ? &lock->terms : &terms)]);
    tw_put_raw(out, "env", terms.env && strcmp(terms.env, TW_NO_ENV) == 0 ? "\"\"" : terms.env);
    tw_end_object(out);
    return TW_OK;
}

tw_status tw_cli_find_plan(tw_client *client, tw_args *args, const tw_lock_file *lock, const char **out_id,
                           tw_error *err)
{
    const char *id = tw_args_get(args, "plan");
    for (const char *const *flag = TW_KEYS("env", "backend"); id && *flag; flag++) {
        if (tw_args_get(args, *flag))
            return tw_fail(err, TW_INVALID, "--%s is for planning a GRAPH, and --plan names a finished plan", *flag);
    }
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

/* `request` takes the file as its body. */
static tw_status read_lock(tw_arena *arena, const char *path, tw_request *request, tw_lock_file *out_lock,
                           tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_file_read(arena, path, TW_MAX_LOCK_BYTES, &request->body, &request->body_size, err));
    tw_status status = tw_json_parse(arena, request->body, request->body_size, &json, err);
    if (status == TW_OK)
        status = tw_lock_file_read(arena, json, out_lock, err);
    if (status != TW_OK)
        tw_error_prefix(err, "%s", path);
    return status;
}

static void print_entry(char sign, const char *key, const cJSON *value)
{
    tw_bytes line = {0};
    tw_put_tree(&line, key, value);
    printf("%c %s\n", sign, line.failed ? "?" : line.data);
    tw_bytes_deinit(&line);
}

static void print_differences(const cJSON *check)
{
    const cJSON *fields = tw_json_get(check, "was"), *choices = tw_json_get(check, "choices"), *item;
    cJSON_ArrayForEach(item, fields) {
        print_entry('-', item->string, item);
        print_entry('+', item->string, tw_json_get(tw_json_get(check, "is"), item->string));
    }
    cJSON_ArrayForEach(item, choices) {
        if (tw_json_get(item, "was"))
            print_entry('-', NULL, tw_json_get(item, "was"));
        if (tw_json_get(item, "is"))
            print_entry('+', NULL, tw_json_get(item, "is"));
        printf("  %s\n", tw_json_text_or(item, "why", ""));
    }
}

tw_status tw_cli_check_lock(tw_client *client, tw_args *args, const char *path, tw_error *err)
{
    tw_request request = {"POST"};
    tw_lock_file kept;
    const char *plan;
    const cJSON *check;
    TW_TRY(read_lock(&args->arena, path, &request, &kept, err));
    TW_TRY(tw_cli_find_plan(client, args, &kept, &plan, err));
    request.path = tw_arena_printf(&args->arena, "/exports/lock/check?plan=%s", plan);
    TW_TRY(tw_client_send(client, &args->arena, &request, &check, err));

    bool is_graph_compared = cJSON_IsTrue(tw_json_get(check, "graph_compared"));
    if (!is_graph_compared && args->operand_count == 1 && !tw_args_get(args, "plan"))
        return tw_fail(err, TW_INVALID, "%s names its graph by an id of another server; give the GRAPH", path);
    print_differences(check);
    if (!cJSON_IsTrue(tw_json_get(check, "up_to_date")))
        return tw_fail(err, TW_CONFLICT, "%s is out of date; write it again with `tilewright export lock`", path);
    if (!is_graph_compared)
        fprintf(stderr,
                "warning: %s names its graph by an id of another server, so only its choices were compared; write it "
                "again\n",
                path);
    if (tw_json_number(check, "unused_choices") > 0)
        fprintf(stderr,
                "warning: %.0f of the choices in %s are for kernels that this release fuses in another way; write it "
                "again\n",
                tw_json_number(check, "unused_choices"), path);
    printf("%s is up to date\n", path);
    return TW_OK;
}
