/* Turns times into what the model fits: a merit that is higher for faster, with mean 0 and variance 1. */
#ifndef TW_TUNER_MERIT_H
#define TW_TUNER_MERIT_H

#include "tiling/core/arena.h"

typedef struct {
    size_t index; /* The caller's name for it. Breaks ties. */
    double time;  /* INFINITY for a failure. */
    float merit;
} tw_ranked;

/* Sorts fastest first, and fills in the merits. Equal times get equal merits. */
void tw_rank(tw_ranked *items, size_t count);

/*
 * Cuts a sorted list to at most `limit` items: the better half of those are its first, and the rest are spread evenly
 * over the others. Returns how many are left.
 */
size_t tw_ranked_thin(tw_ranked *items, size_t count, size_t limit);

#endif
