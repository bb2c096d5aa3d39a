/* The tiler of every kernel that runs on vector cores alone. The work is done in tiling/kernel/vector/. */
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/vector/lower/lower.h"
#include "tiling/kernel/vector/search.h"
#include "tiling/kernel/vector/tiling_data.h"

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    if (context->target->vector_cores < 1)
        return tw_fail(err, TW_UNSUPPORTED, "the chip has no vector cores");
    return tw_lower_check(context->workload, err);
}

/* Schedules are large and only the options outlive a call, so each call works in an arena of its own. */
static tw_status pick_options(const tw_tiling_context *context, tw_schedule_goal pick, tw_arena *arena, size_t limit,
                              tw_options *out_options, tw_error *err)
{
    tw_arena scratch = {0};
    tw_scheduler scheduler;
    tw_status status = tw_scheduler_init(&scheduler, &scratch, context->workload, context->target, err);
    if (status == TW_OK)
        status = tw_schedule_search(&scheduler, pick, limit, arena, out_options, err);
    tw_arena_deinit(&scratch);
    return status;
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    return pick_options(context, TW_PICK_BEST, arena, limit, out_options, err);
}

static tw_status survey(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    return pick_options(context, TW_PICK_SPREAD, arena, limit, out_options, err);
}

static tw_status baseline(const tw_tiling_context *context, tw_arena *arena, tw_option *out_option, tw_error *err)
{
    tw_options options;
    TW_TRY(pick_options(context, TW_PICK_GREEDY, arena, 1, &options, err));
    *out_option = options.items[0];
    return TW_OK;
}

static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    (void)arena;
    tw_arena scratch = {0};
    tw_scheduler scheduler;
    const tw_variant *variant = NULL;
    tw_status status = tw_scheduler_init(&scheduler, &scratch, context->workload, context->target, err);
    if (status == TW_OK)
        status = tw_scheduler_resolve(&scheduler, config, &variant, verdict, err);
    if (status == TW_OK)
        *out_option = tw_variant_option(&scheduler, variant, config);
    tw_arena_deinit(&scratch);
    return status;
}

/* The nearest tile that keeps the `vec.*` rules: with the same choices if they still hold, else with the defaults. */
static bool nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config, tw_config *out_config)
{
    tw_scheduler scheduler;
    const tw_variant *variant;
    tw_error err;
    tw_vec_tile tile = tw_config_vec(config) ? *tw_config_vec(config) : (tw_vec_tile){0}, mended;
    tw_schedule_choice choice = *tw_config_schedule(config);
    if (tw_scheduler_init(&scheduler, arena, context->workload, context->target, &err) != TW_OK ||
        !tw_vec_nearest(&scheduler.problem, context->target, &tile, &mended))
        return false;
    *out_config = tw_vec_config(&mended);
    tw_config_set_schedule(out_config, &choice);
    if (tw_scheduler_resolve(&scheduler, out_config, &variant, NULL, &err) == TW_OK)
        return true;
    *out_config = tw_vec_config(&mended);
    return tw_scheduler_resolve(&scheduler, out_config, &variant, NULL, &err) == TW_OK;
}

static void trim(const tw_tiling_context *context, tw_config *config)
{
    tw_vec_problem problem = tw_vec_problem_of(context->workload);
    tw_vec_tile tile = tw_vec_trim(&problem, tw_config_vec(config));
    tw_config_set_vec(config, &tile);
}

static tw_status pack(const tw_tiling_context *context, tw_arena *arena, tw_arena *scratch, const tw_option *option,
                      tw_tiling *out_tiling, tw_error *err)
{
    tw_scheduler scheduler;
    const tw_variant *variant = NULL;
    TW_TRY(tw_scheduler_init(&scheduler, scratch, context->workload, context->target, err));
    TW_TRY(tw_scheduler_resolve(&scheduler, &option->config, &variant, NULL, err));
    const tw_kernel_schedule *schedule = &variant->schedule;
    *out_tiling = (tw_tiling){
        .tiling_key = 100 * variant->case_index + 10 * variant->template_index + (uint64_t)schedule->buffer_depth,
        .block_dim = option->prediction.block_dim,
        .workspace_sizes = {schedule->workspace_bytes},
        .workspace_count = 1,
        .local_memory_size = context->target->generation->limits.set_local_memory_size > 0 ? scheduler.ub_bytes : 0,
    };
    const tw_group *first = schedule->group_count > 0 ? schedule->groups : &(tw_group){0};
    return tw_vector_pack(arena, first, schedule->group_count, out_tiling, err);
}

static tw_status emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option, tw_tiling *out_tiling,
                      tw_error *err)
{
    tw_arena scratch = {0};
    tw_status status = pack(context, arena, &scratch, option, out_tiling, err);
    tw_arena_deinit(&scratch);
    return status;
}

const tw_tiler tw_vector_tiler = {
    .name = "vector",
    .layout = &tw_vector_layout,
    .stages = TW_STAGES({"", TW_TILE_VEC}, {"", TW_TILE_SCHEDULE}),
    .accepts = accepts,
    .search = search,
    .evaluate = evaluate,
    .nearest = nearest,
    .survey = survey,
    .baseline = baseline,
    .trim = trim,
    .emit = emit,
};
