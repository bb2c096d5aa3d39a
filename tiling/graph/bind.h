/* Turns a graph as submitted into a bound graph: orders it, infers shapes and types, and folds constants. */
#ifndef TW_GRAPH_BIND_H
#define TW_GRAPH_BIND_H

#include "tiling/graph/graph.h"

/* The result lives in `arena` and borrows from `graph`. A failure names the node or symbol, and the cause. */
tw_status tw_graph_bind(tw_arena *arena, const tw_graph *graph, const tw_bindings *bindings, tw_bound_graph *out_bound,
                        tw_error *err);

/* Finds the faults that no binding can mend, without asking for one. */
tw_status tw_graph_check(const tw_graph *graph, tw_error *err);

#endif
