/*
 * Gaussian process regression, as in Rasmussen and Williams, "Gaussian Processes for Machine Learning". The
 * covariance is a Matérn-3/2 term, which finds interactions, plus a linear term, which extrapolates trends. Each
 * feature has its own weight in both, learnt from the data. Outputs should have a variance near 1.
 */
#ifndef TW_TUNER_GAUSSIAN_PROCESS_H
#define TW_TUNER_GAUSSIAN_PROCESS_H

#include "tiling/tuner/blas.h"

/* What is believed of one column of the inputs before any data. */
typedef struct {
    float relevance;      /* Its typical weight in the squared distance between two points. */
    float slope;          /* Of the expected output. */
    float slope_variance; /* How far off that slope may be. */
} tw_belief;

typedef struct {
    const tw_blas *blas;
    const tw_belief *beliefs;
    tw_matrix inputs;     /* At least one row. */
    const float *outputs; /* Of the first rows. The other rows are pending, and treated as by `tw_gp_assume`. */
    size_t output_count;
    size_t learn_count; /* The weights are learnt from this many of the first rows; with 0, they stay typical. */
} tw_gp_data;

typedef struct tw_gp tw_gp;

/* Borrows the data. Returns NULL when memory runs out. */
const tw_gp *tw_gp_fit(tw_arena *arena, const tw_gp_data *data);

/* The expected output at each row of `inputs`. False when memory runs out. */
bool tw_gp_expect(const tw_gp *gp, tw_matrix inputs, float *out_means);

/* What a process believes of a growing list of points. */
typedef struct tw_gp_forecast tw_gp_forecast;

/*
 * The points will be the rows of `inputs`, which the caller may fill as it goes. Has room for `max_assumed` calls of
 * `tw_gp_assume`. Returns NULL when memory runs out.
 */
tw_gp_forecast *tw_gp_forecast_start(tw_arena *arena, const tw_gp *gp, tw_matrix inputs, size_t max_assumed);
/* Extends the forecast to the first `count` points. Not after `tw_gp_assume`. */
void tw_gp_predict(tw_gp_forecast *forecast, size_t count);
/* Updates the forecast as if a point had been measured and had slightly disappointed, which turns picks elsewhere. */
void tw_gp_assume(tw_gp_forecast *forecast, size_t point);
float tw_gp_mean(const tw_gp_forecast *forecast, size_t point);
float tw_gp_deviation(const tw_gp_forecast *forecast, size_t point);

#endif
