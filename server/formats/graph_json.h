/* Graphs and tensors as JSON. */
#ifndef TW_FORMATS_GRAPH_JSON_H
#define TW_FORMATS_GRAPH_JSON_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "tiling/graph/graph.h"

/* The graph lives in `arena` and borrows from `json`. */
tw_status tw_graph_read(tw_arena *arena, const cJSON *json, const tw_graph **out_graph, tw_error *err);
/* Canonical, and reads back as the same graph, also for one that came from ONNX. */
void tw_put_graph(tw_bytes *out, const char *key, const tw_graph *graph);
/* Writes "shape", "dtype" and any "format" into the open object. */
void tw_put_tensor_fields(tw_bytes *out, const tw_tensor *tensor);

/* What a tensor's object must hold, and may. */
typedef enum {
    TW_TENSOR_INPUT,    /* Name, shape and type. */
    TW_TENSOR_CONSTANT, /* The same with no symbols, and any values. */
    TW_TENSOR_OUTPUT,   /* A name, alone or with a shape or a type. */
    TW_TENSOR_OPERAND,  /* As a constant, with no need of a name. */
    TW_TENSOR_RESULT,   /* A shape without symbols, a type, or both. */
} tw_tensor_role;

/* Parts that a graph shares with the operator form. An absent field is an empty list. */
tw_status tw_tensors_read(tw_arena *arena, const cJSON *object, const char *key, tw_tensor_role role,
                          tw_declarations *out_tensors, tw_error *err);
tw_status tw_attrs_read(tw_arena *arena, const cJSON *object, const tw_attr **out_attrs, size_t *out_count,
                        tw_error *err);
void tw_put_declared(tw_bytes *out, const tw_declared *tensor);
/* Writes "attrs" into the open object, unless there are none. */
void tw_put_attrs(tw_bytes *out, const tw_attr *attrs, size_t count);

#endif
