#include "tiling/config/verdict.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 3, 0))) static void add(tw_findings *findings, const char *rule, const char *format,
                                                      va_list args)
{
    if (findings->count == TW_MAX_FINDINGS)
        return;
    tw_finding *finding = &findings->items[findings->count++];
    finding->rule = rule;
    vsnprintf(finding->detail, sizeof finding->detail, format, args);
}

void tw_verdict_violate(tw_verdict *verdict, const char *rule, const char *format, ...)
{
    if (!verdict)
        return;
    va_list args;
    va_start(args, format);
    add(&verdict->violations, rule, format, args);
    va_end(args);
}

void tw_verdict_warn(tw_verdict *verdict, const char *rule, const char *format, ...)
{
    if (!verdict)
        return;
    va_list args;
    va_start(args, format);
    add(&verdict->warnings, rule, format, args);
    va_end(args);
}

tw_status tw_verdict_fail(const tw_verdict *verdict, tw_error *err)
{
    if (!verdict || verdict->violations.count == 0)
        return tw_fail(err, TW_INFEASIBLE, "the config breaks a rule");
    const tw_finding *first = &verdict->violations.items[0];
    return tw_fail(err, TW_INFEASIBLE, "%s: %s", first->rule, first->detail);
}

bool tw_rules_fit(tw_verdict *verdict, const tw_capacity_rule *rules, size_t rule_count,
                  const int64_t bytes[TW_BUFFER_COUNT], const tw_target *target)
{
    static const char *const labels[TW_BUFFER_COUNT] = {
        [TW_UB] = "UB",   [TW_L1] = "L1", [TW_L0A] = "L0A", [TW_L0B] = "L0B",
        [TW_L0C] = "L0C", [TW_BT] = "BT", [TW_FB] = "FB",   [TW_L2] = "L2",
    };
    bool valid = true;
    for (size_t i = 0; i < rule_count; i++) {
        tw_buffer buffer = rules[i].buffer;
        if (verdict)
            verdict->buffer_bytes[buffer] = bytes[buffer];
        valid &= TW_RULE(verdict, bytes[buffer] <= target->buffer_bytes[buffer], rules[i].rule,
                         "%s needs %" PRId64 " bytes of %s, which holds %" PRId64, rules[i].what, bytes[buffer],
                         labels[buffer], target->buffer_bytes[buffer]);
    }
    return valid;
}
