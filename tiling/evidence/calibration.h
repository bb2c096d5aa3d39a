/*
 * Corrects one platform's predictions by its measured results. A correction is one factor for a whole workload, so
 * it never reorders configs, and a search that is exact without it is exact with it.
 */
#ifndef TW_EVIDENCE_CALIBRATION_H
#define TW_EVIDENCE_CALIBRATION_H

#include "tiling/cost/prediction.h"
#include "tiling/evidence/accuracy.h"
#include "tiling/evidence/boosting.h"
#include "tiling/graph/workload.h"

/* Results correct only workloads of their own kind. */
typedef enum {
    TW_KERNEL_MATMUL,
    TW_KERNEL_CONV,
    TW_KERNEL_COLLECTIVE,
    TW_KERNEL_VECTOR,
    TW_KERNEL_KIND_COUNT
} tw_kernel_kind;

extern const char *const tw_kernel_kind_names[TW_KERNEL_KIND_COUNT];

/* What a calibration knows of a workload. */
typedef struct {
    tw_kernel_kind kind;
    float features[TW_BOOSTING_FEATURES];
} tw_profile;

tw_profile tw_profile_of(const tw_workload *workload);
tw_profile tw_profile_of_matmul(const tw_matmul *matmul, size_t node_count);
/* About the number of doublings and other differences between two workloads of one kind. */
float tw_profile_distance(const float *a_features, const float *b_features);

/* One measured config beside the built-in model's prediction for it. */
typedef struct {
    tw_profile profile;
    int64_t workload; /* Any number that tells workloads apart. Those of one workload stand together. */
    double model_us, measured_us;

    /* Set by the fit. */
    bool is_outlier;    /* So far from the others of its kind that it is taken for a mistake, and left out. */
    double held_out_us; /* Its corrected prediction, by a fit that did not see it; `model_us` if there was none. */
} tw_observation;

/* Immutable, so any thread may use it. */
typedef struct tw_calibration tw_calibration;

/* The calibration lives in `arena`. It is NULL if no kind's correction beats the built-in model on held-out results. */
tw_status tw_calibration_fit(tw_arena *arena, tw_observation *observations, size_t count,
                             const tw_calibration **out_calibration, tw_error *err);

/* These three take NULL for no calibration. */
bool tw_calibration_covers(const tw_calibration *calibration, tw_kernel_kind kind);
/* 0 for none. It differs whenever predictions may. */
uint64_t tw_calibration_version(const tw_calibration *calibration);

typedef struct {
    double trust; /* From 1 among measured workloads down to 0, for no correction, far from them all. */
    double factor, spread;
    double least_us; /* No result makes a cube faster than its peak. */
} tw_correction;

tw_correction tw_calibration_correction(const tw_calibration *calibration, const tw_workload *workload,
                                        const tw_target *target);
void tw_correction_apply(const tw_correction *correction, tw_prediction *prediction);

#endif
