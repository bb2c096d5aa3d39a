#include "tiling/plan/costing.h"

#include <string.h>

#include "tiling/kernel/canonical.h"
#include "tiling/kernel/tiling.h"

/* A scope pins only its lead node's kind of tile, and PyPTO may need a vec tile or a loop beside that. */
static void add_missing_stages(const tw_tiling_context *context, tw_arena *arena, tw_config *config)
{
    tw_option option;
    tw_options best;
    tw_error ignored;
    if (tw_tiling_evaluate(context, arena, config, &option, NULL, &ignored) == TW_OK ||
        tw_tiling_search(context, arena, 1, &best, &ignored) != TW_OK)
        return;
    const tw_config *whole = &best.items[0].config;
    for (const tw_stage *stage = whole->stages; stage < whole->stages + whole->count; stage++) {
        bool is_missing = !tw_config_find(config, (tw_stage_id){stage->name, stage->kind});
        if (is_missing && stage->kind != TW_TILE_SCHEDULE && config->count < TW_MAX_STAGES)
            tw_config_put(config, stage);
    }
}

tw_status tw_pin_complete(const tw_tiling_context *context, tw_arena *arena, const tw_config *pin,
                          tw_config *out_config, tw_error *err)
{
    *out_config = *pin;
    if (tw_config_has_tile(pin)) {
        add_missing_stages(context, arena, out_config);
        return TW_OK;
    }
    tw_options best;
    TW_TRY(tw_tiling_search(context, arena, 1, &best, err));
    *out_config = best.items[0].config;
    tw_config_take(out_config, pin, TW_UNNAMED(TW_TILE_MATRIX_SIZE));
    tw_config_take(out_config, pin, TW_UNNAMED(TW_TILE_SCHEDULE));
    return TW_OK;
}

/*
 * PyPTO's tiles are larger than suits the backend that fusion costs with, and would keep good merges from paying. Such
 * a pin is costed as none, whichever backend is asked for, since fusion must not depend on that.
 */
static bool is_for_pypto(const tw_costing *costing, const tw_workload *workload, tw_arena *scratch,
                         const tw_config *pin)
{
    tw_tiling_context context = costing->context;
    tw_option option;
    tw_error ignored;
    context.workload = workload;
    context.backend = TW_BACKEND_PYPTO;
    return pin && tw_tiling_backend(&context, pin) == TW_BACKEND_PYPTO &&
           tw_tiling_evaluate(&context, scratch, pin, &option, NULL, &ignored) == TW_OK;
}

static tw_status ask_tiler(const tw_tiling_context *context, tw_arena *scratch, const tw_config *pin,
                           tw_part_cost *cost, tw_error *err)
{
    if (pin) {
        tw_config config;
        TW_TRY(tw_pin_complete(context, scratch, pin, &config, err));
        return tw_tiling_evaluate(context, scratch, &config, &cost->option, NULL, err);
    }
    tw_options best;
    TW_TRY(tw_tiling_search(context, scratch, 1, &best, err));
    cost->option = best.items[0];
    cost->cut_short = best.cut_short;
    return TW_OK;
}

static tw_status remember(tw_costing *costing, const void *key, size_t key_size, const tw_part_cost *cost,
                          tw_error *err)
{
    const void *kept_key = tw_arena_copy(costing->arena, key, key_size, 1);
    size_t *index = kept_key ? tw_map_slot(&costing->by_key, costing->arena, kept_key, key_size) : NULL;
    const tw_part_cost **entry = TW_PUSH(costing->arena, &costing->costs);
    if (!index || !entry)
        return tw_fail_memory(err);
    *index = cost->index;
    *entry = cost;
    return TW_OK;
}

static tw_status find(tw_costing *costing, tw_arena *scratch, const tw_subgraph *part, const tw_config *pin,
                      const tw_part_cost **out_cost, tw_error *err)
{
    tw_workload workload;
    TW_TRY(tw_workload_extract(scratch, costing->graph, part, &workload, err));

    /* Equal pins are one pointer, so the pointer can stand for the pin. */
    uintptr_t pin_id = (uintptr_t)pin;
    size_t key_size = sizeof pin_id + workload.key_size;
    char *key = TW_NEW(scratch, char, key_size);
    if (!key)
        return tw_fail_memory(err);
    memcpy(key, &pin_id, sizeof pin_id);
    memcpy(key + sizeof pin_id, workload.key, workload.key_size);
    size_t known = tw_map_get(&costing->by_key, key, key_size);
    if (known != TW_NONE) {
        *out_cost = costing->costs.items[known];
        return TW_OK;
    }

    tw_part_cost *cost = TW_NEW(costing->arena, tw_part_cost, 1);
    if (!cost)
        return tw_fail_memory(err);
    tw_tiling_context context = costing->context;
    context.workload = &workload;
    cost->index = costing->costs.count;
    cost->status = ask_tiler(&context, scratch, is_for_pypto(costing, &workload, scratch, pin) ? NULL : pin, cost, err);
    if (cost->status == TW_INTERNAL)
        return TW_INTERNAL;
    if (cost->status != TW_OK) {
        cost->why = tw_arena_strdup(costing->arena, err->message);
        if (!cost->why)
            return tw_fail_memory(err);
    }
    *out_cost = cost;
    return remember(costing, key, key_size, cost, err);
}

tw_status tw_costing_find(tw_costing *costing, const tw_subgraph *part, const tw_config *pin,
                          const tw_part_cost **out_cost, tw_error *err)
{
    TW_TRY(tw_watch_check(&costing->watch, err));
    tw_arena scratch = {0};
    tw_status status = find(costing, &scratch, part, pin, out_cost, err);
    tw_arena_deinit(&scratch);
    return status;
}

tw_status tw_costing_find_or_unpin(tw_costing *costing, const tw_subgraph *part, const tw_config *pin,
                                   const tw_part_cost **out_cost, bool *out_breaks_pin, tw_error *err)
{
    TW_TRY(tw_costing_find(costing, part, pin, out_cost, err));
    *out_breaks_pin = pin && (*out_cost)->status == TW_INFEASIBLE;
    return *out_breaks_pin ? tw_costing_find(costing, part, NULL, out_cost, err) : TW_OK;
}
