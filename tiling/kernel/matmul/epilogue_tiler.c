/* The tiler of a matmul with elementwise work after it: each cube tile, with each way to hand the product over. */
#include <stdio.h>
#include <string.h>

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/matmul/epilogue.h"
#include "tiling/kernel/matmul/options.h"
#include "tiling/kernel/shortlist.h"

/* The matmul's best tiles that a search weighs at the least: the epilogue can reorder them. */
enum { LEAST_TILES = 8 };

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    tw_matmul matmul;

    if (tw_workload_matmul(context->workload, &matmul))
        TW_TRY(tw_matmul_accepts(&matmul, context->target, err));
    TW_TRY(tw_epilogue_check(context->workload, err));
    if (!context->target->generation->limits.enable_matmul_lowering_to_matmul)
        return tw_fail(err, TW_UNSUPPORTED, "on %s no vector work follows a matmul in its kernel",
                       context->target->generation->name);
    if (context->target->vector_cores <= 0)
        return tw_fail(err, TW_UNSUPPORTED, "work after a matmul needs vector cores, and this platform has none");
    return TW_OK;
}

static bool allows(const tw_schedule_choice *choice, tw_handover_kind kind)
{
    return (!choice->case_name[0] || strcmp(choice->case_name, tw_handovers[kind].case_name) == 0) &&
           (!choice->template_name[0] || strcmp(choice->template_name, tw_handovers[kind].template_name) == 0);
}

static void set_names(tw_schedule_choice *choice, const char *case_name, const char *template_name)
{
    snprintf(choice->case_name, sizeof choice->case_name, "%s", case_name);
    snprintf(choice->template_name, sizeof choice->template_name, "%s", template_name);
}

static void name_in_config(tw_config *config, const char *case_name, const char *template_name)
{
    tw_schedule_choice choice = *tw_config_schedule(config);

    set_names(&choice, case_name, template_name);
    tw_config_set_schedule(config, &choice);
}

/* The first hand-over that the config's names and tile allow. If there is none, the verdict is on the last. */
static tw_status resolve(tw_epilogue *epilogue, const tw_config *config, tw_handover *out_handover, tw_verdict *verdict,
                         tw_error *err)
{
    tw_handover_kind last = TW_HANDOVER_COUNT;

    *out_handover = (tw_handover){0};

    for (tw_handover_kind kind = 0; kind < TW_HANDOVER_COUNT; kind++) {
        if (!allows(tw_config_schedule(config), kind))
            continue;
        tw_status status = tw_epilogue_hand_over(epilogue, tw_config_cube(config), kind, out_handover, NULL, err);
        if (status != TW_INFEASIBLE)
            return status;
        last = kind;
    }
    tw_verdict own = {0};
    verdict = verdict ? verdict : &own;
    if (last != TW_HANDOVER_COUNT)
        return tw_epilogue_hand_over(epilogue, tw_config_cube(config), last, out_handover, verdict, err);
    tw_verdict_violate(verdict, "epilogue.choice",
                       "the cases are \"ub_handover\", with the templates \"double_buffer\" and \"single_buffer\", "
                       "and \"gm_handover\", with none");
    return tw_verdict_fail(verdict, err);
}

/* Turns an option of the lone matmul into one of the whole kernel. Its config names only what is not the default. */
static tw_status add_handover(tw_epilogue *epilogue, const tw_handover *handover, tw_option *option, tw_error *err)
{
    const tw_handover_info *info = &tw_handovers[handover->kind];
    tw_handover usual;

    name_in_config(&option->config, "", "");
    TW_TRY(resolve(epilogue, &option->config, &usual, NULL, err));
    if (usual.kind != handover->kind)
        name_in_config(&option->config, info->case_name, info->template_name);
    set_names(&option->schedule, info->case_name, info->template_name);
    option->prediction = tw_epilogue_predict(epilogue, &option->config, handover);
    return TW_OK;
}

/* Offers the tile with each hand-over that it allows. */
static tw_status offer_all(tw_epilogue *epilogue, const tw_option *cube, tw_shortlist *shortlist, tw_error *err)
{
    for (tw_handover_kind kind = 0; kind < TW_HANDOVER_COUNT; kind++) {
        tw_option option = *cube;
        tw_handover handover;
        tw_status status = tw_epilogue_hand_over(epilogue, tw_config_cube(&cube->config), kind, &handover, NULL, err);
        if (status == TW_INFEASIBLE)
            continue;
        TW_TRY(status);
        TW_TRY(add_handover(epilogue, &handover, &option, err));
        tw_shortlist_offer(shortlist, &option);
    }
    return TW_OK;
}

static tw_status find_best(tw_epilogue *epilogue, size_t limit, tw_shortlist *shortlist, tw_error *err)
{
    tw_options cubes;
    tw_handover handover;

    TW_TRY(tw_matmul_search_options(&epilogue->matmul, epilogue->target, epilogue->arena,
                                    limit > LEAST_TILES ? limit : LEAST_TILES, &cubes, err));
    for (size_t i = 0; i < cubes.count; i++)
        TW_TRY(offer_all(epilogue, &cubes.items[i], shortlist, err));
    shortlist->options.cut_short = cubes.cut_short;
    if (shortlist->options.count > 0)
        return TW_OK;
    tw_config bare = tw_cube_config(tw_config_cube(&cubes.items[0].config));
    return resolve(epilogue, &bare, &handover, NULL, err);
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_epilogue epilogue;
    tw_shortlist best;

    TW_TRY(tw_epilogue_split(context, arena, &epilogue, err));
    TW_TRY(tw_shortlist_init(&best, arena, limit, err));
    TW_TRY(find_best(&epilogue, limit, &best, err));
    *out_options = best.options;
    return TW_OK;
}

/* The best option, then tiles from all over the matmul's space, which take the hand-overs in turn. */
static tw_status survey(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_epilogue epilogue;
    tw_shortlist spread, ways;
    tw_options cubes;

    TW_TRY(tw_epilogue_split(context, arena, &epilogue, err));
    TW_TRY(tw_shortlist_init(&spread, arena, limit, err));
    TW_TRY(tw_shortlist_init(&ways, arena, TW_HANDOVER_COUNT, err));
    size_t room = spread.limit;
    spread.limit = 1;
    TW_TRY(find_best(&epilogue, 1, &spread, err));
    spread.limit = room;
    TW_TRY(tw_matmul_survey_options(&epilogue.matmul, epilogue.target, arena, room, &cubes, err));
    for (size_t turn = 0; turn < TW_HANDOVER_COUNT; turn++)
        for (size_t i = 0; i < cubes.count && spread.options.count < room; i++) {
            ways.options.count = 0;
            TW_TRY(offer_all(&epilogue, &cubes.items[i], &ways, err));
            if (turn < ways.options.count)
                tw_shortlist_offer(&spread, &ways.options.items[(i + turn) % ways.options.count]);
        }
    *out_options = spread.options;
    return TW_OK;
}

/* The config as the lone matmul reads it. The case names the hand-over, so overlong rows always go through views. */
static tw_config cube_config(const tw_config *config)
{
    tw_config cube = *config;

    name_in_config(&cube, TW_MATMUL_VIEWS_CASE, "");
    return cube;
}

static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    tw_epilogue epilogue;
    tw_handover handover;
    tw_config cube = cube_config(config);

    TW_TRY(tw_epilogue_split(context, arena, &epilogue, err));
    TW_TRY(tw_matmul_evaluate(&epilogue.matmul, context->target, &cube, out_option, verdict, err));
    TW_TRY(resolve(&epilogue, config, &handover, verdict, err));
    return add_handover(&epilogue, &handover, out_option, err);
}

/* Keeps the hand-over if the nearest tile allows it. */
static bool nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config, tw_config *out_config)
{
    tw_epilogue epilogue;
    tw_handover handover;
    tw_error err;

    if (tw_epilogue_split(context, arena, &epilogue, &err) != TW_OK ||
        !tw_matmul_nearest(&epilogue.matmul, context->target, config, out_config))
        return false;
    name_in_config(out_config, tw_config_schedule(config)->case_name, tw_config_schedule(config)->template_name);
    if (resolve(&epilogue, out_config, &handover, NULL, &err) == TW_OK)
        return true;
    name_in_config(out_config, "", "");
    return resolve(&epilogue, out_config, &handover, NULL, &err) == TW_OK;
}

enum { OWN_NUMBERS = 4, HANDOVER_KEY_STEP = 1000 };

static const tw_tiling_field fields[] = {
    {"matmul", TW_FIELD_I64, TW_MATMUL_FIELD_COUNT, "The fields of MatmulTilingData, in order"},
    {"handover_rows", TW_FIELD_I64, 1, "Rows of each block that go to one vector core; 0 through GM"},
    {"handover_bytes", TW_FIELD_I64, 1, "Of one copy of those rows in UB"},
    {"handover_buffers", TW_FIELD_I64, 1, "Such copies"},
    {"slab_rank", TW_FIELD_I64, 1, "Axes of the result"},
    {"slab", TW_FIELD_I64, TW_MAX_RANK, "The part of the result that a vector core works on at once"},
};

const tw_tiling_layout tw_epilogue_layout = {
    .struct_name = "MatmulEpilogueTilingData",
    .key_meaning = "The matmul's key, plus 1000 for a hand-over through GM, 2000 through one buffer in UB, or 3000 "
                   "through two.",
    .fields = fields,
    .field_count = TW_COUNT(fields),
};

tw_status tw_epilogue_pack(const tw_matmul *matmul, const tw_target *target, tw_arena *arena, const tw_option *option,
                           const tw_handover *handover, tw_tiling *out_tiling, tw_error *err)
{
    const tw_shape *slab = &handover->slab.shape;
    int64_t copies = tw_handovers[handover->kind].copies;
    int64_t values[TW_MATMUL_FIELD_COUNT + OWN_NUMBERS + TW_MAX_RANK] = {
        [TW_MATMUL_FIELD_COUNT] = handover->core_rows, handover->buffer_bytes, copies, (int64_t)slab->rank};

    tw_matmul_launch(matmul, target, option, values, out_tiling);
    memcpy(values + TW_MATMUL_FIELD_COUNT + OWN_NUMBERS, slab->dims, slab->rank * sizeof *values);
    out_tiling->tiling_key += HANDOVER_KEY_STEP * (uint64_t)(1 + copies);
    return tw_layout_pack(arena, &tw_epilogue_layout, values, TW_COUNT(values), out_tiling, err);
}

static tw_status emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option, tw_tiling *out_tiling,
                      tw_error *err)
{
    tw_epilogue epilogue;
    tw_handover handover;
    TW_TRY(tw_epilogue_split(context, arena, &epilogue, err));
    TW_TRY(resolve(&epilogue, &option->config, &handover, NULL, err));
    out_tiling->local_memory_size = epilogue.scheduler.ub_bytes;
    return tw_epilogue_pack(&epilogue.matmul, context->target, arena, option, &handover, out_tiling, err);
}

const tw_tiler tw_matmul_epilogue_tiler = {
    .name = "matmul_epilogue",
    .ops = tw_matmul_ops,
    .priority = 60,
    .layout = &tw_epilogue_layout,
    .stages = tw_matmul_stage_ids,
    .accepts = accepts,
    .search = search,
    .evaluate = evaluate,
    .nearest = nearest,
    .survey = survey,
    .trim = tw_matmul_trim,
    .emit = emit,
};
