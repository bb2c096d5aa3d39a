#include "tiling/core/suggest.h"

#include <ctype.h>
#include <string.h>

enum { COMPARED_BYTES = 64 };

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, COMPARED_BYTES), b_length = strnlen(b, COMPARED_BYTES);
    size_t row[COMPARED_BYTES + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replace = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            size_t skip = 1 + (row[j] < diagonal ? row[j] : diagonal);
            row[j + 1] = replace < skip ? replace : skip;
        }
    }
    return row[b_length];
}

void tw_suggestion_offer(tw_suggestion *suggestion, const char *name)
{
    size_t distance = edit_distance(suggestion->wanted, name);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

bool tw_suggestion_is_close(const tw_suggestion *suggestion)
{
    return suggestion->nearest && 2 * suggestion->distance <= strnlen(suggestion->wanted, COMPARED_BYTES);
}
