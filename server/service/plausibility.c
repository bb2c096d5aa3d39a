#include "server/service/plausibility.h"

#include <math.h>
#include <stdlib.h>

#include "tiling/core/order.h"
#include "tiling/evidence/calibration.h"
#include "tiling/kernel/tiling.h"

/* As if every tensor, the intermediate ones too, crossed HBM. */
static void measure_sizes(tw_yardstick *yardstick)
{
    const tw_tiling_context *context = &yardstick->subject->context;
    const tw_bound_graph *graph = &context->workload->graph;
    double bytes = 0;
    for (size_t i = 0; i < graph->value_count; i++)
        bytes += (double)tw_tensor_bytes(&graph->values[i].tensor);
    yardstick->cube_peak_us = tw_workload_peak_us(context->workload, context->target);
    double roofline_us = fmax(bytes / (context->target->hbm_gb_per_s * 1e3), yardstick->cube_peak_us);
    yardstick->clear_us = tw_judge_floor_us(roofline_us, yardstick->cube_peak_us);
}

/* Only a tiler knows which of the bytes a kernel must touch. No calibration bears on it, so results cannot move it. */
static void search(tw_yardstick *yardstick)
{
    tw_tiling_context context = yardstick->subject->context;
    context.backend = TW_BACKEND_ASCENDC;
    context.calibration = NULL;
    tw_arena scratch = {0};
    tw_options found;
    tw_error ignored;
    tw_prediction best = {0};
    if (tw_tiling_search(&context, &scratch, 1, &found, &ignored) == TW_OK)
        best = found.items[0].prediction;
    tw_arena_deinit(&scratch);
    yardstick->has_searched = true;
    yardstick->best_us = best.time_us;
    yardstick->floor_us = fmin(yardstick->clear_us, tw_judge_floor_us(best.roofline_us, yardstick->cube_peak_us));
}

tw_plausibility tw_yardstick_judge(tw_yardstick *yardstick, double time_us, double predicted_us)
{
    if (yardstick->subject->unpredictable || time_us == 0)
        return TW_PLAUSIBLE;
    if (yardstick->clear_us == 0)
        measure_sizes(yardstick);
    double clear_us = yardstick->clear_us;
    if (tw_judge_time(time_us, clear_us, predicted_us > 0 ? predicted_us : clear_us) == TW_PLAUSIBLE)
        return TW_PLAUSIBLE;
    if (!yardstick->has_searched)
        search(yardstick);
    return tw_judge_time(time_us, yardstick->floor_us, predicted_us > 0 ? predicted_us : yardstick->best_us);
}

tw_status tw_judged_time(tw_arena *arena, const tw_result *result, double *out_time_us, tw_error *err)
{
    size_t count = result->sample_count;
    *out_time_us = count ? result->samples_us[0] : 0;
    if (count <= 1)
        return TW_OK;
    double *sorted = tw_arena_copy(arena, result->samples_us, count, sizeof *sorted);
    if (!sorted)
        return tw_fail_memory(err);
    qsort(sorted, count, sizeof *sorted, tw_compare_doubles);
    *out_time_us = sorted[(count - 1) / 2];
    return TW_OK;
}

const char *tw_yardstick_explain(const tw_yardstick *yardstick, tw_arena *arena, tw_plausibility plausibility,
                                 double time_us)
{
    const tw_subject *subject = yardstick->subject;
    if (plausibility == TW_IMPOSSIBLE)
        return tw_arena_printf(arena,
                               "%s cannot run %s in %.6g µs: it needs %.3g µs at the very least. The time is stored "
                               "and counts for nothing; is it in milliseconds?",
                               subject->platform.name, subject->workload.row.title, time_us, yardstick->floor_us);
    return tw_arena_printf(
        arena,
        "%.6g µs is over %g times what %s should take on %s, so it corrects no prediction and yields to "
        "any other time of its config; if it is in nanoseconds, retract it",
        time_us, TW_IMPLAUSIBLE_FACTOR, subject->workload.row.title, subject->platform.name);
}
