#include "tiling/kernel/matmul/options.h"

#include <string.h>

#include "tiling/core/arithmetic.h"

bool tw_matmul_read_lone(const tw_workload *workload, tw_matmul *out_matmul)
{
    const tw_bound_graph *graph = &workload->graph;

    if (!tw_workload_matmul(workload, out_matmul) || graph->output_count != 1)
        return false;
    for (size_t i = 0; i < graph->node_count; i++) {
        if (i > workload->lead && graph->nodes[i].op == TW_OP_RELU)
            out_matmul->has_relu = true;
        else if (i != workload->lead && graph->nodes[i].op != TW_OP_RESHAPE)
            return false;
    }
    return true;
}

tw_matmul tw_matmul_of_lone(const tw_workload *workload)
{
    tw_matmul matmul;

    (void)tw_matmul_read_lone(workload, &matmul);
    return matmul;
}

tw_status tw_matmul_accepts(const tw_matmul *matmul, const tw_target *target, tw_error *err)
{
    tw_dtype dtype = matmul->dtype;
    bool is_float8 = dtype == TW_FLOAT8_E4M3FN || dtype == TW_FLOAT8_E5M2 || dtype == TW_HIFLOAT8;
    bool is_usual = dtype == TW_FLOAT16 || dtype == TW_BFLOAT16 || dtype == TW_FLOAT32 || dtype == TW_INT8;

    if (target->cube_cores <= 0)
        return tw_fail(err, TW_UNSUPPORTED, "a matmul needs cube cores, and this platform has none");
    if (!is_usual && !(is_float8 && tw_coefficients_of(target)->has_float8))
        return tw_fail(
            err, TW_UNSUPPORTED,
            "this platform's cube does not multiply %s; cast the operands to float16, bfloat16, float32 or int8",
            tw_dtype_name(dtype));
    return TW_OK;
}

bool tw_matmul_needs_views(const tw_matmul *matmul)
{
    tw_matmul view = tw_matmul_view(matmul);
    return view.m != matmul->m || view.k != matmul->k || view.n != matmul->n;
}

void tw_matmul_warn_of_views(const tw_matmul *matmul, tw_verdict *verdict)
{
    if (tw_matmul_needs_views(matmul))
        tw_verdict_warn(verdict, "cube.views",
                        "PyPTO takes no ND operand with rows longer than %d, so the kernel must loop over views of at "
                        "most %d elements a row",
                        TW_MAX_ND_ROW, TW_VIEW_ROW);
}

/* A tile, with what else the operator needs. */
static tw_config config_of(const tw_matmul *matmul, const tw_cube_tile *tile)
{
    tw_config config = tw_cube_config(tile);

    if (tw_matmul_needs_views(matmul))
        tw_config_set_schedule(&config, &(tw_schedule_choice){TW_MATMUL_VIEWS_CASE});
    tw_cube_add_matrix_size(matmul, &config);
    return config;
}

static tw_option option_of(const tw_config *config, const tw_matmul_run *run)
{
    tw_option option = {.config = *config, .schedule = run->schedule, .prediction = tw_matmul_predict(run)};

    memcpy(option.schedule.case_name, tw_config_schedule(config)->case_name, sizeof option.schedule.case_name);
    return option;
}

tw_cube_tile tw_matmul_least_tile(const tw_matmul *matmul)
{
    tw_cube_steps steps = tw_cube_alignment(matmul);
    return (tw_cube_tile){steps.m, steps.m, steps.k, steps.k, steps.k, steps.n, steps.n, false};
}

/* Fails with the rule that even the smallest tile breaks, if there is one. */
static tw_status check_feasible(const tw_matmul *matmul, const tw_target *target, tw_error *err)
{
    tw_cube_tile smallest = tw_matmul_least_tile(matmul);
    tw_matmul view = tw_matmul_view(matmul);

    if (tw_cube_check(&view, target, &smallest, NULL))
        return TW_OK;
    tw_verdict verdict = {0};
    (void)tw_cube_check(&view, target, &smallest, &verdict);
    return tw_verdict_fail(&verdict, err);
}

tw_status tw_matmul_options_for(const tw_matmul_picks *picks, tw_arena *arena, tw_options *out_options, tw_error *err)
{
    tw_option *items = TW_NEW(arena, tw_option, picks->count);

    if (!items)
        return tw_fail_memory(err);
    if (picks->count == 0)
        return tw_fail(err, TW_INFEASIBLE, "this platform's buffers cannot hold one fractal of each operand");
    *out_options = (tw_options){items, picks->count, picks->cut_short};
    return TW_OK;
}

static tw_status options_of(const tw_matmul *matmul, const tw_target *target, tw_arena *arena,
                            const tw_matmul_picks *picks, tw_options *out_options, tw_error *err)
{
    TW_TRY(tw_matmul_options_for(picks, arena, out_options, err));
    for (size_t i = 0; i < picks->count; i++) {
        tw_config config = config_of(matmul, &picks->items[i].tile);
        tw_matmul_run run = tw_matmul_run_of(matmul, target, tw_config_cube(&config), tw_config_schedule(&config));
        out_options->items[i] = option_of(&config, &run);
    }
    return TW_OK;
}

tw_status tw_matmul_search_options(const tw_matmul *matmul, const tw_target *target, tw_arena *arena, size_t limit,
                                   tw_options *out_options, tw_error *err)
{
    tw_matmul_picks picks;

    TW_TRY(check_feasible(matmul, target, err));
    TW_TRY(tw_matmul_search(&(tw_matmul_model){matmul, target, tw_matmul_time_us}, arena, limit, &picks, err));
    return options_of(matmul, target, arena, &picks, out_options, err);
}

tw_status tw_matmul_survey_options(const tw_matmul *matmul, const tw_target *target, tw_arena *arena, size_t limit,
                                   tw_options *out_options, tw_error *err)
{
    tw_matmul_picks picks;

    TW_TRY(check_feasible(matmul, target, err));
    TW_TRY(tw_matmul_survey(&(tw_matmul_model){matmul, target, tw_matmul_time_us}, arena, limit, &picks, err));
    return options_of(matmul, target, arena, &picks, out_options, err);
}

static bool has_views(const tw_schedule_choice *choice)
{
    return strcmp(choice->case_name, TW_MATMUL_VIEWS_CASE) == 0;
}

static bool check_choices(const tw_target *target, const tw_schedule_choice *choice, tw_verdict *verdict)
{
    bool valid = TW_RULE(verdict, choice->buffer_depth >= 0 && choice->buffer_depth <= 2, "cube.buffer-depth",
                         "buffer_depth is %" PRId64 ", and a matmul's is 1 or 2", choice->buffer_depth);
    valid &= TW_RULE(verdict, choice->block_dim >= 0 && choice->block_dim <= target->cube_cores, "cube.block-dim",
                     "block_dim is %" PRId64 ", and the platform has %" PRId64 " cube cores", choice->block_dim,
                     target->cube_cores);
    valid &= TW_RULE(verdict, choice->block_order >= 0, "cube.block-order",
                     "block_order is %" PRId64 ", and must be positive", choice->block_order);
    return valid;
}

static bool check_rules(const tw_matmul *matmul, const tw_target *target, const tw_config *config, tw_verdict *verdict)
{
    tw_matmul view = has_views(tw_config_schedule(config)) ? tw_matmul_view(matmul) : *matmul;

    if (!tw_cube_check_present(config, verdict))
        return false;
    bool valid = tw_cube_check(&view, target, tw_config_cube(config), verdict);
    return check_choices(target, tw_config_schedule(config), verdict) && valid;
}

static void add_warnings(const tw_matmul *matmul, const tw_config *config, tw_verdict *verdict)
{
    const tw_schedule_choice *choice = tw_config_schedule(config);

    tw_cube_check_matrix_size(matmul, config, verdict);
    tw_matmul_warn_of_views(matmul, verdict);
    if (choice->template_name[0] || (choice->case_name[0] && !has_views(choice)))
        tw_verdict_warn(verdict, "cube.unused-choice", "a matmul has no templates, and no case but \"%s\"",
                        TW_MATMUL_VIEWS_CASE);
}

static tw_config matmul_parts(const tw_matmul *matmul, const tw_config *config)
{
    tw_config parts = config_of(matmul, tw_config_cube(config));
    tw_schedule_choice choice = *tw_config_schedule(config);

    memcpy(choice.case_name, tw_config_schedule(&parts)->case_name, sizeof choice.case_name);
    choice.template_name[0] = '\0';
    tw_config_set_schedule(&parts, &choice);
    tw_config_take(&parts, config, TW_UNNAMED(TW_TILE_MATRIX_SIZE));
    return parts;
}

tw_status tw_matmul_evaluate(const tw_matmul *matmul, const tw_target *target, const tw_config *config,
                             tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    if (!check_rules(matmul, target, config, verdict))
        return tw_verdict_fail(verdict, err);
    tw_matmul_run run = tw_matmul_run_of(matmul, target, tw_config_cube(config), tw_config_schedule(config));
    if (!TW_RULE(verdict, run.buffer_bytes[TW_L1] <= target->buffer_bytes[TW_L1], "cube.buffer-depth",
                 "double buffering the loads needs %" PRId64 " bytes of L1, which holds %" PRId64,
                 run.buffer_bytes[TW_L1], target->buffer_bytes[TW_L1]))
        return tw_verdict_fail(verdict, err);
    add_warnings(matmul, config, verdict);
    tw_config parts = matmul_parts(matmul, config);
    *out_option = option_of(&parts, &run);
    return TW_OK;
}

bool tw_matmul_nearest(const tw_matmul *matmul, const tw_target *target, const tw_config *config, tw_config *out_config)
{
    tw_matmul view = tw_matmul_view(matmul);
    tw_cube_tile tile;
    tw_option option;
    tw_error err;

    if (!tw_config_has(config, TW_TILE_CUBE) || !tw_cube_can_produce(matmul) ||
        !tw_cube_nearest(&view, target, tw_config_cube(config), &tile))
        return false;
    tw_config nearest = matmul_parts(matmul, config);
    tw_schedule_choice choice = *tw_config_schedule(&nearest);
    choice.block_dim = tw_max(tw_min(choice.block_dim, target->cube_cores), 0);
    choice.block_order = tw_max(choice.block_order, 0);
    tw_config_set_cube(&nearest, &tile);
    tw_config_set_schedule(&nearest, &choice);
    if (tw_matmul_evaluate(matmul, target, &nearest, &option, NULL, &err) != TW_OK)
        choice.buffer_depth = 0;
    tw_config_set_schedule(&nearest, &choice);
    *out_config = nearest;
    return true;
}

const tw_stage_id tw_matmul_stage_ids[] = {
    {"", TW_TILE_CUBE}, {"", TW_TILE_MATRIX_SIZE}, {"", TW_TILE_SCHEDULE}, {NULL}};

void tw_matmul_trim_config(const tw_matmul *matmul, tw_config *config)
{
    tw_cube_tile tile = tw_cube_trim(matmul, tw_config_cube(config));

    tw_config_set_cube(config, &tile);
    /* PyPTO reads the matrix size only where it needs one, and then it is the operands' own. */
    tw_config_remove(config, TW_UNNAMED(TW_TILE_MATRIX_SIZE));
    tw_cube_add_matrix_size(matmul, config);
}

void tw_matmul_trim(const tw_tiling_context *context, tw_config *config)
{
    tw_matmul matmul = {0};

    (void)tw_workload_matmul(context->workload, &matmul);
    tw_matmul_trim_config(&matmul, config);
}
