#include "tiling/config/config.h"

#include <string.h>

/* Where the stage is, or would go. */
static size_t place_of(const tw_config *config, tw_stage_id id, bool *out_is_there)
{
    size_t at = 0;
    int order = -1;
    for (; at < config->count; at++) {
        const tw_stage *stage = &config->stages[at];
        order = stage->name[0] || id.name[0] ? strcmp(stage->name, id.name) : 0;
        order = order ? order : (int)stage->kind - (int)id.kind;
        if (order >= 0)
            break;
    }
    *out_is_there = order == 0;
    return at;
}

const tw_stage *tw_config_find(const tw_config *config, tw_stage_id id)
{
    bool is_there;
    size_t at = place_of(config, id, &is_there);
    return is_there ? &config->stages[at] : NULL;
}

void tw_config_remove(tw_config *config, tw_stage_id id)
{
    bool is_there;
    size_t at = place_of(config, id, &is_there);
    if (is_there)
        memmove(&config->stages[at], &config->stages[at + 1], (--config->count - at) * sizeof(tw_stage));
}

static bool says_nothing(const tw_stage *stage)
{
    if (!tw_tile_kinds[stage->kind].is_aside)
        return false;
    tw_cell cells[TW_MAX_CELLS];
    for (size_t i = tw_stage_cells(stage, cells); i-- > 0;) {
        if (cells[i].number || (cells[i].word && cells[i].word[0]))
            return false;
    }
    return true;
}

void tw_config_put(tw_config *config, const tw_stage *stage)
{
    tw_stage_id id = {stage->name, stage->kind};
    if (says_nothing(stage)) {
        tw_config_remove(config, id);
        return;
    }
    bool is_there;
    size_t at = place_of(config, id, &is_there);
    if (!is_there) {
        assert(config->count < TW_MAX_STAGES);
        memmove(&config->stages[at + 1], &config->stages[at], (config->count++ - at) * sizeof(tw_stage));
    }
    config->stages[at] = *stage;
}

tw_status tw_config_add(tw_config *config, const tw_stage *stage, tw_error *err)
{
    tw_config_put(config, stage);
    return config->count <= TW_MAX_READ_STAGES
               ? TW_OK
               : tw_fail(err, TW_INVALID, "a kernel's config has at most %d tiles and other parts", TW_MAX_READ_STAGES);
}

void tw_config_take(tw_config *config, const tw_config *from, tw_stage_id id)
{
    const tw_stage *stage = tw_config_find(from, id);
    if (stage)
        tw_config_put(config, stage);
    else
        tw_config_remove(config, id);
}

tw_config tw_config_only(const tw_config *config, const tw_stage_id *ids)
{
    tw_config kept = {0};
    for (; ids->name; ids++)
        tw_config_take(&kept, config, *ids);
    return kept;
}

bool tw_config_has_tile(const tw_config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        if (!tw_tile_kinds[config->stages[i].kind].is_aside)
            return true;
    }
    return false;
}

int tw_config_compare(const tw_config *a, const tw_config *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        int order = tw_stage_compare(&a->stages[i], &b->stages[i]);
        if (order)
            return order;
    }
    return (a->count > b->count) - (a->count < b->count);
}

void tw_config_key(const tw_config *config, tw_bytes *key)
{
    tw_bytes_append(key, &config->count, sizeof config->count);
    for (size_t i = 0; i < config->count; i++)
        tw_stage_key(&config->stages[i], key);
}

const tw_vec_tile *tw_config_vec(const tw_config *config)
{
    const tw_stage *stage = tw_config_find(config, TW_UNNAMED(TW_TILE_VEC));
    return stage ? &stage->vec : NULL;
}

const tw_cube_tile *tw_config_cube(const tw_config *config)
{
    const tw_stage *stage = tw_config_find(config, TW_UNNAMED(TW_TILE_CUBE));
    return stage ? &stage->cube : NULL;
}

const tw_conv_tile *tw_config_conv(const tw_config *config)
{
    const tw_stage *stage = tw_config_find(config, TW_UNNAMED(TW_TILE_CONV));
    return stage ? &stage->conv : NULL;
}

const tw_dist_tile *tw_config_dist(const tw_config *config)
{
    const tw_stage *stage = tw_config_find(config, TW_UNNAMED(TW_TILE_DIST));
    return stage ? &stage->dist : NULL;
}

const tw_schedule_choice *tw_config_schedule(const tw_config *config)
{
    static const tw_schedule_choice unset;
    const tw_stage *stage = tw_config_find(config, TW_UNNAMED(TW_TILE_SCHEDULE));
    return stage ? &stage->schedule : &unset;
}

void tw_config_set_vec(tw_config *config, const tw_vec_tile *tile)
{
    tw_config_put(config, &(tw_stage){.kind = TW_TILE_VEC, .vec = *tile});
}

void tw_config_set_cube(tw_config *config, const tw_cube_tile *tile)
{
    tw_config_put(config, &(tw_stage){.kind = TW_TILE_CUBE, .cube = *tile});
}

void tw_config_set_schedule(tw_config *config, const tw_schedule_choice *choice)
{
    tw_config_put(config, &(tw_stage){.kind = TW_TILE_SCHEDULE, .schedule = *choice});
}

tw_config tw_vec_config(const tw_vec_tile *tile)
{
    return (tw_config){1, {{.kind = TW_TILE_VEC, .vec = *tile}}};
}

tw_config tw_cube_config(const tw_cube_tile *tile)
{
    return (tw_config){1, {{.kind = TW_TILE_CUBE, .cube = *tile}}};
}

tw_config tw_conv_config(const tw_conv_tile *tile)
{
    return (tw_config){1, {{.kind = TW_TILE_CONV, .conv = *tile}}};
}

tw_config tw_dist_config(const tw_dist_tile *tile)
{
    return (tw_config){1, {{.kind = TW_TILE_DIST, .dist = *tile}}};
}

bool tw_config_has_named_stages(const tw_config *config)
{
    return config->count > 0 && config->stages[config->count - 1].name[0];
}
