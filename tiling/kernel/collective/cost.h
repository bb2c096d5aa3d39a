/* The cost of a collective on one rank's vector cores and links. docs/tiles.md describes the model. */
#ifndef TW_KERNEL_COLLECTIVE_COST_H
#define TW_KERNEL_COLLECTIVE_COST_H

#include "tiling/cost/prediction.h"
#include "tiling/kernel/collective/rules.h"

/*
 * For a valid tile, and a target with a link bandwidth. A tile that does not cover the tensor is costed as if its
 * pieces went on until it did. With the counts of pieces fixed, a larger piece is slower unless it aligns the rows.
 */
tw_prediction tw_collective_predict(const tw_collective *collective, const tw_target *target, const tw_dist_tile *tile);

#endif
