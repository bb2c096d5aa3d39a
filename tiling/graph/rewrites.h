/* Shorthand for rewriting an operator into others. Private to this folder. */
#ifndef TW_GRAPH_REWRITES_H
#define TW_GRAPH_REWRITES_H

#include "tiling/graph/inference.h"

static inline size_t unary(tw_inference *in, tw_op op, size_t x)
{
    return tw_emit(in->binder, op, TW_VALUES(x), TW_NO_ATTRS);
}

static inline size_t binary(tw_inference *in, tw_op op, size_t a, size_t b)
{
    return tw_emit(in->binder, op, TW_VALUES(a, b), TW_NO_ATTRS);
}

static inline size_t number(tw_inference *in, double value)
{
    return tw_emit_number(in->binder, value, tw_operand(in, 0)->dtype);
}

static inline size_t integers(tw_inference *in, const int64_t *values, size_t count)
{
    return tw_emit(in->binder, TW_OP_CONSTANT, &(size_t){0}, 0, TW_ATTRS(TW_INTS_ATTR("value_ints", values, count)));
}

static inline size_t reshape(tw_inference *in, size_t x, const tw_shape *shape)
{
    return tw_emit(in->binder, TW_OP_RESHAPE, TW_VALUES(x),
                   TW_ATTRS(TW_INTS_ATTR("shape", shape->dims, shape->rank), TW_INT_ATTR("allowzero", 1)));
}

static inline size_t transpose(tw_inference *in, size_t x, const int64_t *perm, size_t rank)
{
    return tw_emit(in->binder, TW_OP_TRANSPOSE, TW_VALUES(x), TW_ATTRS(TW_INTS_ATTR("perm", perm, rank)));
}

/* All zeros once a step has failed. */
static inline tw_shape shape_of(const tw_inference *in, size_t value)
{
    return in->binder->status == TW_OK ? in->binder->values.items[value].tensor.shape : (tw_shape){0};
}

static inline size_t concat(tw_inference *in, size_t a, size_t b, int64_t axis)
{
    return tw_emit(in->binder, TW_OP_CONCAT, TW_VALUES(a, b), TW_ATTRS(TW_INT_ATTR("axis", axis)));
}

static inline size_t slice(tw_inference *in, size_t x, int64_t axis, int64_t start, int64_t end)
{
    return tw_emit(in->binder, TW_OP_SLICE, TW_VALUES(x),
                   TW_ATTRS(TW_INT_ATTR("starts", start), TW_INT_ATTR("ends", end), TW_INT_ATTR("axes", axis)));
}

static inline size_t slice_last(tw_inference *in, size_t x, int64_t start, int64_t end, int64_t step)
{
    return tw_emit(in->binder, TW_OP_SLICE, TW_VALUES(x),
                   TW_ATTRS(TW_INT_ATTR("starts", start), TW_INT_ATTR("ends", end), TW_INT_ATTR("axes", -1),
                            TW_INT_ATTR("steps", step)));
}

static inline size_t where(tw_inference *in, size_t condition, size_t a, size_t b)
{
    return tw_emit(in->binder, TW_OP_WHERE, TW_VALUES(condition, a, b), TW_NO_ATTRS);
}

/* The constant 0, `step`, 2 × `step` and so on, below `end`. */
static inline size_t count_up(tw_inference *in, int64_t end, int64_t step, tw_dtype dtype)
{
    size_t zero = tw_emit_number(in->binder, 0, dtype), limit = tw_emit_number(in->binder, (double)end, dtype);
    return tw_emit(in->binder, TW_OP_RANGE, TW_VALUES(zero, limit, tw_emit_number(in->binder, (double)step, dtype)),
                   TW_NO_ATTRS);
}

/* Any operator that has one result. */
static inline size_t named(tw_inference *in, const char *op, const size_t *inputs, size_t input_count,
                           const tw_attr *attrs, size_t attr_count)
{
    size_t result = TW_NONE;
    tw_emit_named(in->binder, op, inputs, input_count, attrs, attr_count, &result, 1);
    return result;
}

/* An input, or TW_NONE where it is left out. */
static inline size_t optional(const tw_inference *in, size_t index)
{
    return index < in->input_count ? in->inputs[index] : TW_NONE;
}

/* `x`, plus `addend` unless that is TW_NONE. */
static inline size_t plus(tw_inference *in, size_t x, size_t addend)
{
    return addend == TW_NONE ? x : binary(in, TW_OP_ADD, x, addend);
}

static inline double real_parameter(const tw_inference *in, const char *name)
{
    return tw_parameter_get(in, name)->floats[0];
}

/* Copies the parameters that the operator has, in order, for another that takes the same. Gives their number. */
static inline size_t forward(const tw_inference *in, const char *const *names, tw_attr *out_attrs)
{
    size_t count = 0;
    for (; *names; names++) {
        if (tw_parameter_get(in, *names))
            out_attrs[count++] = *tw_parameter_get(in, *names);
    }
    return count;
}

#endif
