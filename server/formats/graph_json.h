/* Graphs and tensors as JSON. */
#ifndef TW_FORMATS_GRAPH_JSON_H
#define TW_FORMATS_GRAPH_JSON_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "tiling/graph/bind.h"

/* The graph lives in `arena` and borrows from `json`. */
tw_status tw_graph_read(tw_arena *arena, const cJSON *json, const tw_graph **out_graph, tw_error *err);
/* Canonical, and reads back as the same graph, also for one that came from ONNX. */
void tw_put_graph(tw_bytes *out, const char *key, const tw_graph *graph);
/* Writes "shape", "dtype" and any "format" into the open object. */
void tw_put_tensor_fields(tw_bytes *out, const tw_tensor *tensor);

#endif
