/* A planned workload's options as a search space: tile numbers and schedule choices are its parameters. */
#ifndef TW_TUNER_OPTION_SPACE_H
#define TW_TUNER_OPTION_SPACE_H

#include "tiling/op/tiler.h"
#include "tiling/search/tuner/space.h"

/* Row i of the space's table is option i, and its prior is that option's predicted time. Borrows `options`. */
tw_status tw_option_space_build(tw_arena *arena, const tw_options *options, tw_space *out_space, tw_error *err);

/* The option at a point of the space that was built from `options`. */
const tw_option *tw_option_space_option(const tw_space *space, const tw_options *options, const tw_point *point);

/*
 * Places any config in the space, taking the nearest value where a parameter lacks the config's own, which is good
 * enough for a history. Returns whether every value was there, which an observation or a pending point needs.
 */
bool tw_option_space_place(const tw_space *space, const tw_config *config, tw_point *out_point);

#endif
