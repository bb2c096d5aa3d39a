#include "tiling/plan/pins.h"

#include <inttypes.h>
#include <string.h>

#include "tiling/config/text.h"

typedef struct {
    tw_map by_text;
    TW_LIST(const tw_config *) configs;
} config_set;

bool tw_config_has_tile(const tw_config *config)
{
    return config->has_vec || config->has_cube || config->has_conv || config->has_dist;
}

/* Copies the kind of tile that `op` runs on, and gives the path of the scope that set it, or NULL. */
static const char *take_tile(const tw_inherited *from, tw_op op, tw_config *config)
{
    switch (tw_op_class_of(op)) {
    case TW_CLASS_MATMUL:
        config->has_cube = from->config.has_cube;
        config->cube = from->config.cube;
        config->has_matrix_size = from->config.has_matrix_size;
        memcpy(config->matrix_size, from->config.matrix_size, sizeof config->matrix_size);
        return from->cube_path ? from->cube_path : from->matrix_size_path;
    case TW_CLASS_CONV:
        config->has_conv = from->config.has_conv;
        config->conv = from->config.conv;
        return from->conv_path;
    case TW_CLASS_COLLECTIVE:
        config->has_dist = from->config.has_dist;
        config->dist = from->config.dist;
        return from->dist_path;
    case TW_CLASS_STITCH:
        return NULL;
    default:
        config->has_vec = from->config.has_vec;
        config->vec = from->config.vec;
        return from->vec_path;
    }
}

/* Choices written beside a tile belong to that kind of tile: a matmul's block order says nothing of a Relu. */
static bool schedule_applies(const tw_scopes *scopes, const char *path, tw_op op)
{
    tw_inherited own;
    tw_config unused = {0};
    tw_scopes_resolve(scopes, path, &own);
    const char *const tile_paths[] = {own.vec_path, own.cube_path, own.conv_path, own.dist_path};
    bool beside_a_tile = false;
    for (size_t i = 0; i < sizeof tile_paths / sizeof *tile_paths; i++)
        beside_a_tile |= tile_paths[i] && strcmp(tile_paths[i], path) == 0;
    const char *tile_path = take_tile(&own, op, &unused);
    return !beside_a_tile || (tile_path && strcmp(tile_path, path) == 0);
}

/* NULL when memory runs out. */
static const tw_config *intern(config_set *set, tw_arena *arena, const tw_config *config)
{
    const tw_schedule_choice *choice = &config->schedule;
    tw_bytes text = {0};
    tw_config_print_python(config, &text);
    if (config->has_dist)
        tw_config_print(config, &text);
    tw_bytes_printf(&text, "\n%s\n%s\n%" PRId64 " %" PRId64 " %" PRId64, choice->case_name, choice->template_name,
                    choice->buffer_depth, choice->block_dim, choice->block_order);
    const char *key = tw_bytes_finish(&text, arena);
    size_t *index = key ? tw_map_slot(&set->by_text, arena, key, strlen(key)) : NULL;
    if (!index)
        return NULL;
    if (*index == TW_NONE) {
        const tw_config **copy = TW_PUSH(arena, &set->configs);
        if (!copy)
            return NULL;
        *copy = tw_arena_copy(arena, config, 1, sizeof *config);
        *index = set->configs.count - 1;
    }
    return set->configs.items[*index];
}

tw_status tw_pins_resolve(tw_arena *arena, const tw_bound_graph *graph, const tw_pin **out_pins, tw_error *err)
{
    tw_pin *pins = TW_NEW(arena, tw_pin, graph->node_count);
    if (!pins)
        return tw_fail_memory(err);
    *out_pins = pins;

    config_set set = {0};
    for (size_t n = 0; graph->scopes && n < graph->node_count; n++) {
        const tw_node *node = &graph->nodes[n];
        tw_inherited inherited;
        tw_config config = {0};
        tw_scopes_resolve(graph->scopes, node->scope, &inherited);
        const char *scope = take_tile(&inherited, node->op, &config);
        if (inherited.schedule_path && schedule_applies(graph->scopes, inherited.schedule_path, node->op)) {
            config.schedule = inherited.config.schedule;
            scope = scope ? scope : inherited.schedule_path;
        }
        if (!scope)
            continue;
        pins[n] = (tw_pin){.config = intern(&set, arena, &config), .scope = scope};
        if (!pins[n].config)
            return tw_fail_memory(err);
    }
    return TW_OK;
}
