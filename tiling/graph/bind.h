/* Turns a graph as submitted into a bound graph: orders it, infers shapes and types, and folds constants. */
#ifndef TW_GRAPH_BIND_H
#define TW_GRAPH_BIND_H

#include "tiling/graph/node.h"

typedef struct tw_graph tw_graph; /* tiling/graph/graph.h */

typedef struct {
    const char *symbol;
    int64_t extent;
} tw_dim_binding;

typedef struct {
    const tw_dim_binding *dims;
    size_t dim_count;
    tw_dtype dtype; /* The type that floating-point tensors run in; unset keeps their own. */
} tw_bindings;

/* The result lives in `arena` and borrows from `graph`. A failure names the node or symbol, and the cause. */
tw_status tw_graph_bind(tw_arena *arena, const tw_graph *graph, const tw_bindings *bindings, tw_bound_graph *out_bound,
                        tw_error *err);

/* Finds the faults that no binding can mend, without asking for one. */
tw_status tw_graph_check(const tw_graph *graph, tw_error *err);

#endif
