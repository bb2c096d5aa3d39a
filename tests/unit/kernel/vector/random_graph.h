/* Seeded random graphs of every class of operator that the vector cores run. */
#ifndef TW_TESTS_RANDOM_GRAPH_H
#define TW_TESTS_RANDOM_GRAPH_H

#include <stdbool.h>

#include "tiling/core/random.h"

/* JSON for `test_bound_graph`, of about `operators` nodes. Its tensors are small, often odd and at times empty. */
const char *test_random_graph(tw_random *random, int operators, bool with_matmuls);
/* How many rounds a random test runs: `usual`, times $TILEWRIGHT_TEST_ROUNDS if that is set. */
int test_rounds(int usual);

#endif
