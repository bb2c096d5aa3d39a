/* Built-in chips for tests. */
#ifndef TW_TESTS_TARGETS_H
#define TW_TESTS_TARGETS_H

#include "tiling/core/target.h"

/* A copy in the test's arena, free to change: `test_target("Ascend910B1")`. */
tw_target *test_target(const char *name);

#endif
