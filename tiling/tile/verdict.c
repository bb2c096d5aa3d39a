#include "tiling/tile/verdict.h"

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
