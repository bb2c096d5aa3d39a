#include "server/formats/id.h"

#include <errno.h>
#include <stdlib.h>

bool tw_parse_int(const char *text, int64_t min, int64_t max, int64_t *out_value)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < min || value > max)
        return false;
    *out_value = value;
    return true;
}

tw_status tw_parse_id(const char *text, const char *noun, int64_t *out_id, tw_error *err)
{
    if (tw_parse_int(text, 1, INT64_MAX, out_id))
        return TW_OK;
    return tw_fail(err, TW_NOT_FOUND, "no %s has the id \"%.64s\"", noun, text);
}
