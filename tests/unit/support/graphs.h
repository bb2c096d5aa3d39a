/* Graphs and workloads from JSON in which ' stands for ". They live in `test_arena`; a refusal fails the test. */
#ifndef TW_TESTS_GRAPHS_H
#define TW_TESTS_GRAPHS_H

#include "tiling/graph/graph.h"
#include "tiling/graph/workload.h"

const tw_graph *test_graph(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A graph without symbolic dimensions. */
const tw_bound_graph *test_bound_graph(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* An operator, or a whole graph. */
const tw_workload *test_workload(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
