/* A workload as the few numbers that a calibration learns from. */
#ifndef TW_KERNEL_PROFILE_H
#define TW_KERNEL_PROFILE_H

#include "tiling/kernel/family.h"

typedef struct {
    tw_family_index family; /* Results correct only workloads of their own family. */
    float features[TW_PROFILE_FEATURES];
} tw_profile;

tw_profile tw_profile_of(const tw_workload *workload);
/* About the number of doublings and other differences between two workloads of one family. */
float tw_profile_distance(const float *a_features, const float *b_features);

/* For a family's `profile`. */
float tw_doublings(double size);
/* The features of a kernel whose time goes with the bytes that it moves. */
void tw_profile_by_bytes(const tw_workload *workload, float out_features[TW_PROFILE_FEATURES]);

#endif
