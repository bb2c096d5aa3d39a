/* DynamicStitch, byte for byte as CANN tiles it. Its inputs are N indices tensors, then N data tensors. */
#include <inttypes.h>

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/stitch/cost.h"

enum { SIMT_KEY = 100000, SIMD_KEY = 200000 };

static const tw_tiling_field fields[] = {
    {"slice_type", TW_FIELD_I64, 1, "Bytes of the word that rows are copied in"},
    {"slice_size", TW_FIELD_I64, 1, "Words in a row"},
    {"clr_block_num", TW_FIELD_I64, 1, "Cores that clear the workspace"},
    {"clr_block_ws_size", TW_FIELD_I64, 1, "Workspace words that each clears"},
    {"clr_tail_block_ws_size", TW_FIELD_I64, 1, "The same for the last of them"},
    {"write_back_block_num", TW_FIELD_I64, 1, "Cores that write back each row's winning index"},
    {"write_back_block_size", TW_FIELD_I64, 1, "Rows for each"},
    {"write_back_tail_block_size", TW_FIELD_I64, 1, "The same for the last of them"},
    {"used_core_num", TW_FIELD_I64, 1, "Cores that deduplicate and scatter"},
    {"block_factor", TW_FIELD_I64, 1, "Indices for each"},
    {"tail_block_factor", TW_FIELD_I64, 1, "The same for the last of them"},
    {"indices_buffer_size", TW_FIELD_I64, 1, "UB bytes for a batch of indices"},
    {"ub_factor", TW_FIELD_I64, 1, "Words in one copy of part of a row"},
    {"ub_tail_factor", TW_FIELD_I64, 1, "Words in a row's last copy"},
    {"ub_loop_times", TW_FIELD_I64, 1, "Copies for one row"},
    {"total_tensor_cnt", TW_FIELD_I64, 1, "Pairs of tensors"},
    {"total_tensor_sum", TW_FIELD_I64, 1, "Indices in all of them"},
    {"max_index", TW_FIELD_I64, 1, "The output's last row"},
    {"tensor_start_list", TW_FIELD_U16, TW_STITCH_MAX_CORES, "The tensor in which each core starts"},
    {"tensor_end_list", TW_FIELD_U16, TW_STITCH_MAX_CORES, "The tensor in which it ends"},
    {"tensor_start_offset_list", TW_FIELD_I64, TW_STITCH_MAX_CORES, "Its first index there"},
    {"tensor_end_offset_list", TW_FIELD_I64, TW_STITCH_MAX_CORES, "Its last index there; -1 in an empty tensor"},
    {"tensor_cumsum_list", TW_FIELD_I64, TW_STITCH_MAX_TENSORS + 1, "Indices before each tensor, then their sum"},
};

static const tw_tiling_layout layout = {
    "DynamicStitchTilingData",
    "slice_type, plus 200000 if a row has 256 words or more and moves by DMA (SIMD), else plus 100000 (SIMT)",
    fields,
    TW_COUNT(fields),
};

static bool is_supported(tw_dtype dtype)
{
    return dtype >= TW_BOOL && dtype <= TW_COMPLEX64;
}

/* Shape inference has checked that the tensors agree with each other. These are the kernel's own limits. */
static tw_status read_stitch(const tw_workload *workload, tw_stitch *out_stitch, tw_error *err)
{
    const tw_node *node = tw_workload_lead(workload);
    const tw_tensor *y = tw_node_output(&workload->graph, node, 0);
    size_t pairs = node->input_count / 2;
    if (pairs > TW_STITCH_MAX_TENSORS)
        return tw_fail(err, TW_UNSUPPORTED, "DynamicStitch takes at most %d pairs of tensors on the AI cores, not %zu",
                       TW_STITCH_MAX_TENSORS, pairs);
    if (!is_supported(y->dtype))
        return tw_fail(err, TW_UNSUPPORTED, "DynamicStitch has no kernel for %s", tw_dtype_name(y->dtype));
    int64_t total = 0;
    for (size_t i = 0; i < pairs; i++) {
        out_stitch->index_counts[i] = tw_shape_elements(&tw_node_input(&workload->graph, node, i)->shape);
        total += out_stitch->index_counts[i];
    }
    if (total > INT32_MAX || y->shape.dims[0] > INT32_MAX)
        return tw_fail(err, TW_UNSUPPORTED,
                       "the kernel counts in int32, and there are %" PRId64 " indices and %" PRId64 " rows", total,
                       y->shape.dims[0]);
    out_stitch->tensor_count = (int64_t)pairs;
    out_stitch->rows = y->shape.dims[0];
    out_stitch->slice_bytes = tw_shape_product(&y->shape, 1, y->shape.rank) * tw_dtype_bytes(y->dtype);
    return TW_OK;
}

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    const tw_target *target = context->target;
    if (target->arch != 3510 && target->arch != 5102)
        return tw_fail(err, TW_UNSUPPORTED,
                       "DynamicStitch needs the SIMT unit of a V2 chip (NpuArch 3510 or 5102); on this %s chip CANN "
                       "runs it on the AI CPU",
                       target->generation->name);
    if (context->workload->graph.node_count != 1)
        return tw_fail(err, TW_UNSUPPORTED, "DynamicStitch does not fuse with other operators");
    if (target->vector_cores < 1)
        return tw_fail(err, TW_UNSUPPORTED, "DynamicStitch needs a vector core, and the chip has none");
    if (target->buffer_bytes[TW_UB] < TW_STITCH_MIN_UB)
        return tw_fail(err, TW_UNSUPPORTED, "DynamicStitch needs %d bytes of UB, and the chip has %" PRId64,
                       TW_STITCH_MIN_UB, target->buffer_bytes[TW_UB]);
    return TW_OK;
}

static tw_status tile_of(const tw_tiling_context *context, tw_stitch_tile *out_tile, tw_error *err)
{
    tw_stitch stitch;
    TW_TRY(read_stitch(context->workload, &stitch, err));
    tw_stitch_tile_of(&stitch, context->target->vector_cores, context->target->buffer_bytes[TW_UB], out_tile);
    return TW_OK;
}

/* The shapes decide everything, so the one config is the empty one. */
static tw_status evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                          tw_option *out_option, tw_verdict *verdict, tw_error *err)
{
    (void)arena;
    tw_stitch_tile tile;
    TW_TRY(tile_of(context, &tile, err));
    *out_option = (tw_option){0};
    tw_stitch_predict(context->target, &tile, &out_option->prediction);
    out_option->schedule.block_dim = out_option->prediction.block_dim;
    if (verdict && config->count > 0)
        tw_verdict_warn(verdict, "stitch.fixed-tiling",
                        "DynamicStitch's tiling follows from its shapes; the config has no effect");
    return TW_OK;
}

static tw_status search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                        tw_error *err)
{
    (void)limit;
    *out_options = (tw_options){.items = TW_NEW(arena, tw_option, 1), .count = 1};
    if (!out_options->items)
        return tw_fail_memory(err);
    return evaluate(context, arena, &(tw_config){0}, out_options->items, NULL, err);
}

static tw_status emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option, tw_tiling *out_tiling,
                      tw_error *err)
{
    union {
        tw_stitch_tile tile;
        int64_t values[sizeof(tw_stitch_tile) / sizeof(int64_t)];
    } data;
    TW_TRY(tile_of(context, &data.tile, err));
    *out_tiling = (tw_tiling){
        .tiling_key = (uint64_t)(data.tile.slice_type + (tw_stitch_is_simd(&data.tile) ? SIMD_KEY : SIMT_KEY)),
        .block_dim = tw_stitch_block_dim(&data.tile),
        .workspace_sizes = {option->prediction.workspace_bytes},
        .workspace_count = 1,
        .local_memory_size = context->target->buffer_bytes[TW_UB] - TW_STITCH_DATA_CACHE,
        .schedule_mode = 1, /* Its barriers need all cores to start together. */
        .phase_names = tw_stitch_phase_names,
        .phase_count = TW_STITCH_PHASES,
    };
    tw_stitch_phase_times(context->target, &data.tile, out_tiling->phase_us);
    return tw_layout_pack(arena, &layout, data.values, TW_COUNT(data.values), out_tiling, err);
}

const tw_tiler tw_dynamic_stitch_tiler = {
    .name = "dynamic_stitch",
    .ops = (const char *const[]){"DynamicStitch", NULL},
    .priority = 10000,
    .layout = &layout,
    .input_lists = 2,
    .stages = TW_NO_STAGES,
    .accepts = accepts,
    .search = search,
    .evaluate = evaluate,
    .emit = emit,
};
