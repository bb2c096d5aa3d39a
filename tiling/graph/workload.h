/* What one kernel computes, in canonical form: no names, no scopes and no platform. */
#ifndef TW_GRAPH_WORKLOAD_H
#define TW_GRAPH_WORKLOAD_H

#include "tiling/graph/node.h"
#include "tiling/tile/cube.h"

typedef struct {
    tw_bound_graph graph; /* Values with no producer are its loads, or constants of one element; outputs its stores. */
    size_t lead;          /* The node that picks the tiler: the matmul, conv, reduction and so on, else the last. */
    const void *key;      /* Equal bytes mean equal workloads. For tables in memory; the stored id is made elsewhere. */
    size_t key_size;
} tw_workload;

/* A part of a bound graph. */
typedef struct {
    const size_t *nodes; /* Ascending. */
    size_t node_count;
    const size_t *outputs; /* The values of those nodes that something outside them needs. */
    size_t output_count;
} tw_subgraph;

/* Takes time in proportion to the part, not the graph. The result lives in `arena` and borrows from `graph`. */
tw_status tw_workload_extract(tw_arena *arena, const tw_bound_graph *graph, const tw_subgraph *part,
                              tw_workload *out_workload, tw_error *err);
/* The whole graph as one workload. */
tw_status tw_workload_of_graph(tw_arena *arena, const tw_bound_graph *graph, tw_workload *out_workload, tw_error *err);

static inline const tw_node *tw_workload_lead(const tw_workload *workload)
{
    return &workload->graph.nodes[workload->lead];
}

/* The product that the lead node computes. False if it is not of TW_CLASS_MATMUL. */
bool tw_workload_matmul(const tw_workload *workload, tw_matmul *out_matmul);
/* A short title for people, such as "MatMul+Relu 96×1536×3072 float16". NULL when memory runs out. */
const char *tw_workload_title(tw_arena *arena, const tw_workload *workload);

#endif
