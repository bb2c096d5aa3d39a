/* Which scatters may write into their input. Private to this folder. */
#ifndef TW_GRAPH_IN_PLACE_H
#define TW_GRAPH_IN_PLACE_H

#include "tiling/graph/node.h"

/*
 * A scatter updates its first input where that lies. This sets `in_place` to 0 on those whose input must survive,
 * being a constant, an output, or read by another node. `nodes` are the graph's own.
 */
tw_status tw_settle_in_place(tw_arena *arena, tw_arena *scratch, const tw_bound_graph *graph, tw_node *nodes,
                             tw_error *err);

#endif
