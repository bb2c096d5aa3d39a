/*
 * The cost of a vector kernel. Describe each group, turn it into a stage, and rank by `tw_launch_us` plus
 * `tw_stage_us`; `tw_prediction_finish` makes the winner's prediction from the same stages.
 */
#ifndef TW_COST_VECTOR_H
#define TW_COST_VECTOR_H

#include "tiling/cost/instruction.h"
#include "tiling/cost/pipeline.h"

/* One loop over equal tiles. A short last tile counts as a fraction of one. */
typedef struct {
    double core_tiles;     /* On the busiest core. */
    double total_tiles;    /* On all cores. */
    const tw_copy *copies; /* Of one tile. */
    size_t copy_count;
    double vector_cycles; /* Of one tile: see tiling/cost/instruction.h. */
    double scalar_cycles; /* Of one tile, beyond the usual loop and queue work. */
    int64_t buffer_depth;
    double read_bytes, written_bytes; /* Distinct, for the whole group. */
    double reuse_bytes;               /* Distinct bytes that pass between two reads of the same data; 0 if few. */
} tw_vector_group;

tw_stage tw_vector_stage(const tw_target *target, const tw_vector_group *group);

/*
 * A lower bound on `tw_stage_us` for any tiling of a group on at most `cores` cores. Of the group it reads only the
 * distinct bytes. `least_vector_cycles` is for all tiles together, and `least_tiles` counts them.
 */
double tw_vector_floor_us(const tw_target *target, const tw_vector_group *group, int64_t cores,
                          double least_vector_cycles, double least_tiles);

#endif
