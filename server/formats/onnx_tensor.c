#include <math.h>
#include <string.h>

#include "server/formats/onnx.h"
#include "server/formats/onnx_wire.h"

static double half_to_double(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 0x1f);
    double fraction = (double)(bits & 0x3ff);
    double size = exponent == 0x1f ? (fraction != 0 ? NAN : INFINITY)
                  : exponent       ? ldexp(fraction + 1024, exponent - 25)
                                   : ldexp(fraction, -24);
    return bits & 0x8000 ? -size : size;
}

static tw_scalar decode(uint64_t bits, tw_dtype dtype)
{
    switch (dtype) {
    case TW_FLOAT16:
        return (tw_scalar){.real = half_to_double(bits)};
    case TW_BFLOAT16:
        return (tw_scalar){.real = tw_wire_float(bits << 16)};
    case TW_FLOAT32:
        return (tw_scalar){.real = tw_wire_float(bits)};
    case TW_FLOAT64:
        return (tw_scalar){.integer = (int64_t)bits}; /* The union reads them as a double. */
    default:
        return tw_scalar_of_integer((int64_t)bits, dtype);
    }
}

static tw_status read_elements(tw_arena *arena, tw_wire wire, tw_declared *tensor, tw_error *err)
{
    tw_dtype dtype = tensor->tensor.dtype;
    const tw_dtype_info *info = &tw_dtypes[dtype];
    if (info->kind == TW_KIND_OTHER || info->bits < (info->kind == TW_KIND_FLOAT ? 16 : 8))
        return TW_OK;
    size_t count = (size_t)tw_shape_elements(&tensor->tensor.shape), width = (size_t)tw_dtype_bytes(dtype), taken = 0;
    int type = dtype == TW_FLOAT32 ? WIRE_FIXED32 : dtype == TW_FLOAT64 ? WIRE_FIXED64 : WIRE_VARINT;
    uint64_t number = dtype == TW_FLOAT32                        ? TENSOR_FLOATS
                      : dtype == TW_FLOAT64                      ? TENSOR_DOUBLES
                      : dtype == TW_INT64                        ? TENSOR_INT64S
                      : dtype == TW_UINT32 || dtype == TW_UINT64 ? TENSOR_UINT64S
                                                                 : TENSOR_INT32S;
    tw_wire raw = tw_wire_find(wire, TENSOR_RAW).bytes;
    bool is_raw = (size_t)(raw.end - raw.next) == count * width;
    if (!is_raw && tw_wire_count(wire, number, type) != count)
        return TW_OK;
    tw_scalar *elements = TW_NEW(arena, tw_scalar, count);
    if (!elements)
        return tw_fail_memory(err);
    for (; is_raw && taken < count; taken++) {
        uint64_t bits = 0;
        for (size_t i = 0; i < width; i++)
            bits |= (uint64_t)*raw.next++ << 8 * i;
        elements[taken] = decode(bits, dtype);
    }
    for (tw_wire_field field; taken < count && tw_wire_next(&wire, &field);) {
        for (uint64_t bits; field.number == number && tw_wire_number(&field.bytes, type, &bits);)
            elements[taken++] = decode(bits, dtype);
    }
    tensor->elements = elements;
    return TW_OK;
}

static tw_status read_type(tw_wire wire, tw_tensor *out_tensor, tw_error *err)
{
    tw_shape *shape = &out_tensor->shape;
    uint64_t type = tw_wire_find(wire, TENSOR_TYPE).value;
    if (!(out_tensor->dtype = tw_dtype_from_onnx((int64_t)type)))
        return tw_fail(err, TW_INVALID, "its element type, number %llu, is unknown", (unsigned long long)type);
    for (tw_wire_field field; tw_wire_next(&wire, &field);) {
        for (uint64_t extent; field.number == TENSOR_DIMS && tw_wire_number(&field.bytes, WIRE_VARINT, &extent);) {
            if (shape->rank == TW_MAX_RANK)
                return tw_fail(err, TW_INVALID, "its rank is over the limit of %d", TW_MAX_RANK);
            shape->dims[shape->rank++] = (int64_t)extent;
        }
    }
    return tw_shape_check(shape, err);
}

tw_status tw_onnx_tensor_read(tw_arena *arena, const void *data, size_t size, tw_declared *out_tensor, tw_error *err)
{
    bool is_damaged = false;
    tw_wire wire = {data, (const uint8_t *)data + size, &is_damaged}, name = tw_wire_find(wire, TENSOR_NAME).bytes;
    *out_tensor = (tw_declared){tw_arena_strndup(arena, (const char *)name.next, (size_t)(name.end - name.next)),
                                .has_shape = true};
    if (!out_tensor->name)
        return tw_fail_memory(err);
    tw_status status = read_type(wire, &out_tensor->tensor, err);
    if (status == TW_OK)
        status = read_elements(arena, wire, out_tensor, err);
    if (is_damaged)
        status = tw_fail(err, TW_MALFORMED, "not a valid ONNX tensor");
    if (status != TW_OK)
        tw_error_prefix(err, "the tensor \"%.200s\"", out_tensor->name);
    return status;
}
