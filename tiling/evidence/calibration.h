/* Learns, from one platform's measured results, how to correct its predictions. */
#ifndef TW_EVIDENCE_CALIBRATION_H
#define TW_EVIDENCE_CALIBRATION_H

#include "tiling/evidence/accuracy.h"
#include "tiling/evidence/boosting.h"
#include "tiling/kernel/profile.h"

/* One measured config beside the built-in model's prediction for it. */
typedef struct {
    tw_profile profile;
    int64_t workload; /* Any number that tells workloads apart. Those of one workload stand together. */
    double model_us, measured_us;

    /* Set by the fit. */
    bool is_outlier;    /* So far from the others of its kind that it is taken for a mistake, and left out. */
    double held_out_us; /* Its corrected prediction, by a fit that did not see it; `model_us` if there was none. */
} tw_observation;

/* The calibration lives in `arena`. It is NULL if no kind's correction beats the built-in model on held-out results. */
tw_status tw_calibration_fit(tw_arena *arena, tw_observation *observations, size_t count,
                             const tw_calibration **out_calibration, tw_error *err);

/* Takes NULL for no calibration. */
bool tw_calibration_covers(const tw_calibration *calibration, tw_family_index family);

#endif
