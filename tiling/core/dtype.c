#include "tiling/core/dtype.h"

#include <strings.h>

#include "tiling/core/suggest.h"

const tw_dtype_info tw_dtypes[TW_DTYPE_COUNT] = {
    [TW_DTYPE_UNSET] = {"unset", 8, TW_KIND_OTHER, 0},
    [TW_BOOL] = {"bool", 8, TW_KIND_BOOL, 9},
    [TW_INT8] = {"int8", 8, TW_KIND_SIGNED, 3},
    [TW_UINT8] = {"uint8", 8, TW_KIND_UNSIGNED, 2},
    [TW_INT16] = {"int16", 16, TW_KIND_SIGNED, 5},
    [TW_UINT16] = {"uint16", 16, TW_KIND_UNSIGNED, 4},
    [TW_INT32] = {"int32", 32, TW_KIND_SIGNED, 6},
    [TW_UINT32] = {"uint32", 32, TW_KIND_UNSIGNED, 12},
    [TW_INT64] = {"int64", 64, TW_KIND_SIGNED, 7},
    [TW_UINT64] = {"uint64", 64, TW_KIND_UNSIGNED, 13},
    [TW_FLOAT16] = {"float16", 16, TW_KIND_FLOAT, 10},
    [TW_BFLOAT16] = {"bfloat16", 16, TW_KIND_FLOAT, 16},
    [TW_FLOAT32] = {"float32", 32, TW_KIND_FLOAT, 1},
    [TW_FLOAT64] = {"float64", 64, TW_KIND_FLOAT, 11},
    [TW_COMPLEX64] = {"complex64", 64, TW_KIND_OTHER, 14},
    [TW_COMPLEX128] = {"complex128", 128, TW_KIND_OTHER, 15},
    [TW_FLOAT8_E4M3FN] = {"float8_e4m3fn", 8, TW_KIND_FLOAT, 17},
    [TW_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 8, TW_KIND_FLOAT, 18},
    [TW_FLOAT8_E5M2] = {"float8_e5m2", 8, TW_KIND_FLOAT, 19},
    [TW_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 8, TW_KIND_FLOAT, 20},
    [TW_FLOAT8_E8M0] = {"float8_e8m0", 8, TW_KIND_FLOAT, 24},
    [TW_HIFLOAT8] = {"hifloat8", 8, TW_KIND_FLOAT, 34},
    [TW_FLOAT4_E2M1] = {"float4_e2m1", 4, TW_KIND_FLOAT, 23},
    [TW_INT4] = {"int4", 4, TW_KIND_SIGNED, 22},
    [TW_UINT4] = {"uint4", 4, TW_KIND_UNSIGNED, 21},
    [TW_INT2] = {"int2", 2, TW_KIND_SIGNED, 26},
    [TW_UINT2] = {"uint2", 2, TW_KIND_UNSIGNED, 25},
    [TW_STRING] = {"string", 64, TW_KIND_OTHER, 8},
};

/* What C, PyTorch and ONNX call them. */
static const struct {
    const char *name;
    tw_dtype dtype;
} aliases[] = {{"fp16", TW_FLOAT16}, {"half", TW_FLOAT16},  {"bf16", TW_BFLOAT16},
               {"fp32", TW_FLOAT32}, {"float", TW_FLOAT32}, {"double", TW_FLOAT64}};

tw_status tw_dtype_parse(const char *name, tw_dtype *out_dtype, tw_error *err)
{
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        if (strcasecmp(name, aliases[i].name) == 0)
            name = tw_dtypes[aliases[i].dtype].name;
    }
    for (tw_dtype dtype = TW_BOOL; dtype < TW_DTYPE_COUNT; dtype++) {
        if (strcasecmp(name, tw_dtypes[dtype].name) == 0) {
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
