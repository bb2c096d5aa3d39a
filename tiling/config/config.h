/* One way to run a planned workload: a list of named stages. Plain data; zeroed, it is empty. */
#ifndef TW_CONFIG_CONFIG_H
#define TW_CONFIG_CONFIG_H

#include "tiling/config/fields.h"

#define TW_MAX_STAGES 8
/* Readers stop here, which leaves a tiler room to add what a config lacks. */
#define TW_MAX_READ_STAGES 6

typedef struct {
    size_t count;
    tw_stage stages[TW_MAX_STAGES]; /* By name, then kind; each pair at most once. */
} tw_config;

/* NULL if it has no such stage. */
const tw_stage *tw_config_find(const tw_config *config, tw_stage_id id);
/* Adds the stage, or replaces the one of its name and kind. There must be room. */
void tw_config_put(tw_config *config, const tw_stage *stage);
/* The same for a reader, which must not assume room: TW_INVALID past TW_MAX_READ_STAGES. */
tw_status tw_config_add(tw_config *config, const tw_stage *stage, tw_error *err);
void tw_config_remove(tw_config *config, tw_stage_id id);
/* Replaces one stage of `config` with that of `from`, present or not. */
void tw_config_take(tw_config *config, const tw_config *from, tw_stage_id id);
/* Only the stages in the list. */
tw_config tw_config_only(const tw_config *config, const tw_stage_id *ids);
/* Whether any stage is a tile, and not only an aside to one. */
bool tw_config_has_tile(const tw_config *config);

/* A total order. 0 means the same spelling; `tw_tiling_canonical` decides which spellings are one config. */
int tw_config_compare(const tw_config *a, const tw_config *b);
/* Its kernel sets several tiles of a kind, so its Python is a whole kernel and not a line. */
bool tw_config_has_named_stages(const tw_config *config);
/* Appends bytes that are equal just where that order gives 0. For tables in memory. */
void tw_config_key(const tw_config *config, tw_bytes *key);

/* The rest is for stages without a name, which are all that most kernels have. */

#define TW_UNNAMED(kind) ((tw_stage_id){"", (kind)})

static inline bool tw_config_has(const tw_config *config, tw_tile_kind kind)
{
    return tw_config_find(config, TW_UNNAMED(kind)) != NULL;
}

/* NULL if it is absent. */
const tw_vec_tile *tw_config_vec(const tw_config *config);
const tw_cube_tile *tw_config_cube(const tw_config *config);
const tw_conv_tile *tw_config_conv(const tw_config *config);
const tw_dist_tile *tw_config_dist(const tw_config *config);
/* Never NULL: with no schedule, every choice is unset. */
const tw_schedule_choice *tw_config_schedule(const tw_config *config);

void tw_config_set_vec(tw_config *config, const tw_vec_tile *tile);
void tw_config_set_cube(tw_config *config, const tw_cube_tile *tile);
void tw_config_set_schedule(tw_config *config, const tw_schedule_choice *choice);

/* A config of one stage. */
tw_config tw_vec_config(const tw_vec_tile *tile);
tw_config tw_cube_config(const tw_cube_tile *tile);
tw_config tw_conv_config(const tw_conv_tile *tile);
tw_config tw_dist_config(const tw_dist_tile *tile);

#endif
