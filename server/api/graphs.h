/* Graphs, for the resources that refer to one. Store `row` on the writer with `tw_graphs_add`. */
#ifndef TW_API_GRAPHS_H
#define TW_API_GRAPHS_H

#include "server/api/call.h"
#include "server/store/graphs.h"
#include "tiling/graph/graph.h"

typedef struct {
    const tw_graph *graph;
    tw_graph_row row;
} tw_graph_ref;

/* From an id or a graph. Stores nothing. */
tw_status tw_api_graph_resolve(tw_call *call, const cJSON *json, tw_graph_ref *out_ref, tw_error *err);
/* The row that would store `graph`. */
tw_status tw_api_graph_describe(tw_arena *arena, const tw_graph *graph, tw_graph_ref *out_ref, tw_error *err);

#endif
