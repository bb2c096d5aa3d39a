/*
 * How a platform's measured results change its predictions. A correction is one factor for a whole workload, so it
 * never reorders configs, and a search that is exact without it is exact with it.
 */
#ifndef TW_COST_CORRECTION_H
#define TW_COST_CORRECTION_H

#include "tiling/cost/prediction.h"

typedef struct {
    double trust; /* From 1 among measured workloads down to 0, for no correction, far from them all. */
    double factor, spread;
    double least_us; /* No result makes a cube faster than its peak. */
} tw_correction;

void tw_correction_apply(const tw_correction *correction, tw_prediction *prediction);

#endif
