/* The time of DynamicStitch, phase by phase. No measurement stands behind it. */
#ifndef TW_KERNEL_STITCH_COST_H
#define TW_KERNEL_STITCH_COST_H

#include "tiling/cost/prediction.h"
#include "tiling/kernel/stitch/rules.h"

#define TW_STITCH_PHASES 4

extern const char *const tw_stitch_phase_names[TW_STITCH_PHASES];

/* Index values are not known, so it assumes as few repeats among them as there can be. */
void tw_stitch_predict(const tw_target *target, const tw_stitch_tile *tile, tw_prediction *out_prediction);
/* Without the launch and the barriers between them. */
void tw_stitch_phase_times(const tw_target *target, const tw_stitch_tile *tile, double out_us[TW_STITCH_PHASES]);

#endif
