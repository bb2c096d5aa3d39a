/*
 * Runs a kernel's schedule on the CPU as tiling/kernel/vector/kernel.h describes it: core by core, tile by tile,
 * through UB. Arithmetic is in doubles, as in plain evaluation, so only the order of sums tells the two apart.
 */
#ifndef TW_TESTS_INTERPRETER_H
#define TW_TESTS_INTERPRETER_H

#include "tiling/core/target.h"
#include "tiling/kernel/vector/kernel.h"

/*
 * Reads the `elements` of the graph's loads and sets those of its outputs. Gives NULL, or the first fault: a limit
 * passed, an access out of bounds, a read of bytes that are stale or overwritten, a race between cores, or an output
 * element that is not written exactly once.
 */
const char *test_interpret(const tw_kernel_schedule *schedule, const tw_target *target, const tw_bound_graph *graph,
                           tw_value *values);
/* NULL, or the first element at which the graph's outputs differ. */
const char *test_difference(const tw_bound_graph *graph, const tw_value *got, const tw_value *expected);

#endif
