#include "platform/platform.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "platform/figures.h"
#include "tiling/cost/coefficients.h"

tw_status tw_platform_set_name(tw_platform *platform, const char *name, tw_error *err)
{
    size_t length = strlen(name);
    if (length == 0 || length > TW_MAX_PLATFORM_NAME)
        return tw_fail(err, TW_INVALID, "a platform's name has 1 to %d bytes", TW_MAX_PLATFORM_NAME);
    for (const char *c = name; *c; c++) {
        if (*c < ' ' || *c > '~' || strchr("/\\,", *c))
            return tw_fail(err, TW_INVALID, "a platform's name is printable ASCII, with no slash or comma");
    }
    if (name[0] == ' ' || name[0] == '.' || name[length - 1] == ' ')
        return tw_fail(err, TW_INVALID, "a platform's name may not start with a dot or a space, or end with a space");
    memcpy(platform->name, name, length + 1);
    return TW_OK;
}

tw_status tw_platform_check_plannable(const tw_platform *platform, tw_error *err)
{
    const tw_target *target = &platform->target;
    if (platform->is_external)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%s is an external platform: it holds results, and has no figures to plan with", platform->name);
    if (!target->generation && target->arch == 0)
        return tw_fail(
            err, TW_UNSUPPORTED,
            "%s has no NpuArch, so its generation is unknown; derive a platform from it that overrides \"arch\"",
            platform->name);
    if (!target->generation)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%s has NpuArch %" PRId64
                       ", a generation that cannot be scheduled; those that can are V1 (2201) and V2 (3510, 5102)",
                       platform->name, target->arch);
    for (tw_figure figure = 0; figure < TW_FIGURE_COUNT; figure++) {
        if (tw_figure_is_needed(figure) && tw_figure_get(target, figure) == 0)
            return tw_fail(err, TW_UNSUPPORTED, "%s cannot be planned for: its %s is 0 or missing", platform->name,
                           tw_figure_name(figure));
    }
    return TW_OK;
}

void tw_platform_set_links(const char *soc, tw_target *target)
{
    bool is_a3 = strncasecmp(soc, "Ascend910_93", strlen("Ascend910_93")) == 0;

    /* For every other chip they are assumptions. */
    target->link_gb_per_s = is_a3 ? TW_MEASURED_LINK_GB_PER_S : 28;
    target->link_latency_us = is_a3 ? TW_MEASURED_LINK_LATENCY_US : 5;
    target->switch_gb_per_s = is_a3 ? TW_MEASURED_SWITCH_GB_PER_S : 0;
}

double tw_platform_bandwidth(const tw_target *target, double rate)
{
    return round(rate * (double)target->cube_cores * target->clock_mhz) / 1000;
}
