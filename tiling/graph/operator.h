/* The workload of one operator, for callers that have no graph. */
#ifndef TW_GRAPH_OPERATOR_H
#define TW_GRAPH_OPERATOR_H

#include "tiling/graph/graph.h"
#include "tiling/graph/workload.h"

/* Tensors need no names. An input with `elements` is a constant, and one with no type is left out. */
typedef struct {
    const char *op;
    const tw_declared *inputs;
    size_t input_count;
    const tw_declared *outputs; /* Only to set a type, or a shape that depends on data. */
    size_t output_count;
    const tw_attr *attrs;
    size_t attr_count;
} tw_operator;

/* TW_INVALID, with the nearest name, unless the table has the operator. */
tw_status tw_op_check_name(tw_arena *arena, const char *name, tw_error *err);
/* An operator that the table lacks must declare its outputs in full. The result borrows from `source`'s arrays. */
tw_status tw_workload_of_operator(tw_arena *arena, const tw_operator *source, tw_workload *out_workload, tw_error *err);
/* The same for a whole graph without symbolic dimensions, all of which must be plannable. */
tw_status tw_workload_of_source(tw_arena *arena, const tw_graph *graph, tw_workload *out_workload, tw_error *err);

#endif
