/* A config with its predicted time: what searches find and tilers answer. */
#ifndef TW_COST_OPTION_H
#define TW_COST_OPTION_H

#include "tiling/config/config.h"
#include "tiling/cost/prediction.h"

typedef struct {
    tw_config config;
    tw_schedule_choice schedule; /* The config's choices, with the defaults filled in. */
    tw_prediction prediction;
    const char *label; /* NULL, or a static word that marks it out, such as "greedy" for upstream's rule. */
} tw_option;

typedef struct {
    tw_option *items; /* Fastest first. No two have the same config, or differ only in fields with no effect. */
    size_t count;
    bool cut_short; /* The search ran out of budget, so a better config may exist. */
} tw_options;

#endif
