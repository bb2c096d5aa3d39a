/* The tiler of a matmul that the cube finishes alone: with at most a bias, and a ReLU on the way out. */
#include <string.h>

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/matmul/cost.h"
#include "tiling/kernel/matmul/options.h"

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    tw_matmul matmul;

    if (!tw_matmul_read_lone(context->workload, &matmul))
        return tw_fail(err, TW_UNSUPPORTED, "the cube can add only a bias and a ReLU to a matmul");
    return tw_matmul_accepts(&matmul, context->target, err);
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    return tw_matmul_search_options(&matmul, context->target, arena, limit, out_options, err);
}

static tw_status survey(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    return tw_matmul_survey_options(&matmul, context->target, arena, limit, out_options, err);
}

static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);

    (void)arena;
    return tw_matmul_evaluate(&matmul, context->target, config, out_option, verdict, err);
}

static bool nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config, tw_config *out_config)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);

    (void)arena;
    return tw_matmul_nearest(&matmul, context->target, config, out_config);
}

static const tw_tiling_field fields[] = {
    {"batch", TW_FIELD_I64, 1, "Products"},
    {"m", TW_FIELD_I64, 1, "Rows of the output"},
    {"k", TW_FIELD_I64, 1, "Length of each sum"},
    {"n", TW_FIELD_I64, 1, "Columns of the output"},
    {"m_blocks", TW_FIELD_I64, 1, "Rows of output blocks"},
    {"n_blocks", TW_FIELD_I64, 1, "Columns of output blocks"},
    {"k_pieces", TW_FIELD_I64, 1, "Pieces that split-K cuts K into; 1 without it"},
    {"block_order", TW_FIELD_I64, 1, "Rows of blocks that the cores walk before they move along N"},
    {"m_l0", TW_FIELD_I64, 1, "Rows of a block"},
    {"n_l0", TW_FIELD_I64, 1, "Columns of a block"},
    {"k_l0", TW_FIELD_I64, 1, "Depth of one multiply"},
    {"k_a_l1", TW_FIELD_I64, 1, "Depth of one load of A into L1"},
    {"k_b_l1", TW_FIELD_I64, 1, "Depth of one load of B into L1"},
    {"block_dim", TW_FIELD_U16, 1, "Cube cores launched"},
    {"l1_buffers", TW_FIELD_U16, 1, "Copies in L1 of each operand that does not stay there"},
    {"l0_buffers", TW_FIELD_U16, 1, "Copies in L0A and in L0B"},
    {"l0c_buffers", TW_FIELD_U16, 1, "Copies in L0C"},
};

const tw_tiling_layout tw_matmul_layout = {
    .struct_name = "MatmulTilingData",
    .key_meaning = "A sum of flags: 1, A is transposed; 2, B is transposed; 4, A is NZ; 8, B is NZ; 16, bias; "
                   "32, ReLU; 64, split-K; 128, batched.",
    .fields = fields,
    .field_count = TW_COUNT(fields),
};

static uint64_t key_of(const tw_matmul *matmul, bool split_k)
{
    const bool flags[] = {matmul->transpose_a,
                          matmul->transpose_b,
                          matmul->a_format == TW_FORMAT_NZ,
                          matmul->b_format == TW_FORMAT_NZ,
                          matmul->has_bias,
                          matmul->has_relu,
                          split_k,
                          matmul->batch > 1};
    uint64_t key = 0;

    for (size_t i = 0; i < TW_COUNT(flags); i++)
        key |= (uint64_t)flags[i] << i;
    return key;
}

void tw_matmul_launch(const tw_matmul *matmul, const tw_target *target, const tw_option *option,
                      int64_t out_values[TW_MATMUL_FIELD_COUNT], tw_tiling *out_tiling)
{
    const tw_cube_tile *tile = tw_config_cube(&option->config);
    tw_matmul_run run = tw_matmul_run_of(matmul, target, tile, tw_config_schedule(&option->config));
    const int64_t values[TW_MATMUL_FIELD_COUNT] = {
        matmul->batch,
        matmul->m,
        matmul->k,
        matmul->n,
        tw_ceil_div(matmul->m, tile->m_l0),
        tw_ceil_div(matmul->n, tile->n_l0),
        run.pieces,
        run.schedule.block_order,
        tile->m_l0,
        tile->n_l0,
        tile->k_l0,
        tile->k_a_l1,
        tile->k_b_l1,
        run.schedule.block_dim,
        run.schedule.buffer_depth,
        1 + run.depths.is_l0_doubled,
        1 + run.blocks.is_l0c_doubled,
    };

    out_tiling->tiling_key = key_of(matmul, run.depths.split_k);
    out_tiling->block_dim = run.schedule.block_dim;
    out_tiling->workspace_sizes[0] = option->prediction.workspace_bytes;
    out_tiling->workspace_count = 1;
    memcpy(out_values, values, sizeof values);
}

tw_status tw_matmul_emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option,
                         tw_tiling *out_tiling, tw_error *err)
{
    tw_matmul matmul = tw_matmul_of_lone(context->workload);
    int64_t values[TW_MATMUL_FIELD_COUNT];

    tw_matmul_launch(&matmul, context->target, option, values, out_tiling);
    return tw_layout_pack(arena, &tw_matmul_layout, values, TW_COUNT(values), out_tiling, err);
}

const char *const tw_matmul_ops[] = {"MatMul", "Gemm", "MatMulInteger", NULL};

const tw_tiler tw_matmul_tiler = {
    .name = "matmul",
    .ops = tw_matmul_ops,
    .priority = 50,
    .layout = &tw_matmul_layout,
    .stages = tw_matmul_stage_ids,
    .accepts = accepts,
    .search = search,
    .evaluate = evaluate,
    .nearest = nearest,
    .survey = survey,
    .trim = tw_matmul_trim,
    .emit = tw_matmul_emit,
};
