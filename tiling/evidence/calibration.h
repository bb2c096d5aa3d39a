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
    tw_backend backend; /* Results correct only their own backend's predictions. */

    /* Set by the fit, unless the caller has found the time impossible. */
    bool is_outlier;    /* So far from the others of its kind that it is taken for a mistake, and left out. */
    double held_out_us; /* Its corrected prediction, by a fit that did not see it; `model_us` if there was none. */
} tw_observation;

/* The calibration lives in `arena`. It is NULL if no kind's correction beats the built-in model on held-out results. */
tw_status tw_calibration_fit(tw_arena *arena, tw_observation *observations, size_t count,
                             const tw_calibration **out_calibration, tw_error *err);

/* Takes NULL for no calibration. */
bool tw_calibration_covers(const tw_calibration *calibration, tw_backend backend, tw_family_index family);

/* Its multiplications at the cubes' peak rate, below which no correction goes; 0 if it has none. */
double tw_workload_peak_us(const tw_workload *workload, const tw_target *target);

#endif
