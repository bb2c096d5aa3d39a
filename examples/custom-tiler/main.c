/*
 * Adds a tiler to the planner library, and replaces one of its own.
 *
 *     cc main.c $(pkg-config --cflags --libs tilewright) -o custom-tiler
 */
#include <inttypes.h>
#include <stdio.h>

#include "platform/tilewright.h"

/* The added tiler is for a Softmax kernel of our own that keeps one whole row in UB. */

static const tw_tiling_field row_fields[] = {
    {"rows", TW_FIELD_I64, 1, "Rows in all"},
    {"columns", TW_FIELD_U32, 1, "Elements of a row"},
};
static const tw_tiling_layout row_layout = {"RowSoftmaxTilingData", "always 7", row_fields, TW_COUNT(row_fields)};

static const tw_tensor *input_of(const tw_tiling_context *context)
{
    return tw_node_input(&context->workload->graph, tw_workload_lead(context->workload), 0);
}

/* TW_UNSUPPORTED hands the workload on to the next tiler. */
static tw_status row_accepts(const tw_tiling_context *context, tw_error *err)
{
    const tw_tensor *x = input_of(context);
    if (context->workload->graph.node_count != 1 || x->shape.rank != 2 ||
        tw_node_int(tw_workload_lead(context->workload), "axis", 1) != 1)
        return tw_fail(err, TW_UNSUPPORTED, "this kernel takes a lone Softmax over the rows of a matrix");
    if (x->shape.dims[1] * tw_dtype_bytes(x->dtype) > context->target->buffer_bytes[TW_UB])
        return tw_fail(err, TW_UNSUPPORTED, "a row does not fit in UB");
    return TW_OK;
}

/* The kernel has no choices, so its one config is the empty one. Its model is one read and one write of the tensor. */
static tw_status row_evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                              tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    (void)arena, (void)config, (void)verdict, (void)err;
    const tw_tensor *x = input_of(context);
    *out_option = (tw_option){
        .prediction.time_us = 2e-3 * (double)tw_tensor_bytes(x) / context->target->hbm_gb_per_s,
        .prediction.bound = TW_BOUND_MEMORY,
        .prediction.block_dim = tw_min(x->shape.dims[0], context->target->vector_cores),
    };
    return TW_OK;
}

static tw_status row_search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                            tw_error *err)
{
    (void)limit;
    *out_options = (tw_options){.items = TW_NEW(arena, tw_option, 1), .count = 1};
    return out_options->items ? row_evaluate(context, arena, NULL, out_options->items, NULL, err) : tw_fail_memory(err);
}

static tw_status row_emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option,
                          tw_tiling *out_tiling, tw_error *err)
{
    *out_tiling = (tw_tiling){.tiling_key = 7, .block_dim = option->prediction.block_dim};
    return tw_layout_pack(arena, &row_layout, input_of(context)->shape.dims, 2, out_tiling, err);
}

static const tw_tiler row_softmax = {
    .name = "row_softmax",
    .ops = (const char *const[]){"Softmax", NULL},
    .layout = &row_layout,
    .accepts = row_accepts,
    .search = row_search,
    .evaluate = row_evaluate,
    .emit = row_emit,
};

/* The replacement keeps the built-in matmul's rules, costs and struct, and always picks one tile. */
static tw_status house_search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                              tw_error *err)
{
    (void)limit;
    tw_config house_tile = tw_cube_config(&(tw_cube_tile){32, 32, 32, 32, 32, 32, 32});
    *out_options = (tw_options){.items = TW_NEW(arena, tw_option, 1), .count = 1};
    if (!out_options->items)
        return tw_fail_memory(err);
    return tw_matmul_tiler.evaluate(context, arena, &house_tile, out_options->items, NULL, err);
}

/* A workload is made from a graph. This one gives an operator the same float16 matrix as each of its inputs. */
static tw_status make_workload(tw_arena *arena, const char *op, size_t input_count, tw_shape shape,
                               tw_workload *out_workload, tw_error *err)
{
    static const char *const inputs[] = {"x", "x"};
    static const tw_declared y = {.name = "y"};
    tw_graph *graph = TW_NEW(arena, tw_graph, 1);
    if (!graph || !TW_PUSH(arena, &graph->inputs) || !TW_PUSH(arena, &graph->nodes) || !TW_PUSH(arena, &graph->outputs))
        return tw_fail_memory(err);
    graph->inputs.items[0] = (tw_declared){.name = "x", .tensor = {shape, TW_FLOAT16}, .has_shape = true};
    graph->nodes.items[0] =
        (tw_graph_node){.op = op, .inputs = inputs, .input_count = input_count, .outputs = &y, .output_count = 1};
    graph->outputs.items[0] = "y";
    tw_bound_graph bound;
    TW_TRY(tw_graph_bind(arena, graph, &(tw_bindings){0}, &bound, err));
    return tw_workload_of_graph(arena, &bound, out_workload, err);
}

static tw_status show(tw_arena *arena, const char *title, const tw_tiling_context *context, tw_error *err)
{
    tw_answer answer;
    tw_verdict verdict;
    TW_TRY(tw_tiling_answer(context, &(tw_question){0}, arena, &answer, &verdict, err));
    printf("%s: tiler %s, key %" PRIu64 ", %" PRId64 " cores, %zu bytes", title, answer.tiler->name,
           answer.tiling.tiling_key, answer.tiling.block_dim, answer.tiling.data_size);
    const tw_cube_tile *cube = tw_config_cube(&answer.options.items[0].config);
    if (cube)
        printf(", L0 tile %" PRId64 "x%" PRId64, cube->m_l0, cube->n_l0);
    puts("");
    return TW_OK;
}

static tw_status run(tw_arena *arena, tw_error *err)
{
    tw_tiler house_matmul = tw_matmul_tiler; /* It keeps the name, and so takes the place. */
    house_matmul.search = house_search;
    const tw_tiler *const tilers[] = {&row_softmax, &house_matmul};
    const tw_registry overlay = {.tilers = tilers, .tiler_count = TW_COUNT(tilers)};

    tw_platform chip;
    tw_workload short_rows, long_rows, matmul;
    TW_TRY(tw_catalogue_find("Ascend910B1", &chip, err));
    TW_TRY(make_workload(arena, "Softmax", 1, (tw_shape){2, {512, 1024}}, &short_rows, err));
    TW_TRY(make_workload(arena, "Softmax", 1, (tw_shape){2, {512, 1 << 20}}, &long_rows, err));
    TW_TRY(make_workload(arena, "MatMul", 2, (tw_shape){2, {2048, 2048}}, &matmul, err));

    TW_TRY(show(arena, "added", &(tw_tiling_context){&short_rows, &chip.target, &overlay}, err));
    TW_TRY(show(arena, "fallback", &(tw_tiling_context){&long_rows, &chip.target, &overlay}, err));
    TW_TRY(show(arena, "replaced", &(tw_tiling_context){&matmul, &chip.target, &overlay}, err));
    return show(arena, "built in", &(tw_tiling_context){&matmul, &chip.target}, err);
}

int main(void)
{
    tw_error err;
    tw_arena arena = {0};
    tw_status status = run(&arena, &err);
    if (status != TW_OK)
        fprintf(stderr, "%s\n", err.message);
    tw_arena_deinit(&arena);
    return status != TW_OK;
}
