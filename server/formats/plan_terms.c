#include "server/formats/plan_terms.h"

#include <stdlib.h>
#include <string.h>

#include "server/formats/config_json.h"
#include "server/formats/settings_json.h"

#define MAX_DIMS 1024

static int compare_dims(const void *a, const void *b)
{
    return strcmp(((const tw_dim_binding *)a)->symbol, ((const tw_dim_binding *)b)->symbol);
}

bool tw_sort_dims(tw_arena *arena, tw_bindings *bindings)
{
    tw_dim_binding *dims = tw_arena_copy(arena, bindings->dims, bindings->dim_count, sizeof *dims);
    if (!dims)
        return false;
    qsort(dims, bindings->dim_count, sizeof *dims, compare_dims);
    bindings->dims = dims;
    return true;
}

static tw_status read_dims(tw_arena *arena, const cJSON *json, bool may_be_lists, tw_bindings *bindings, tw_error *err)
{
    TW_TRY(tw_json_dictionary(arena, json, MAX_DIMS, &bindings->dim_count, err));
    tw_dim_binding *dim = TW_NEW(arena, tw_dim_binding, bindings->dim_count);
    if (!dim)
        return tw_fail_memory(err);
    bindings->dims = dim;
    for (const cJSON *extent = json->child; extent; extent = extent->next, dim++) {
        dim->symbol = extent->string;
        const cJSON *first = may_be_lists && cJSON_IsArray(extent) && extent->child ? extent->child : extent;
        TW_TRY(tw_at_key(tw_json_int(first, 0, TW_MAX_EXTENT, &dim->extent, err), extent->string, err));
    }
    return tw_sort_dims(arena, bindings) ? TW_OK : tw_fail_memory(err);
}

static tw_status read_terms(tw_arena *arena, const cJSON *object, bool may_have_lists, tw_plan_terms *out_terms,
                            tw_error *err)
{
    const cJSON *dims = tw_json_get(object, "dims");
    const char *dtype = NULL;
    tw_backend backend;
    TW_TRY(tw_backend_field(object, &backend, err));
    *out_terms = (tw_plan_terms){.has_backend = backend != TW_NO_BACKEND, .backend = backend};
    if (dims)
        TW_TRY(tw_at_key(read_dims(arena, dims, may_have_lists, &out_terms->bindings, err), "dims", err));
    TW_TRY(tw_settings_read(arena, object, &out_terms->bindings, err));
    TW_TRY(tw_json_field_string(object, "dtype", TW_OPTIONAL, SIZE_MAX, &dtype, err));
    return dtype ? tw_at_key(tw_dtype_parse(dtype, &out_terms->bindings.dtype, err), "dtype", err) : TW_OK;
}

tw_status tw_plan_terms_read(tw_arena *arena, const cJSON *object, tw_plan_terms *out_terms, tw_error *err)
{
    return read_terms(arena, object, false, out_terms, err);
}

tw_status tw_plan_terms_read_first(tw_arena *arena, const cJSON *object, tw_plan_terms *out_terms, tw_error *err)
{
    return read_terms(arena, object, true, out_terms, err);
}

void tw_put_dims(tw_bytes *out, const tw_bindings *bindings)
{
    tw_put_object(out, "dims");
    for (size_t i = 0; i < bindings->dim_count; i++)
        tw_put_int(out, bindings->dims[i].symbol, bindings->dims[i].extent);
    tw_end_object(out);
}

void tw_put_dtype(tw_bytes *out, const tw_bindings *bindings)
{
    tw_put_string(out, "dtype", bindings->dtype == TW_DTYPE_UNSET ? NULL : tw_dtype_name(bindings->dtype));
}
