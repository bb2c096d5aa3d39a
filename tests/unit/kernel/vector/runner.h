/* Runs a whole kernel on the CPU under one config, whichever tiler serves it. */
#ifndef TW_TESTS_RUNNER_H
#define TW_TESTS_RUNNER_H

#include "tiling/kernel/tiler.h"

/* As `test_interpret`: sets the elements of the workload's outputs, and gives NULL or the first fault. */
const char *test_run_kernel(const tw_workload *workload, const tw_target *target, const tw_config *config,
                            tw_value *values);
/* The same for a workload that was cut from a larger graph, whose values are `whole`. */
const char *test_run_part(const tw_workload *part, const tw_target *target, const tw_config *config, tw_value *whole);
/* The values of such a workload, with its loads taken from `whole`. */
tw_value *test_loads_of(const tw_workload *part, const tw_value *whole);
/* A view costs no kernel: gives each the elements of its input, where those are known. */
void test_pass_views(const tw_bound_graph *graph, tw_value *values);
/* A short account of a config, for a failure's message. */
const char *test_config_text(const tw_config *config);

#endif
