#include "server/cli/duration.h"

#include <stdio.h>

tw_time_text tw_time_text_of(double time_us)
{
    tw_time_text time;
    if (time_us < 1e3)
        snprintf(time.text, sizeof time.text, "%.4g us", time_us);
    else if (time_us < 1e6)
        snprintf(time.text, sizeof time.text, "%.4g ms", time_us / 1e3);
    else
        snprintf(time.text, sizeof time.text, "%.4g s", time_us / 1e6);
    return time;
}
