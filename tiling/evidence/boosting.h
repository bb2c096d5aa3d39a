/* Gradient-boosted regression trees (Friedman, 2001), with a robust loss. The same samples give the same trees. */
#ifndef TW_EVIDENCE_BOOSTING_H
#define TW_EVIDENCE_BOOSTING_H

#include <stdint.h>

#include "tiling/core/arena.h"

#define TW_BOOSTING_FEATURES 8

typedef struct {
    float features[TW_BOOSTING_FEATURES];
    double value;
} tw_sample;

typedef struct {
    double base;
    const struct tw_tree *trees;
    size_t tree_count;
} tw_ensemble;

/* Needs at least one sample. The trees live in `arena`. False when memory runs out. */
bool tw_ensemble_fit(tw_arena *arena, const tw_sample *samples, size_t count, size_t tree_count,
                     tw_ensemble *out_ensemble);
double tw_ensemble_predict(const tw_ensemble *ensemble, const float features[TW_BOOSTING_FEATURES]);

#endif
