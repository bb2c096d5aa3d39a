#include "server/service/workloads.h"

#include <string.h>

#include "platform/catalogue.h"
#include "server/formats/digest.h"
#include "server/formats/space_json.h"
#include "server/formats/workload_json.h"
#include "server/service/calibration.h"
#include "server/service/memo.h"
#include "tiling/kernel/tiling.h"
#include "tiling/kernel/title.h"

enum { MAX_NAME_BYTES = 512 };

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
static tw_status identify(tw_service *service, tw_bytes *text, tw_known_workload *workload, tw_error *err)
{
    tw_digest digest = tw_digest_of(text->data, text->size);
    workload->definition = tw_bytes_finish(text, &service->arena);
    workload->row.id = tw_arena_strdup(&service->arena, digest.text);
    if (!workload->definition || !workload->row.id || !workload->row.title)
        return tw_fail_memory(err);
    tw_workload_row stored;
    TW_TRY(tw_workloads_find(service->db, &service->arena, digest.text, &stored, err));
    if (stored.number) {
        workload->row = stored;
        return TW_OK;
    }
    workload->kinship = workload->planned
                            ? tw_workload_kin(&service->arena, workload->planned)
                            : tw_arena_printf(&service->arena, TW_CUSTOM_KINSHIP "%s", workload->row.title);
    return workload->kinship ? TW_OK : tw_fail_memory(err);
}

tw_status tw_service_workload_of_kernel(tw_service *service, const tw_workload *planned,
                                        tw_known_workload *out_workload, tw_error *err)
{
    *out_workload = (tw_known_workload){.row.title = tw_workload_title(&service->arena, planned), .planned = planned};
    tw_bytes text = {0};
    tw_put_workload(&text, NULL, planned);
    return identify(service, &text, out_workload, err);
}

tw_status tw_service_workload_custom(tw_service *service, const char *name, const tw_space *space, const cJSON *details,
                                     tw_known_workload *out_workload, tw_error *err)
{
    *out_workload = (tw_known_workload){.row = {.title = name, .is_custom = true}, .space = space};
    tw_bytes text = {0};
    tw_put_object(&text, NULL);
    tw_put_string(&text, "name", name);
    if (space)
        tw_put_space(&text, "space", space);
    if (details)
        tw_put_tree(&text, "details", details);
    tw_end_object(&text);
    return identify(service, &text, out_workload, err);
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

tw_status tw_service_workload(tw_service *service, const cJSON *json, tw_known_workload *out_workload, tw_error *err)
{
    if (cJSON_IsString(json))
        return tw_service_workload_by_id(service, json->valuestring, out_workload, err);
    *out_workload = (tw_known_workload){0};
    TW_TRY(read_definition(&service->arena, json, out_workload, err));
    if (out_workload->planned) {
        TW_TRY(tw_service_workload_of_kernel(service, out_workload->planned, out_workload, err));
        return out_workload->row.number ? TW_OK : check_one_kernel(out_workload->planned, err);
    }
    return tw_service_workload_custom(service, out_workload->row.title, out_workload->space,
                                      tw_json_get(json, "details"), out_workload, err);
}

static tw_status load_definition(tw_service *service, void *context, tw_arena *arena, const void **out_value,
                                 tw_error *err)
{
    const tw_workload_row *row = context;
    tw_known_workload *loaded = TW_NEW(arena, tw_known_workload, 1);
    if (!loaded)
        return tw_fail_memory(err);
    *out_value = loaded;
    TW_TRY(tw_workloads_definition(service->db, arena, row->number, &loaded->definition, err));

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

tw_status tw_service_workload_row(tw_service *service, const char *id, tw_workload_row *out_row, tw_error *err)
{
    TW_TRY(tw_workloads_find(service->db, &service->arena, id, out_row, err));
    if (out_row->number)
        return TW_OK;
    tw_workload_rows rows = {0};
    if (strlen(id) >= TW_SHORTEST_WORKLOAD_ID && !id[strspn(id, "0123456789abcdef")])
        TW_TRY(tw_workloads_by_id_start(service->db, &service->arena, id, 2, &rows, err));
    if (rows.count == 0)
        return tw_fail(err, TW_NOT_FOUND, "no workload has the id \"%.64s\"", id);
    *out_row = rows.items[0];
    return rows.count == 1 ? TW_OK
                           : tw_fail(err, TW_INVALID, "several workloads' ids start with %s; give more of it", id);
}

tw_status tw_service_workload_by_id(tw_service *service, const char *id, tw_known_workload *out_workload, tw_error *err)
{
    tw_workload_row row;
    TW_TRY(tw_service_workload_row(service, id, &row, err));
    const void *loaded;
    TW_TRY(tw_memo_get(service->shared->workloads, service, row.id, load_definition, &row, &loaded, err));
    *out_workload = *(const tw_known_workload *)loaded;
    out_workload->row = row;
    return TW_OK;
}

tw_status tw_service_workload_store(tw_service *service, tw_known_workload *workload, tw_error *err)
{
    return workload->row.number
               ? TW_OK
               : tw_workloads_add(service->db, &workload->row, workload->definition, workload->kinship, NULL, err);
}

tw_status tw_stored_workload_read(tw_db *db, tw_arena *arena, int64_t number, tw_workload *out_workload, tw_error *err)
{
    const char *definition;
    const cJSON *json;
    TW_TRY(tw_workloads_definition(db, arena, number, &definition, err));
    TW_TRY(tw_json_parse(arena, definition, strlen(definition), &json, err));
    return tw_workload_read(arena, json, out_workload, err);
}

tw_status tw_service_tiling_context(tw_service *service, const tw_known_workload *workload, const tw_platform *platform,
                                    tw_tiling_context *out_context, tw_error *err)
{
    if (!workload->planned)
        return tw_fail(err, TW_UNSUPPORTED, "a custom workload has results but no predictions");
    TW_TRY(tw_platform_check_plannable(platform, err));
    *out_context = (tw_tiling_context){.workload = workload->planned, .target = &platform->target};
    return tw_service_calibration(service, platform, &out_context->calibration, err);
}
