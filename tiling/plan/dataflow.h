/* Who writes and who reads each tensor of a bound graph, looking through views, which share their source's bytes. */
#ifndef TW_PLAN_DATAFLOW_H
#define TW_PLAN_DATAFLOW_H

#include "tiling/graph/node.h"

typedef struct {
    size_t storage;  /* The value whose bytes these are: itself, unless it is a view. */
    bool is_output;  /* Here and below, for a storage and all its views together. */
    size_t *readers; /* Nodes other than views, ascending; one that reads it twice is there twice. */
    size_t reader_count;
} tw_value_uses;

typedef struct {
    const tw_bound_graph *graph;
    tw_value_uses *values;
} tw_dataflow;

tw_status tw_dataflow_init(tw_dataflow *flow, tw_arena *arena, const tw_bound_graph *graph, tw_error *err);
bool tw_node_is_view(const tw_node *node);
/* The node, other than a view, that computes `value`. TW_NONE if there is none, or if `value` is TW_NONE. */
size_t tw_dataflow_writer(const tw_dataflow *flow, size_t value);
/* Whether nothing but `reader` needs what `node` computes. */
bool tw_dataflow_feeds_only(const tw_dataflow *flow, size_t node, size_t reader);
/* Whether an operand is fetched from device memory: it is present, and no constant of one element. */
bool tw_dataflow_is_load(const tw_dataflow *flow, size_t value);

#endif
