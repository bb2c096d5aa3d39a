/* Constraints on a space's parameters: Python expressions, as Kernel Tuner's restrictions are written. */
#ifndef TW_TUNER_CONSTRAINT_H
#define TW_TUNER_CONSTRAINT_H

#include "tiling/core/arena.h"
#include "tiling/core/error.h"
#include "tiling/tuner/parameter.h"

#define TW_MAX_CONSTRAINT_BYTES 8192
#define TW_MAX_CONSTRAINT_DEPTH 64

typedef struct {
    const char *text;
    const struct tw_expression *root;
    uint64_t parameters; /* Bit i: it mentions parameter i. */
    size_t cost;         /* Nodes of the expression. */
} tw_constraint;

/* Borrows `text` and `parameters`. A failure is TW_INVALID, and its message names the column. */
tw_status tw_constraint_parse(tw_arena *arena, const char *text, const tw_parameter *parameters, size_t parameter_count,
                              tw_constraint *out_constraint, tw_error *err);

/*
 * False only if no point with levels from `low` to `high` keeps the constraint. Exact when the two are one point.
 * A point at which Python would raise an error, as by dividing by zero, does not keep it.
 */
bool tw_constraint_may_hold(const tw_constraint *constraint, const tw_level *low, const tw_level *high);

#endif
