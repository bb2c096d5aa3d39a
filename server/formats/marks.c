#include "server/formats/marks.h"

static const char *const names[TW_MARK_COUNT] = {
    [TW_MARK_INVALID] = "invalid",       [TW_MARK_IMPOSSIBLE] = "impossible",   [TW_MARK_IMPLAUSIBLE] = "implausible",
    [TW_MARK_UNRELIABLE] = "unreliable", [TW_MARK_UNCONFIRMED] = "unconfirmed", [TW_MARK_STALE] = "stale",
    [TW_MARK_SIMULATED] = "simulated",
};

void tw_put_marks(tw_bytes *out, const tw_marks *marks)
{
    tw_put_array(out, "marks");
    for (tw_mark mark = 0; mark < TW_MARK_COUNT; mark++) {
        if (marks->has[mark])
            tw_put_string(out, NULL, names[mark]);
    }
    tw_end_array(out);
}
