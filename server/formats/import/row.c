#include "server/formats/import/row.h"

#include <string.h>

#include "server/formats/json_write.h"
#include "tiling/core/arithmetic.h"
#include "tiling/graph/operator.h"

tw_status tw_import_refuse(tw_import *import, const char *needs, tw_status status)
{
    import->needs = needs;
    import->is_refused = true;
    return status;
}

tw_status tw_import_need(tw_import *import, const char *what, tw_error *err)
{
    static const char *const hints[][2] = {
        {"platform", "which chip it was measured on; give the platform"},
        {"workload", "what was measured; give the workload (an id, a definition, or a name for a custom one), or a"
                     " matmul's m, k, n and dtype"},
        {"order", "what its numbers mean; give their order, such as \"mL0,mL1,kL0,kL1,nL0,nL1\", or \"vec\""},
    };
    size_t hint = 0;
    while (hint + 1 < TW_COUNT(hints) && strcmp(hints[hint][0], what) != 0)
        hint++;
    return tw_import_refuse(import, what,
                            tw_fail(err, TW_INVALID, "this %s file does not say %s", import->format, hints[hint][1]));
}

tw_status tw_import_need_subject(tw_import *import, bool with_workload, tw_error *err)
{
    if (import->platform && (import->has_workload || !with_workload))
        return TW_OK;
    return tw_import_need(import, import->platform ? "workload" : "platform", err);
}

tw_status tw_import_note(tw_import *import, const char *text, tw_error *err)
{
    for (size_t i = 0; text && i < import->notes.count; i++) {
        if (strcmp(import->notes.items[i], text) == 0)
            return TW_OK;
    }
    const char **note = text ? TW_PUSH(import->arena, &import->notes) : NULL;
    return note && (*note = tw_arena_strdup(import->arena, text)) ? TW_OK : tw_fail_memory(err);
}

tw_status tw_row_account(tw_import *import, size_t line, tw_status status, tw_error *err)
{
    tw_arena_deinit(&import->row_arena);
    if (++import->rows > TW_MAX_IMPORT_ROWS)
        return tw_fail(err, TW_TOO_LARGE, "a file holds at most %d rows; split it", TW_MAX_IMPORT_ROWS);
    if (status == TW_OK || status >= TW_BUSY || import->is_refused)
        return status;
    if (import->skipped_count++ >= TW_MAX_LISTED_SKIPS)
        return TW_OK;
    tw_skipped_row *skipped = TW_PUSH(import->arena, &import->skipped);
    const char *why = tw_arena_printf(import->arena, err->path[0] ? "%s: %s" : "%s%s",
                                      err->path + (err->path[0] == '/'), err->message);
    if (!skipped || !why)
        return tw_fail_memory(err);
    *skipped = (tw_skipped_row){line, why};
    return TW_OK;
}

tw_status tw_row_set_time(tw_import *import, tw_row *row, double time_us, tw_error *err)
{
    if (time_us == 0)
        return tw_fail(err, TW_INVALID, "a duration of zero means that it was not measured");
    row->result.sample_count = 1;
    row->result.samples_us = tw_arena_copy(&import->row_arena, &time_us, 1, sizeof time_us);
    return row->result.samples_us ? TW_OK : tw_fail_memory(err);
}

tw_status tw_row_set_metrics(tw_import *import, tw_row *row, const cJSON *metrics, tw_error *err)
{
    if (metrics->child && !(row->result.metrics = tw_json_text(&import->row_arena, metrics)))
        return tw_fail_memory(err);
    return TW_OK;
}

tw_status tw_row_add_parameter(tw_import *import, cJSON *config, const char *name, const cJSON *value, tw_error *err)
{
    bool fits_a_space = cJSON_IsArray(value) || cJSON_IsNull(value);
    if (import->is_planned || (fits_a_space ? import->has_space : !cJSON_IsObject(value)))
        return tw_json_add(&import->row_arena, config, name, value, err);
    const char *text = tw_json_text(&import->row_arena, value);
    return text ? tw_json_add(&import->row_arena, config, name, TW_JSON_STRING(text), err) : tw_fail_memory(err);
}

tw_status tw_row_add_parameters(tw_import *import, cJSON *config, const cJSON *values, tw_error *err)
{
    for (const cJSON *value = values->child; value; value = value->next)
        TW_TRY(tw_row_add_parameter(import, config, value->string, value, err));
    return TW_OK;
}

tw_status tw_gemm_workload(tw_arena *arena, const tw_gemm *gemm, tw_workload *out_workload, tw_error *err)
{
    const int64_t sizes[3][2] = {{gemm->m, gemm->k}, {gemm->k, gemm->n}, {gemm->m, gemm->n}};
    tw_declared *tensors = TW_NEW(arena, tw_declared, 3);
    tw_attr *attrs = TW_NEW(arena, tw_attr, 2);
    static const int64_t flags[] = {0, 1};
    if (!tensors || !attrs)
        return tw_fail_memory(err);
    for (size_t i = 0; i < 3; i++) {
        bool flip = gemm->is_transposed[i];
        tensors[i].tensor = (tw_tensor){{2, {sizes[i][flip], sizes[i][!flip]}}, gemm->dtypes[i], gemm->formats[i]};
        tensors[i].has_shape = true;
        TW_TRY(tw_shape_check(&tensors[i].tensor.shape, err));
        if (i < 2)
            attrs[i] = (tw_attr){i == 0 ? "transA" : "transB", TW_ATTR_INT, 1, .ints = &flags[flip]};
    }
    const tw_operator matmul = {"MatMul", tensors, 2, tensors + 2, gemm->dtypes[2] != TW_DTYPE_UNSET, attrs, 2};
    return tw_workload_of_operator(arena, &matmul, out_workload, err);
}
