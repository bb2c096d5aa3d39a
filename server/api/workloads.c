#include "server/api/workloads.h"

#include <string.h>

#include "platform/catalogue.h"
#include "server/api/calibration.h"
#include "server/api/memo.h"
#include "server/api/platforms.h"
#include "server/api/routes.h"
#include "server/formats/digest.h"
#include "server/formats/space_json.h"
#include "server/formats/workload_json.h"
#include "server/store/options.h"
#include "tiling/kernel/tiling.h"

enum { MAX_NAME_BYTES = 512, MAX_LISTED_SERIES = 100, MEMO_BYTES = 24 << 20 };

static tw_status read_custom(tw_arena *arena, const cJSON *json, tw_known_workload *out_workload, tw_error *err)
{
    TW_TRY(tw_json_object(json, TW_KEYS("name", "space", "details"), err));
    TW_TRY(tw_json_field_string(json, "name", TW_REQUIRED, MAX_NAME_BYTES, &out_workload->row.title, err));
    out_workload->row.is_custom = true;
    if (!tw_json_get(json, "space"))
        return TW_OK;
    tw_space *space = TW_NEW(arena, tw_space, 1);
    out_workload->space = space;
    return space ? tw_at_key(tw_space_read(arena, tw_json_get(json, "space"), space, err), "space", err)
                 : tw_fail_memory(err);
}

static tw_status read_definition(tw_arena *arena, const cJSON *json, tw_known_workload *out_workload, tw_error *err)
{
    if (!cJSON_IsObject(json))
        return tw_fail(err, TW_INVALID, "expected a workload's id, an operator, a graph, or {\"name\", \"space\"}");
    if (!tw_json_get(json, "op") && !tw_json_get(json, "nodes") && !tw_json_get(json, "inputs"))
        return read_custom(arena, json, out_workload, err);
    tw_workload *planned = TW_NEW(arena, tw_workload, 1);
    out_workload->planned = planned;
    return planned ? tw_workload_read(arena, json, planned, err) : tw_fail_memory(err);
}

/* Takes the definition that has been written to `text`, and looks up whether it is stored. */
static tw_status identify(tw_call *call, tw_bytes *text, tw_known_workload *workload, tw_error *err)
{
    tw_digest digest = tw_digest_of(text->data, text->size);
    workload->definition = tw_bytes_finish(text, &call->arena);
    workload->row.id = tw_arena_strdup(&call->arena, digest.text);
    if (!workload->definition || !workload->row.id || !workload->row.title)
        return tw_fail_memory(err);
    tw_workload_row stored;
    TW_TRY(tw_workloads_find(call->db, &call->arena, digest.text, &stored, err));
    if (stored.number)
        workload->row = stored;
    return TW_OK;
}

tw_status tw_api_workload_of_kernel(tw_call *call, const tw_workload *planned, tw_known_workload *out_workload,
                                    tw_error *err)
{
    *out_workload = (tw_known_workload){.row.title = tw_workload_title(&call->arena, planned), .planned = planned};
    tw_bytes text = {0};
    tw_put_workload(&text, NULL, planned);
    return identify(call, &text, out_workload, err);
}

/* A lone operator always counts, even one that no tiler serves: its results can still be stored. */
static tw_status check_one_kernel(const tw_workload *planned, tw_error *err)
{
    if (planned->graph.node_count == 1)
        return TW_OK;
    tw_platform newest; /* It fuses all that the older generation does. */
    TW_TRY(tw_catalogue_find("Ascend950PR_9579", &newest, err));
    const tw_tiler *tiler;
    if (tw_tiling_select(&(tw_tiling_context){.workload = planned, .target = &newest.target}, &tiler, err) == TW_OK)
        return TW_OK;
    tw_error_prefix(err, "the graph does not make one kernel, so plan it and take a kernel's workload");
    return err->status;
}

tw_status tw_api_workload(tw_call *call, const cJSON *json, tw_known_workload *out_workload, tw_error *err)
{
    if (cJSON_IsString(json))
        return tw_api_workload_by_id(call, json->valuestring, out_workload, err);
    *out_workload = (tw_known_workload){0};
    TW_TRY(read_definition(&call->arena, json, out_workload, err));
    if (out_workload->planned) {
        TW_TRY(tw_api_workload_of_kernel(call, out_workload->planned, out_workload, err));
        return out_workload->row.number ? TW_OK : check_one_kernel(out_workload->planned, err);
    }
    tw_bytes text = {0};
    tw_put_object(&text, NULL);
    tw_put_string(&text, "name", out_workload->row.title);
    if (out_workload->space)
        tw_put_space(&text, "space", out_workload->space);
    if (tw_json_get(json, "details"))
        tw_put_tree(&text, "details", tw_json_get(json, "details"));
    tw_end_object(&text);
    return identify(call, &text, out_workload, err);
}

static tw_status load_definition(tw_call *call, void *context, tw_arena *arena, const void **out_value, tw_error *err)
{
    const tw_workload_row *row = context;
    tw_known_workload *loaded = TW_NEW(arena, tw_known_workload, 1);
    if (!loaded)
        return tw_fail_memory(err);
    *out_value = loaded;
    TW_TRY(tw_workloads_definition(call->db, arena, row->number, &loaded->definition, err));

    /* The tree of a table is many times the size of its space, and only a planned workload borrows from its tree. */
    tw_arena scratch = {0};
    const cJSON *json;
    tw_status status =
        tw_json_parse(row->is_custom ? &scratch : arena, loaded->definition, strlen(loaded->definition), &json, err);
    if (status == TW_OK)
        status = read_definition(arena, json, loaded, err);
    loaded->row = (tw_workload_row){0};
    tw_arena_deinit(&scratch);
    return status;
}

static tw_status find_row(tw_call *call, const char *id, tw_workload_row *out_row, tw_error *err)
{
    TW_TRY(tw_workloads_find(call->db, &call->arena, id, out_row, err));
    return out_row->number ? TW_OK : tw_fail(err, TW_NOT_FOUND, "no workload has the id \"%.64s\"", id);
}

tw_status tw_api_workload_filter(tw_call *call, int64_t *out_number, tw_error *err)
{
    const char *id = tw_call_query(call, "workload");
    tw_workload_row row = {0};
    if (id)
        TW_TRY(find_row(call, id, &row, err));
    *out_number = row.number;
    return TW_OK;
}

tw_status tw_api_workload_by_id(tw_call *call, const char *id, tw_known_workload *out_workload, tw_error *err)
{
    tw_workload_row row;
    TW_TRY(find_row(call, id, &row, err));
    const void *loaded;
    TW_TRY(tw_memo_get(tw_call_state(call, &tw_workloads_resource), call, id, load_definition, &row, &loaded, err));
    *out_workload = *(const tw_known_workload *)loaded;
    out_workload->row = row;
    return TW_OK;
}

tw_status tw_api_workload_store(tw_call *call, tw_known_workload *workload, tw_error *err)
{
    return workload->row.number ? TW_OK : tw_workloads_add(call->db, &workload->row, workload->definition, NULL, err);
}

tw_status tw_api_tiling_context(tw_call *call, const tw_known_workload *workload, const tw_platform *platform,
                                tw_tiling_context *out_context, tw_error *err)
{
    if (!workload->planned)
        return tw_fail(err, TW_UNSUPPORTED, "a custom workload has results but no predictions");
    TW_TRY(tw_platform_check_plannable(platform, err));
    *out_context = (tw_tiling_context){.workload = workload->planned, .target = &platform->target};
    return tw_api_calibration(call, platform, &out_context->calibration, err);
}

static tw_status put_workload_fields(tw_call *call, const tw_workload_row *row, tw_error *err)
{
    tw_series_list series = {0};
    TW_TRY(tw_series_of_workload(call->db, &call->arena, row->number, NULL, MAX_LISTED_SERIES, &series, err));
    tw_bytes *out = &call->out;
    tw_put_string(out, "id", row->id);
    tw_put_string(out, "kind", row->is_custom ? "custom" : "planned");
    tw_put_string(out, "title", row->title);
    tw_put_time(out, "created_at", row->created_ms);
    tw_put_array(out, "measured_on");
    for (size_t i = 0; i < series.count; i++) {
        tw_put_object(out, NULL);
        tw_put_string(out, "platform", series.items[i].platform);
        tw_put_raw(out, "env", series.items[i].env);
        tw_put_int(out, "results", series.items[i].result_count);
        tw_end_object(out);
    }
    tw_end_array(out);
    return TW_OK;
}

static tw_status store_new_workload(tw_call *call, void *context, tw_error *err)
{
    tw_known_workload *workload = context;
    bool is_new;
    TW_TRY(tw_workloads_add(call->db, &workload->row, workload->definition, &is_new, err));
    call->status = is_new ? 201 : 200;
    return tw_workloads_find(call->db, &call->arena, workload->row.id, &workload->row, err);
}

static tw_status create_workload(tw_call *call, tw_error *err)
{
    const cJSON *body;
    tw_known_workload workload;
    TW_TRY(tw_call_json(call, &body, err));
    TW_TRY(tw_api_workload(call, body, &workload, err));
    if (!workload.row.number)
        TW_TRY(tw_call_write(call, store_new_workload, &workload, err));
    tw_put_object(&call->out, NULL);
    TW_TRY(put_workload_fields(call, &workload.row, err));
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status get_workload(tw_call *call, tw_error *err)
{
    tw_known_workload workload;
    TW_TRY(tw_api_workload_by_id(call, call->params[0], &workload, err));
    tw_bytes *out = &call->out;
    tw_put_object(out, NULL);
    TW_TRY(put_workload_fields(call, &workload.row, err));
    tw_put_raw(out, "definition", workload.definition);
    tw_matmul matmul;
    if (workload.planned && tw_workload_matmul(workload.planned, &matmul))
        tw_put_ints(out, "matmul_bmkn", (const int64_t[]){matmul.batch, matmul.m, matmul.k, matmul.n}, 4);
    tw_end_object(out);
    return TW_OK;
}

static tw_status read_filter(tw_call *call, tw_workload_filter *out_filter, tw_error *err)
{
    int kind = -1, measured = 0;
    TW_TRY(tw_call_query_word(call, "kind", TW_KEYS("planned", "custom"), &kind, err));
    TW_TRY(tw_call_query_word(call, "measured", TW_KEYS("false", "true"), &measured, err));
    *out_filter = (tw_workload_filter){tw_call_query(call, "q"), kind == 1, kind == 0, measured};
    return tw_api_platform_filter(call, &out_filter->measured_on, err);
}

static tw_status list_workloads(tw_call *call, tw_error *err)
{
    tw_page page;
    tw_workload_filter filter;
    tw_workload_rows rows = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(read_filter(call, &filter, err));
    TW_TRY(tw_workloads_list(call->db, &call->arena, &filter, &page, &rows, err));
    tw_put_list(&call->out, "workloads");
    for (size_t i = 0; i < rows.count; i++) {
        tw_put_object(&call->out, NULL);
        TW_TRY(put_workload_fields(call, &rows.items[i], err));
        tw_end_object(&call->out);
    }
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static void *open_memo(void)
{
    return tw_memo_open(MEMO_BYTES);
}

static const tw_route routes[] = {
    {TW_GET, "/workloads", TW_VIEWER, TW_READER, 0, list_workloads, "limit cursor q kind measured platform"},
    {TW_POST, "/workloads", TW_TUNER, TW_WORKER, TW_MIB(32), create_workload},
    {TW_GET, "/workloads/{id}", TW_VIEWER, TW_READER, 0, get_workload},
    {0},
};

const tw_resource tw_workloads_resource = {.routes = routes, .open = open_memo, .close = tw_memo_close};
