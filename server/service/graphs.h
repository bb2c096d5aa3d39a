/* Graphs, from their ids or their definitions. Store `row` on the writer with `tw_graphs_add`. */
#ifndef TW_SERVICE_GRAPHS_H
#define TW_SERVICE_GRAPHS_H

#include "server/formats/json_read.h"
#include "server/service/service.h"
#include "server/store/graphs.h"
#include "tiling/graph/graph.h"

typedef struct {
    const tw_graph *graph;
    tw_graph_row row;
} tw_graph_ref;

/* From an id or a graph. Stores nothing. */
tw_status tw_service_graph(tw_service *service, const cJSON *json, tw_graph_ref *out_ref, tw_error *err);
/* A fingerprint serves as an id. */
tw_status tw_service_graph_by_id(tw_service *service, const char *id, tw_graph_ref *out_ref, tw_error *err);
tw_status tw_service_graph_by_number(tw_service *service, int64_t number, tw_graph_ref *out_ref, tw_error *err);
/* By its length, which no id has. */
bool tw_is_graph_fingerprint(const char *text);
/* The row that would store `graph`. */
tw_status tw_graph_describe(tw_arena *arena, const tw_graph *graph, tw_graph_ref *out_ref, tw_error *err);
/* An ONNX model is not bound by JSON's limits, and what is stored must read back. */
tw_status tw_graph_check_readable(const tw_graph_row *row, tw_error *err);

#endif
