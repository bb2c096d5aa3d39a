/* Searches over ConvTiles. Each needs a convolution whose least tile is valid. */
#ifndef TW_KERNEL_CONV_SEARCH_H
#define TW_KERNEL_CONV_SEARCH_H

#include "tiling/core/arena.h"
#include "tiling/cost/option.h"
#include "tiling/kernel/conv/cost.h"

/* A convolution on a chip, under one backend's cost. */
typedef struct tw_conv_model tw_conv_model;
struct tw_conv_model {
    const tw_conv *conv;
    const tw_target *target;
    /* As `tw_conv_bound_us` and `tw_conv_predict`. */
    double (*bound_us)(const tw_conv_model *model, const tw_conv_block *block, const tw_conv_tile *low,
                       const tw_conv_tile *high);
    tw_prediction (*predict)(const tw_conv_model *model, const tw_conv_tile *tile);
    const void *state;
    bool has_one_l0_block; /* An L1 block of several L0 blocks gains nothing, so none is tried. */
};

tw_conv_model tw_conv_ascendc_model(const tw_conv *conv, const tw_target *target);

/*
 * The best tile of each of the `limit` best L1 output blocks, so the first is the best of all valid tiles. The lesser
 * tiles of one block are left out: most differ from its best by a few channels, and not in time.
 */
tw_status tw_conv_search(const tw_conv_model *model, tw_arena *arena, size_t limit, tw_options *out_options,
                         tw_error *err);
/* The best tiles, and a seeded sample of all valid ones. */
tw_status tw_conv_survey(const tw_conv_model *model, tw_arena *arena, size_t limit, tw_options *out_options,
                         tw_error *err);
/* `tile`, whose L1 group is valid, with the best L0 group for it. */
tw_conv_tile tw_conv_complete(const tw_conv *conv, const tw_target *target, const tw_conv_tile *tile);

#endif
