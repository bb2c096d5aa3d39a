/* Result files of every format, each read with a custom workload named, with a planned one, and with none. */
#include "server/formats/import/import.h"

#include <string.h>

#include "server/formats/result_json.h"
#include "server/formats/workload_json.h"
#include "tests/fuzz/support/fuzz.h"

static const char matmul_text[] = "{\"op\":\"MatMul\",\"inputs\":[{\"shape\":[256,512],\"dtype\":\"float16\"},"
                                  "{\"shape\":[512,128],\"dtype\":\"float16\"}]}";

static tw_status read_workload(tw_arena *arena, const char *text, tw_workload *out_workload, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    return tw_json_get(json, "op") ? tw_workload_read(arena, json, out_workload, err) : TW_OK;
}

static tw_status define(tw_import *import, const char *definition, const char **out_id, tw_error *err)
{
    tw_workload unused;
    *out_id = "defined";
    return read_workload(import->arena, definition, &unused, err);
}

static tw_status take(tw_import *import, const cJSON *result, int64_t created_ms, tw_error *err)
{
    assert(created_ms >= 0);
    return tw_result_read_outcome(import->arena, result, &(tw_result){0}, err);
}

static tw_status read_as(tw_import import, const char *workload, const tw_workload *planned, tw_error *err)
{
    import.workload = workload;
    import.planned = planned;
    import.order = planned ? "mL0,mL1,kL0,kL1,_,nL0,nL1,splitK" : NULL;
    TW_TRY(tw_import_read(&import, err));
    assert(import.format && import.skipped_count <= import.rows);
    return TW_OK;
}

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    const tw_import import = {
        .arena = arena, .text = text, .size = size, .platform = "Ascend910B1", .define = define, .take = take};
    tw_workload matmul;
    fuzz_require(read_workload(arena, matmul_text, &matmul, err), err);
    read_as(import, "custom", NULL, err);
    read_as(import, "planned", &matmul, err);
    return read_as(import, NULL, NULL, err);
}
