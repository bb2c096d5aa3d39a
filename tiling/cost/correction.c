#include "tiling/cost/correction.h"

#include <math.h>

void tw_correction_apply(const tw_correction *correction, tw_prediction *prediction)
{
    if (correction->trust == 0)
        return;
    double built_in_spread = prediction->high_us / prediction->time_us;
    double spread = built_in_spread + correction->trust * (correction->spread - built_in_spread);
    /* A kernel that skips work, as a causal attention does, has a lower floor than its operator suggests. */
    double least_us = fmin(correction->least_us, prediction->roofline_us);

    prediction->basis = TW_BASIS_CALIBRATED;
    prediction->time_us = fmax(prediction->time_us * correction->factor, least_us);
    prediction->low_us = fmax(prediction->time_us / spread, least_us);
    prediction->high_us = prediction->time_us * spread;
    prediction->launch_us *= correction->factor;
    for (int pipe = 0; pipe < TW_PIPE_COUNT; pipe++)
        prediction->pipe_us[pipe] *= correction->factor;
}
