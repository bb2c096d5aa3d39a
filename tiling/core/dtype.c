#include "tiling/core/dtype.h"

#include <strings.h>

#include "tiling/core/suggest.h"

const tw_dtype_info tw_dtypes[TW_DTYPE_COUNT] = {
    [TW_DTYPE_UNSET] = {"unset", NULL, 8, TW_KIND_OTHER, 0},
    [TW_BOOL] = {"bool", NULL, 8, TW_KIND_BOOL, 9},
    [TW_INT8] = {"int8", NULL, 8, TW_KIND_SIGNED, 3},
    [TW_UINT8] = {"uint8", NULL, 8, TW_KIND_UNSIGNED, 2},
    [TW_INT16] = {"int16", NULL, 16, TW_KIND_SIGNED, 5},
    [TW_UINT16] = {"uint16", NULL, 16, TW_KIND_UNSIGNED, 4},
    [TW_INT32] = {"int32", NULL, 32, TW_KIND_SIGNED, 6},
    [TW_UINT32] = {"uint32", NULL, 32, TW_KIND_UNSIGNED, 12},
    [TW_INT64] = {"int64", NULL, 64, TW_KIND_SIGNED, 7},
    [TW_UINT64] = {"uint64", NULL, 64, TW_KIND_UNSIGNED, 13},
    [TW_FLOAT16] = {"float16", "fp16", 16, TW_KIND_FLOAT, 10},
    [TW_BFLOAT16] = {"bfloat16", "bf16", 16, TW_KIND_FLOAT, 16},
    [TW_FLOAT32] = {"float32", "fp32", 32, TW_KIND_FLOAT, 1},
    [TW_FLOAT64] = {"float64", "double", 64, TW_KIND_FLOAT, 11},
    [TW_COMPLEX64] = {"complex64", NULL, 64, TW_KIND_OTHER, 14},
    [TW_COMPLEX128] = {"complex128", NULL, 128, TW_KIND_OTHER, 15},
    [TW_FLOAT8_E4M3FN] = {"float8_e4m3fn", NULL, 8, TW_KIND_FLOAT, 17},
    [TW_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", NULL, 8, TW_KIND_FLOAT, 18},
    [TW_FLOAT8_E5M2] = {"float8_e5m2", NULL, 8, TW_KIND_FLOAT, 19},
    [TW_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", NULL, 8, TW_KIND_FLOAT, 20},
    [TW_FLOAT8_E8M0] = {"float8_e8m0", NULL, 8, TW_KIND_FLOAT, 24},
    [TW_FLOAT4_E2M1] = {"float4_e2m1", NULL, 4, TW_KIND_FLOAT, 23},
    [TW_INT4] = {"int4", NULL, 4, TW_KIND_SIGNED, 22},
    [TW_UINT4] = {"uint4", NULL, 4, TW_KIND_UNSIGNED, 21},
    [TW_INT2] = {"int2", NULL, 2, TW_KIND_SIGNED, 26},
    [TW_UINT2] = {"uint2", NULL, 2, TW_KIND_UNSIGNED, 25},
    [TW_STRING] = {"string", NULL, 64, TW_KIND_OTHER, 8},
};

tw_status tw_dtype_parse(const char *name, tw_dtype *out_dtype, tw_error *err)
{
    for (tw_dtype dtype = TW_BOOL; dtype < TW_DTYPE_COUNT; dtype++) {
        const tw_dtype_info *info = &tw_dtypes[dtype];
        if (strcasecmp(name, info->name) == 0 || (info->alias && strcasecmp(name, info->alias) == 0)) {
            *out_dtype = dtype;
            return TW_OK;
        }
    }
    tw_suggestion suggestion = {.wanted = name};
    for (tw_dtype dtype = TW_BOOL; dtype < TW_DTYPE_COUNT; dtype++)
        tw_suggestion_offer(&suggestion, tw_dtypes[dtype].name);
    return tw_fail(err, TW_INVALID, "unknown element type \"%.64s\"; did you mean \"%s\"?", name,
                   tw_suggestion_is_close(&suggestion) ? suggestion.nearest : "float16");
}

tw_dtype tw_dtype_from_onnx(int64_t number)
{
    for (tw_dtype dtype = TW_BOOL; dtype < TW_DTYPE_COUNT; dtype++) {
        if (tw_dtypes[dtype].onnx == number)
            return dtype;
    }
    return TW_DTYPE_UNSET;
}
