/* A graph's nodes as PyPTO calls: the one call that PyPTO has for an operator, or else a short composition. */
#ifndef TW_BACKEND_PYPTO_NODES_H
#define TW_BACKEND_PYPTO_NODES_H

#include "tiling/backend/pypto/chain.h"
#include "tiling/graph/node.h"

/*
 * A finished chain of the nodes from `first_node` to before `end_node`; fails as `tw_pypto_chain_finish` does. It loads
 * what they read from outside, and stores the graph's outputs and what later nodes read; origins are the graph's
 * values. Constants of one element become numbers, and a scalar tensor is a `[1]`.
 */
tw_status tw_pypto_chain_of_nodes(tw_pypto_chain *chain, tw_arena *arena, const tw_target *target,
                                  const tw_bound_graph *graph, size_t first_node, size_t end_node, tw_error *err);

#endif
