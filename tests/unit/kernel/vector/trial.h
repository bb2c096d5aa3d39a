/* One graph with random inputs and its plain results, for schedules to be held against. */
#ifndef TW_TESTS_TRIAL_H
#define TW_TESTS_TRIAL_H

#include "tiling/core/random.h"
#include "tiling/kernel/tiler.h"

typedef struct {
    const char *text;
    const tw_target *target;
    tw_workload workload;
    const tw_value *inputs, *expected;
} test_trial;

/* A chip with few cores and a tiny UB: small tensors then need many tiles, and rows outgrow UB. */
tw_target *test_tiny_target(const char *name, int64_t ub_bytes, int64_t cube_cores);
test_trial test_trial_of(const char *graph, const tw_target *target, tw_random *random);
/* A copy of `inputs` with every node evaluated. */
const tw_value *test_evaluated(const tw_bound_graph *graph, const tw_value *inputs);
tw_value *test_trial_inputs(const test_trial *trial);

/* Each of these fails the test, with all that is needed to repeat it, at the first fault or wrong element. */
void test_assert_no_fault(const char *fault, const tw_target *target, const char *how, const char *graph);
void test_prove_config(const test_trial *trial, const tw_config *config);
/* Every option of a search and of a survey. Gives the cases and templates that they use, each in single quotes. */
const char *test_prove_options(const test_trial *trial, size_t limit);

#endif
