/* What one kernel computes, in canonical form: no names, no scopes and no platform. */
#ifndef TW_GRAPH_WORKLOAD_H
#define TW_GRAPH_WORKLOAD_H

#include "tiling/graph/matmul.h"
#include "tiling/graph/node.h"

typedef struct {
    tw_bound_graph graph; /* Values with no producer are its loads, or constants of one element; outputs its stores. */
    size_t lead;          /* The node that picks the tiler: the matmul, conv, reduction and so on, else the last. */
    const void *key;      /* Equal bytes mean equal workloads. For tables in memory; the stored id is made elsewhere. */
    size_t key_size;
    const size_t *origins; /* For each value, the value of the source graph that has the same bytes. */
} tw_workload;

/* A part of a bound graph. */
typedef struct {
    const size_t *nodes; /* Ascending. */
    size_t node_count;
    const size_t *outputs; /* The values of those nodes that something outside them needs. */
    size_t output_count;
} tw_subgraph;

/*
 * Takes time in proportion to the part, not the graph. The result lives in `arena` and borrows from `graph`.
 *
 * Nodes, values and outputs are renumbered by structure. A plain Gemm or MatMulInteger becomes a MatMul. A MatMul
 * absorbs a Transpose of an operand's last two axes, and a sole following Add of one number a column. If only views
 * are left beside it, they go too, and its batch axes are merged: into M where B has none.
 */
tw_status tw_workload_extract(tw_arena *arena, const tw_bound_graph *graph, const tw_subgraph *part,
                              tw_workload *out_workload, tw_error *err);
/* The whole graph as one workload. */
tw_status tw_workload_of_graph(tw_arena *arena, const tw_bound_graph *graph, tw_workload *out_workload, tw_error *err);

/* Whether a matmul that reads the node's output can take it as a transposed operand instead. */
bool tw_node_swaps_last_axes(const tw_node *node);
/* Whether `add`, which reads the output of `matmul`, can become its bias. */
bool tw_node_adds_bias(const tw_bound_graph *graph, const tw_node *matmul, const tw_node *add);

static inline const tw_node *tw_workload_lead(const tw_workload *workload)
{
    return &workload->graph.nodes[workload->lead];
}

/* The product of a node's first two inputs, as if any third were a bias. */
tw_matmul tw_describe_product(const tw_bound_graph *graph, const tw_node *node);
/* The product that the lead node computes. False if it is not of TW_CLASS_MATMUL. */
bool tw_workload_matmul(const tw_workload *workload, tw_matmul *out_matmul);

#endif
