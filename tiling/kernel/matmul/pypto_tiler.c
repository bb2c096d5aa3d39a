/* The pypto tiler of a matmul that the cube finishes alone: with at most a bias, and a ReLU on the way out. */
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/matmul/options.h"
#include "tiling/kernel/matmul/pypto_options.h"
#include "tiling/kernel/matmul/pypto_source.h"

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    tw_matmul matmul;

    TW_TRY(tw_pypto_matmul_accepts(context, err));
    if (!tw_matmul_read_lone(context->workload, &matmul))
        return tw_fail(err, TW_UNSUPPORTED, "the cube can add only a bias and a ReLU to a matmul");
    return TW_OK;
}

static tw_status builds(const tw_tiling_context *context, tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    return tw_pypto_matmul_builds(&matmul, context->target, err);
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    return tw_pypto_matmul_options(&matmul, context->target, tw_matmul_search, arena, limit, out_options, err);
}

static tw_status survey(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    return tw_pypto_matmul_options(&matmul, context->target, tw_matmul_survey, arena, limit, out_options, err);
}

static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    const tw_cube_tile *tile = tw_config_cube(config);

    (void)arena;
    TW_TRY(tw_pypto_matmul_evaluate(&matmul, context->target, config, out_option, verdict, err));
    tw_pypto_matmul_warn_of_loops(&matmul, tile, tw_pypto_block_operations(&matmul, tile), verdict);
    return TW_OK;
}

static bool nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config, tw_config *out_config)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);

    (void)arena;
    return tw_pypto_matmul_nearest(&matmul, context->target, config, out_config);
}

static tw_status write_kernel(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                              tw_pypto_source *source, tw_error *err)
{
    const tw_bound_graph *graph = &context->workload->graph;
    const tw_cube_tile *tile = tw_config_cube(config);
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    tw_shape product = tw_pypto_product_shape(context->workload, &matmul);
    tw_pypto_views views = tw_pypto_matmul_views(&matmul, &product, tile, tw_pypto_block_operations(&matmul, tile));
    tw_pypto_name name = tw_pypto_output_name(0);
    tw_pypto_operand out = {name.text, &graph->values[graph->outputs[0]].tensor.shape};

    (void)arena;
    (void)err;
    tw_pypto_write_tiles(source, config);
    tw_pypto_factors factors = tw_pypto_write_factors(source, context->workload, &matmul);
    if (tw_pypto_view_count(&views) == 1 && !tw_shape_equal(out.shape, &product)) {
        /* Outside a loop, PyPTO drops a kernel that writes only to a reshaped output. */
        tw_pypto_write_product(source, &matmul, &factors, &views, "product");
        tw_pypto_line(source, "%s.move(pypto.reshape(product, %s))", out.name, tw_shape_text(out.shape).text);
    } else {
        tw_pypto_name c = tw_pypto_write_reshape(source, &out, &product, "c");
        tw_pypto_write_loops(source, &views);
        tw_pypto_write_product(source, &matmul, &factors, &views, "product");
        tw_pypto_write_store(source, &views, "product", &(tw_pypto_operand){c.text, &product});
    }
    return TW_OK;
}

const tw_tiler tw_pypto_matmul_tiler = {
    .name = "matmul",
    .backend = TW_BACKEND_PYPTO,
    .ops = tw_matmul_ops,
    .priority = 50,
    .layout = &tw_matmul_layout,
    .stages = TW_STAGES({"", TW_TILE_CUBE}, {"", TW_TILE_MATRIX_SIZE}, {"", TW_TILE_VIEWS}),
    .accepts = accepts,
    .builds = builds,
    .search = search,
    .evaluate = evaluate,
    .trim = tw_matmul_trim,
    .nearest = nearest,
    .survey = survey,
    .emit = tw_matmul_emit,
    .write_kernel = write_kernel,
};
