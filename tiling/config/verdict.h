/* What checking a config found: the rules that it breaks, and warnings that leave it valid. */
#ifndef TW_CONFIG_VERDICT_H
#define TW_CONFIG_VERDICT_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

#include "tiling/core/error.h"
#include "tiling/core/target.h"

#define TW_MAX_FINDINGS 24

typedef struct {
    const char *rule; /* A static rule id, such as "cube.l0a-capacity". */
    char detail[232]; /* With the figures: bytes needed, bytes there. */
} tw_finding;

typedef struct {
    size_t count;
    tw_finding items[TW_MAX_FINDINGS];
} tw_findings;

/* Zeroed, it is empty. A check given NULL in its place answers only yes or no, and formats nothing. */
typedef struct {
    tw_findings violations;
    tw_findings warnings;
    int64_t buffer_bytes[TW_BUFFER_COUNT]; /* What the capacity rules counted, if the check got as far as those. */
} tw_verdict;

/* Both do nothing if `verdict` is NULL. */
void tw_verdict_violate(tw_verdict *verdict, const char *rule, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void tw_verdict_warn(tw_verdict *verdict, const char *rule, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Gives `holds`, and records a violation if it is false. The figures are worked out only if they will be printed. */
#define TW_RULE(verdict, holds, ...) ((holds) || ((verdict) && (tw_verdict_violate((verdict), __VA_ARGS__), false)))

/* The rule that `value`, which users know as `name`, is a multiple of `step` (> 0). */
static inline bool tw_rule_multiple(tw_verdict *verdict, const char *rule, const char *name, int64_t value,
                                    int64_t step)
{
    return TW_RULE(verdict, value % step == 0, rule, "%s is %" PRId64 ", and must be a multiple of %" PRId64, name,
                   value, step);
}

static inline bool tw_rule_positive(tw_verdict *verdict, const char *rule, const char *name, int64_t value)
{
    return TW_RULE(verdict, value > 0, rule, "%s is %" PRId64 ", and must be positive", name, value);
}

typedef struct {
    const char *rule;
    tw_buffer buffer;
    const char *what; /* What lies in the buffer, as the subject of "needs". */
} tw_capacity_rule;

/* The rules that `bytes` fit the target's buffers. */
bool tw_rules_fit(tw_verdict *verdict, const tw_capacity_rule *rules, size_t rule_count,
                  const int64_t bytes[TW_BUFFER_COUNT], const tw_target *target);

/* TW_INFEASIBLE, with the first violation's rule and figures as the message. `verdict` may be NULL. */
tw_status tw_verdict_fail(const tw_verdict *verdict, tw_error *err);

#endif
