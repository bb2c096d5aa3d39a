#include "tiling/plan/pins.h"

#include "tiling/kernel/family.h"

typedef struct {
    tw_map by_key;
    TW_LIST(const tw_config *) configs;
} config_set;

/* Choices written beside a tile belong to that kind of tile: a matmul's block order says nothing of a Relu. */
static bool schedule_applies(const tw_scope *scope, const tw_family *family)
{
    tw_config own = tw_config_only(&scope->config, family->pinned_stages);
    return own.count > 0 || !tw_config_has_tile(&scope->config);
}

/* Takes what the node's family runs on. Gives the path of the scope that set the first of it, or NULL. */
static const char *inherit(const tw_scopes *scopes, const tw_node *node, tw_config *config)
{
    const tw_family *family = tw_family_of_op(node->op);
    const char *path = NULL;
    const tw_scope *scope;
    for (const tw_stage_id *id = family->pinned_stages; id->name; id++) {
        if ((scope = tw_scopes_find(scopes, node->scope, *id))) {
            tw_config_take(config, &scope->config, *id);
            path = path ? path : scope->path;
        }
    }
    scope = tw_scopes_find(scopes, node->scope, TW_UNNAMED(TW_TILE_SCHEDULE));
    if (!scope || !schedule_applies(scope, family))
        return path;
    tw_config_set_schedule(config, tw_config_schedule(&scope->config));
    return path ? path : scope->path;
}

/* NULL when memory runs out. */
static const tw_config *intern(config_set *set, tw_arena *arena, const tw_config *config)
{
    tw_bytes bytes = {0};
    tw_config_key(config, &bytes);
    size_t size = bytes.size;
    const char *key = tw_bytes_finish(&bytes, arena);
    size_t *index = key ? tw_map_slot(&set->by_key, arena, key, size) : NULL;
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
    for (size_t n = 0; graph->scopes && graph->scopes->list.count > 0 && n < graph->node_count; n++) {
        tw_config config = {0};
        const char *scope = inherit(graph->scopes, &graph->nodes[n], &config);
        if (!scope)
            continue;
        pins[n] = (tw_pin){.config = intern(&set, arena, &config), .scope = scope};
        if (!pins[n].config)
            return tw_fail_memory(err);
    }
    return TW_OK;
}
