/* The one form of a matrix product in a workload. Private to this folder. */
#ifndef TW_GRAPH_MATMUL_FORM_H
#define TW_GRAPH_MATMUL_FORM_H

#include "tiling/graph/workload.h"

/* Whether the node is a product with no scale or zero point, and with no addend but a bias. */
bool tw_is_plain_matmul(const tw_bound_graph *graph, const tw_node *node);
/* Makes such a node a MatMul with these attributes. */
void tw_make_matmul(tw_node *node, bool transposes_a, bool transposes_b);
/* If the workload is one matrix product among views, replaces it with that product in its simplest shapes. */
tw_status tw_simplify_lone_product(tw_arena *arena, tw_workload *workload, tw_error *err);

#endif
