/* The tiler of AllGather, AllReduce, ReduceScatter and AllToAll. */
#include "tiling/kernel/collective/cost.h"

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/collective/search.h"
#include "tiling/kernel/layout.h"

static const tw_tiling_field fields[] = {
    {"rows", TW_FIELD_I64, 1, "The product of all but the last extent of one rank's input"},
    {"columns", TW_FIELD_I64, 1, "The last extent"},
    {"world_size", TW_FIELD_I64, 1, "Ranks"},
    {"row", TW_FIELD_I64, 3, "Size, count and tail of the pieces along the rows"},
    {"col", TW_FIELD_I64, 3, "Likewise along the columns, which vary fastest"},
    {"rank", TW_FIELD_I64, 3, "Likewise for the groups of ranks that are served together"},
    {"rank_id", TW_FIELD_I64, 1, "The local rank; 32767 if unset"},
};

static const tw_tiling_layout layout = {
    .struct_name = "CollectiveTilingData",
    .key_meaning = "100 x the operator (1 AllGather, 2 AllReduce, 3 ReduceScatter, 4 AllToAll), plus ONNX's number for "
                   "the element type.",
    .fields = fields,
    .field_count = TW_COUNT(fields),
};

static tw_collective collective_of(const tw_workload *workload)
{
    static const tw_collective_kind kinds[TW_OP_COUNT] = {
        [TW_OP_ALL_GATHER] = TW_ALL_GATHER,
        [TW_OP_ALL_REDUCE] = TW_ALL_REDUCE,
        [TW_OP_REDUCE_SCATTER] = TW_REDUCE_SCATTER,
        [TW_OP_ALL_TO_ALL] = TW_ALL_TO_ALL,
    };
    const tw_node *node = tw_workload_lead(workload);
    const tw_tensor *input = tw_node_input(&workload->graph, node, 0);
    size_t rank = input->shape.rank, last = rank > 0 ? rank - 1 : 0;
    return (tw_collective){
        .kind = kinds[node->op],
        .rows = tw_shape_product(&input->shape, 0, last),
        .columns = tw_shape_product(&input->shape, last, rank),
        .world_size = tw_node_int(node, "world_size", 1),
        .dtype = input->dtype,
    };
}

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    tw_collective collective = collective_of(context->workload);
    const tw_target *target = context->target;
    if (context->workload->graph.node_count != 1)
        return tw_fail(err, TW_UNSUPPORTED, "a collective makes a kernel of its own, and fuses with nothing");
    if (collective.rows == 0 || collective.columns == 0)
        return tw_fail(err, TW_UNSUPPORTED, "the tensor is empty, so there is nothing to exchange");
    if (collective.rows > TW_MAX_TILE_NUMBER)
        return tw_fail(err, TW_UNSUPPORTED, "the tensor has more rows than the limit of 2^40");
    if (target->vector_cores <= 0 || target->link_gb_per_s <= 0)
        return tw_fail(err, TW_UNSUPPORTED, "a collective needs a platform with vector cores and a link bandwidth");
    return TW_OK;
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    tw_collective collective = collective_of(context->workload);
    return tw_collective_search(&collective, context->target, arena, limit, out_options, err);
}

static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    (void)arena;
    tw_collective collective = collective_of(context->workload);
    if (!TW_RULE(verdict, tw_config_has(config, TW_TILE_DIST), "dist.missing",
                 "a collective needs a dist tile, and the config has none") ||
        !tw_dist_check(&collective, context->target, tw_config_dist(config), verdict))
        return tw_verdict_fail(verdict, err);
    if (tw_config_has(config, TW_TILE_SCHEDULE))
        tw_verdict_warn(verdict, "dist.unused-choice", "a collective has no schedule choices");
    *out_option = (tw_option){
        .config = tw_dist_config(tw_config_dist(config)),
        .prediction = tw_collective_predict(&collective, context->target, tw_config_dist(config)),
    };
    return TW_OK;
}

static bool nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config, tw_config *out_config)
{
    (void)arena;
    if (!tw_config_has(config, TW_TILE_DIST))
        return false;
    tw_collective collective = collective_of(context->workload);
    tw_dist_tile tile = tw_dist_nearest(&collective, tw_config_dist(config));
    *out_config = tw_dist_config(&tile);
    return true;
}

#define TRIPLE(split) (split).size, (split).count, (split).tail

static tw_status emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option, tw_tiling *out_tiling,
                      tw_error *err)
{
    tw_collective c = collective_of(context->workload);
    const tw_dist_tile *tile = tw_config_dist(&option->config);
    const int64_t values[] = {
        c.rows, c.columns, c.world_size, TRIPLE(tile->row), TRIPLE(tile->col), TRIPLE(tile->rank), tile->rank_id};
    *out_tiling = (tw_tiling){
        .tiling_key = 100 * ((uint64_t)c.kind + 1) + (uint64_t)tw_dtypes[c.dtype].onnx,
        .block_dim = option->prediction.block_dim,
        .workspace_sizes = {option->prediction.workspace_bytes},
        .workspace_count = option->prediction.workspace_bytes > 0,
    };
    return tw_layout_pack(arena, &layout, values, TW_COUNT(values), out_tiling, err);
}

const tw_tiler tw_collective_tiler = {
    .name = "collective",
    .ops = (const char *const[]){"AllGather", "AllReduce", "ReduceScatter", "AllToAll", NULL},
    .priority = 100,
    .layout = &layout,
    .stages = TW_STAGES({"", TW_TILE_DIST}),
    .accepts = accepts,
    .search = search,
    .evaluate = evaluate,
    .nearest = nearest,
    .emit = emit,
};
