/* Plain evaluation of a bound graph on the CPU, in doubles: what a schedule's results are compared with. */
#ifndef TW_TESTS_EVALUATE_H
#define TW_TESTS_EVALUATE_H

#include "tiling/core/random.h"
#include "tiling/graph/fold.h"

/* A copy of the graph's values, for the caller to give `elements` to those that have no producer. */
tw_value *test_values(const tw_bound_graph *graph);
/* The same with every load filled: floats in [-1, 1), and integers 0 or 1, so that they serve as indices. */
tw_value *test_random_values(const tw_bound_graph *graph, tw_random *random);
/* Sets the elements of one node's outputs, or of every node's. Collectives have no meaning on one CPU. */
void test_evaluate_node(const tw_node *node, tw_value *values);
void test_evaluate(const tw_bound_graph *graph, tw_value *values);

#endif
