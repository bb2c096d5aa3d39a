/* A planned workload's options as a search space: tile numbers and schedule choices are its parameters. */
#ifndef TW_TUNER_OPTION_SPACE_H
#define TW_TUNER_OPTION_SPACE_H

#include "tiling/core/arena.h"
#include "tiling/cost/option.h"
#include "tiling/tuner/space.h"

/* Row i of the space's table is option i, and its prior is that option's predicted time. */
tw_status tw_option_space_build(tw_arena *arena, const tw_options *options, tw_space *out_space, tw_error *err);

/*
 * Places any config in the space, taking the nearest value where a parameter lacks the config's own, which is good
 * enough for a history. Returns whether every value was there, which an observation or a pending point needs.
 */
bool tw_option_space_place(const tw_space *space, const tw_config *config, tw_point *out_point);

/* It borrows the cell's word. */
tw_setting tw_cell_setting(const tw_cell *cell);

#endif
