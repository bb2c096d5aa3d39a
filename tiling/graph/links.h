/* Resolves a graph's names and puts its nodes in dependency order. Private to this folder. */
#ifndef TW_GRAPH_LINKS_H
#define TW_GRAPH_LINKS_H

#include "tiling/graph/graph.h"

/* Tensors are numbered: the inputs, the constants, then each node's outputs. */
typedef struct {
    size_t tensor_count;
    tw_map by_name;
    size_t *first_output; /* By node. */
    size_t **inputs;      /* By node: its tensors, with TW_NONE for one left out. */
    size_t *outputs;      /* The graph's. */
    size_t *order;        /* Nodes, producers first; a graph that was already in order keeps it. */
} tw_links;

/* Refuses a name that is unknown or defined twice, and a cycle. */
tw_status tw_graph_link(tw_arena *arena, const tw_graph *graph, tw_links *out_links, tw_error *err);
/* Its own name, or one made from its operator and position. NULL when memory runs out. */
const char *tw_graph_node_name(tw_arena *arena, const tw_graph *graph, size_t node);
/* Passes `status` through; a failure gets the node's name and place. */
tw_status tw_at_node(tw_status status, const tw_graph *graph, size_t node, tw_error *err);

#endif
