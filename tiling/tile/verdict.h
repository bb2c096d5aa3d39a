/* What checking a config found: the rules that it breaks, and warnings that leave it valid. */
#ifndef TW_TILE_VERDICT_H
#define TW_TILE_VERDICT_H

#include <stddef.h>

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
} tw_verdict;

/* Both do nothing if `verdict` is NULL. */
void tw_verdict_violate(tw_verdict *verdict, const char *rule, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void tw_verdict_warn(tw_verdict *verdict, const char *rule, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
