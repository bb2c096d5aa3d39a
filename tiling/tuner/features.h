/* Describes a point to the model by numbers that tend to explain a kernel's time. Only values count, never names. */
#ifndef TW_TUNER_FEATURES_H
#define TW_TUNER_FEATURES_H

#include "tiling/tuner/gaussian_process.h"
#include "tiling/tuner/pool.h"

/* Immutable. There are none for a space of one point. */
typedef struct {
    TW_LIST(struct tw_feature) columns;
    TW_LIST(tw_belief) beliefs;
    const float *log_sizes[TW_MAX_PARAMETERS]; /* By level, for a parameter whose values are positive integers. */
} tw_features;

/* False when memory runs out. */
bool tw_features_build(tw_arena *arena, const tw_point_pool *pool, tw_features *out_features);
/* One number a feature. Over the pool, each has mean 0 and spans 1. */
void tw_features_encode(const tw_features *features, const tw_level *levels, float *out_row);
/* How good a point looks before anything has been measured. */
float tw_features_promise(const tw_features *features, const tw_level *levels);

#endif
