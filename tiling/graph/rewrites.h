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

#endif
