/* Computes operators on the CPU, one element at a time: for the shape arithmetic of exported models. */
#ifndef TW_GRAPH_FOLD_H
#define TW_GRAPH_FOLD_H

#include "tiling/graph/graph.h"

typedef enum { TW_ROUND_FLOATS, TW_KEEP_DOUBLES } tw_rounding;

/* Elementwise operators, reductions, and those that only move elements. */
bool tw_can_fold(tw_op op);
/* Sets the `elements` of the node's outputs from those of its inputs. An index out of range is TW_INVALID. */
tw_status tw_fold(tw_arena *arena, tw_value *values, const tw_node *node, tw_rounding rounding, tw_error *err);

/* One result of an elementwise operator of one or two floating-point operands. A predicate gives 0 or 1. */
double tw_element_real(tw_op op, const tw_node *node, double a, double b);
/* The same for integers, which wrap. False if the operator has no integer form. Division by zero gives 0. */
bool tw_element_integer(tw_op op, const tw_node *node, int64_t a, int64_t b, int64_t *out_result);
/* The elementwise operator by which a reduction takes in one more element. */
tw_op tw_reduction_step(tw_op reduction);

/* A position in a tensor. */
typedef struct {
    int64_t at[TW_MAX_RANK];
} tw_position;

tw_position tw_position_of(const tw_shape *shape, int64_t offset);
int64_t tw_offset_of(const tw_shape *shape, const tw_position *position);
/* The offset in `shape` that a position among `rank` axes reads when `shape` is broadcast. */
int64_t tw_broadcast_offset(const tw_shape *shape, const tw_position *position, size_t rank);

static inline double tw_value_real(const tw_value *value, int64_t offset)
{
    return tw_dtype_is_float(value->tensor.dtype) ? value->elements[offset].real
                                                  : (double)value->elements[offset].integer;
}

#endif
