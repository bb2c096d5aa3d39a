/* Other ways to compute a convolution that no tile of its own can. */
#ifndef TW_GRAPH_RESPELL_H
#define TW_GRAPH_RESPELL_H

#include "tiling/graph/node.h"

/* Whether the node is a Conv whose types a matmul may take. */
bool tw_can_respell(const tw_bound_graph *graph, const tw_node *node);
/*
 * A copy of the graph in which each Conv that `is_refused` marks (by node) is simpler. One that pads by a whole kernel
 * or more becomes a Pad and a Conv. Any other becomes a matmul with the windows of its input. The multiply-adds stay
 * the same. The result lives in `arena` and borrows from `graph`.
 */
tw_status tw_respell_convs(tw_arena *arena, const tw_bound_graph *graph, const bool *is_refused,
                           tw_bound_graph *out_graph, tw_error *err);

#endif
