/* Element types. */
#ifndef TW_CORE_DTYPE_H
#define TW_CORE_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

#include "tiling/core/error.h"

typedef enum {
    TW_DTYPE_UNSET,
    TW_BOOL,
    TW_INT8,
    TW_UINT8,
    TW_INT16,
    TW_UINT16,
    TW_INT32,
    TW_UINT32,
    TW_INT64,
    TW_UINT64,
    TW_FLOAT16,
    TW_BFLOAT16,
    TW_FLOAT32,
    TW_FLOAT64,
    TW_COMPLEX64,
    TW_COMPLEX128,
    TW_FLOAT8_E4M3FN,
    TW_FLOAT8_E4M3FNUZ,
    TW_FLOAT8_E5M2,
    TW_FLOAT8_E5M2FNUZ,
    TW_FLOAT8_E8M0,
    TW_HIFLOAT8,
    TW_FLOAT4_E2M1,
    TW_INT4,
    TW_UINT4,
    TW_INT2,
    TW_UINT2,
    TW_STRING,
    TW_DTYPE_COUNT,
} tw_dtype;

typedef enum { TW_KIND_OTHER, TW_KIND_BOOL, TW_KIND_SIGNED, TW_KIND_UNSIGNED, TW_KIND_FLOAT } tw_dtype_kind;

typedef struct {
    const char *name;
    int bits;
    tw_dtype_kind kind;
    int onnx; /* Its number in ONNX's TensorProto.DataType, or CANN's for a type that ONNX lacks. */
} tw_dtype_info;

extern const tw_dtype_info tw_dtypes[TW_DTYPE_COUNT];

static inline const char *tw_dtype_name(tw_dtype dtype)
{
    return tw_dtypes[dtype].name;
}

/* Bytes of one element; 1 for types narrower than a byte. */
static inline int64_t tw_dtype_bytes(tw_dtype dtype)
{
    return (tw_dtypes[dtype].bits + 7) / 8;
}

static inline bool tw_dtype_is_float(tw_dtype dtype)
{
    return tw_dtypes[dtype].kind == TW_KIND_FLOAT;
}

/* Ignores letter case. An unknown name is TW_INVALID, with the nearest one suggested. */
tw_status tw_dtype_parse(const char *name, tw_dtype *out_dtype, tw_error *err);
/* TW_DTYPE_UNSET for a number that we do not know. */
tw_dtype tw_dtype_from_onnx(int64_t number);

#endif
