/*
 * What one ask has learnt: a Gaussian process on the merit of the observations. The space's prior and each history
 * enter it as one more feature, whose slope is believed to be positive until the observations say otherwise. That is
 * how advice is followed at first, and dropped when it misleads.
 */
#ifndef TW_TUNER_MODEL_H
#define TW_TUNER_MODEL_H

#include "tiling/tuner/features.h"
#include "tiling/tuner/merit.h"
#include "tiling/tuner/tuner.h"

struct tw_tuner {
    tw_point_pool pool;
    tw_features features;
    tw_blas blas;
    const tw_ranked *prior_order; /* NULL, or the table's rows, best predicted first. */
    const float *prior_merits;    /* By row. */
};

/* A sample of some observations, best first. */
typedef struct {
    const tw_level **points;
    float *merits;
    size_t count;
} tw_training_set;

typedef struct {
    const tw_tuner *tuner;
    tw_training_set own;
    tw_training_set histories[TW_MAX_HISTORIES];
    const tw_gp *history_gps[TW_MAX_HISTORIES];
    size_t history_count;
    size_t width; /* Of the inputs: the features, the histories, then any prior. */
} tw_model;

/* These return false or NULL when memory runs out. */
bool tw_model_gather(tw_model *model, tw_arena *arena, const tw_tuner *tuner, const tw_tuner_query *query);
/* Fills one row of `out_inputs` for each point. */
bool tw_model_encode(const tw_model *model, tw_arena *arena, const tw_level *const *points, tw_matrix out_inputs);
/* Needs an observation or a pending point. */
const tw_gp *tw_model_fit(const tw_model *model, tw_arena *arena, const tw_level *const *pending, size_t pending_count);

#endif
