/* Finds the known name nearest to a misspelt one, for "did you mean" messages. */
#ifndef TW_CORE_SUGGEST_H
#define TW_CORE_SUGGEST_H

#include <stdbool.h>
#include <stddef.h>

/* Start from `{.wanted = name}`, then offer each known name. */
typedef struct {
    const char *wanted;
    const char *nearest; /* Borrowed; NULL before the first offer. */
    size_t distance;     /* Edits between the two, ignoring letter case. */
} tw_suggestion;

void tw_suggestion_offer(tw_suggestion *suggestion, const char *name);
/* Whether the nearest name is near enough to be what was meant. */
bool tw_suggestion_is_close(const tw_suggestion *suggestion);

#endif
