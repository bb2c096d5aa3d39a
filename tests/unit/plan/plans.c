#include "tests/unit/plan/plans.h"

tw_config stand_in_config(int64_t number)
{
    return tw_vec_config(&(tw_vec_tile){{1, {number}}});
}

static bool holds(const tw_tiling_context *context, tw_op op, size_t least_nodes)
{
    const tw_bound_graph *graph = &context->workload->graph;
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == op)
            return graph->node_count >= least_nodes;
    return false;
}

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    if (holds(context, TW_OP_ERF, 2) || holds(context, TW_OP_SIGN, 1))
        return tw_fail(err, TW_UNSUPPORTED, "the stand-in declines");
    return TW_OK;
}

static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    (void)arena;
    int64_t number = tw_config_has(config, TW_TILE_VEC) ? tw_config_vec(config)->shape.dims[0] : 1;
    if (number > STAND_IN_CONFIGS) {
        tw_verdict_violate(verdict, "stand-in.size", "too large");
        return tw_fail(err, TW_INFEASIBLE, "too large");
    }
    double time_us = (double)number * (holds(context, TW_OP_TANH, 2) ? 100 : 10);
    *out_option = (tw_option){
        .config = *config,
        .prediction = {.time_us = time_us, .workspace_bytes = holds(context, TW_OP_COS, 2) ? STAND_IN_WORKSPACE : 0},
    };
    return TW_OK;
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    out_options->items = TW_NEW(arena, tw_option, STAND_IN_CONFIGS);
    for (; out_options->count < limit && out_options->count < STAND_IN_CONFIGS; out_options->count++) {
        tw_config config = stand_in_config((int64_t)out_options->count + 1);
        TW_TRY(evaluate(context, arena, &config, &out_options->items[out_options->count], NULL, err));
    }
    return TW_OK;
}

static tw_status baseline(const tw_tiling_context *context, tw_arena *arena, tw_option *out_option, tw_error *err)
{
    tw_config config = stand_in_config(2);
    return evaluate(context, arena, &config, out_option, NULL, err);
}

static tw_status emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option, tw_tiling *out_tiling,
                      tw_error *err)
{
    (void)context, (void)arena, (void)option, (void)err;
    out_tiling->block_dim = 1;
    return TW_OK;
}

static const tw_tiler stand_in = {
    .name = "stand-in", .accepts = accepts, .search = search, .evaluate = evaluate, .baseline = baseline, .emit = emit};
static const tw_tiler *const tilers[] = {&stand_in};
const tw_registry stand_in_registry = {.tilers = tilers, .tiler_count = 1, .only = "stand-in"};

tw_plan plan_request(const tw_plan_request *request)
{
    tw_error err;
    tw_plan plan;
    tw_pin_refusal refusal;
    assert_ok(tw_plan_graph(test_arena, request, &plan, &refusal, &err));
    return plan;
}

tw_plan stand_in_plan(const char *graph, const tw_target *target)
{
    return plan_request(&(tw_plan_request){test_bound_graph("%s", graph), target, &stand_in_registry});
}

const char *kernels_text(const tw_plan *plan)
{
    tw_bytes text = {0};
    for (size_t k = 0; k < plan->kernels.count; k++) {
        const tw_planned_kernel *kernel = &plan->kernels.items[k];
        for (size_t m = 0; m < kernel->node_count; m++)
            tw_bytes_printf(&text, "%s%s", m ? "+" : (k ? " " : ""), plan->graph->nodes[kernel->nodes[m]].name);
    }
    return tw_bytes_finish(&text, test_arena);
}
