#include "tiling/kernel/stitch/rules.h"

#include <assert.h>

#include "tiling/core/arithmetic.h"

enum { BLOCK_BYTES = 32, INDEX_BYTES = 4, LEAST_INDEX_BUFFER = 128, INDICES_A_BLOCK = BLOCK_BYTES / INDEX_BYTES };

static tw_stitch_split split_by(int64_t total, int64_t size)
{
    if (total == 0)
        return (tw_stitch_split){0};
    int64_t count = tw_ceil_div(total, size);
    return (tw_stitch_split){count, size, total - (count - 1) * size};
}

static tw_stitch_split split_over(int64_t total, int64_t cores, int64_t multiple)
{
    return split_by(total, tw_round_up(tw_ceil_div(total, cores), multiple));
}

static void split_ub(int64_t slice_bytes, int64_t ub_bytes, tw_stitch_tile *tile)
{
    int64_t half = tw_round_down((ub_bytes - TW_STITCH_DATA_CACHE) / 2, BLOCK_BYTES);
    int64_t index_room = half - tw_round_up(slice_bytes, BLOCK_BYTES);
    tw_stitch_split pieces = {1, tile->slice_size, tile->slice_size};
    if (index_room < LEAST_INDEX_BUFFER) {
        index_room = LEAST_INDEX_BUFFER;
        pieces = split_by(tile->slice_size, (half - LEAST_INDEX_BUFFER) / tile->slice_type);
    }
    tile->ub_loop_times = pieces.count;
    tile->ub_factor = pieces.size;
    tile->ub_tail_factor = pieces.tail;
    tile->indices_buffer_size = tw_min(index_room, tw_round_up(INDEX_BYTES * tile->scatter.size, BLOCK_BYTES));
}

/* Ranges are inclusive. As in CANN, one may start in an empty tensor, and a short last one ends in the last tensor. */
static void assign_ranges(tw_stitch_tile *tile)
{
    int64_t tensor = 0, offset = 0;
    for (int64_t core = 0; core < tile->scatter.count; core++) {
        tile->start_tensor[core] = tensor;
        tile->start_offset[core] = offset;
        int64_t end = (core + 1) * tile->scatter.size;
        while (tensor + 1 < tile->total_tensor_cnt && tile->cumsum[tensor + 1] < end)
            tensor++;
        offset = tw_min(end, tile->total_tensor_sum) - tile->cumsum[tensor];
        tile->end_tensor[core] = tensor;
        tile->end_offset[core] = offset - 1;
        if (end >= tile->cumsum[tensor + 1]) {
            tensor++;
            offset = 0;
        }
    }
}

void tw_stitch_tile_of(const tw_stitch *stitch, int64_t cores, int64_t ub_bytes, tw_stitch_tile *out_tile)
{
    assert(stitch->tensor_count > 0 && cores > 0 && ub_bytes >= TW_STITCH_MIN_UB);
    tw_stitch_tile *tile = out_tile;
    *tile = (tw_stitch_tile){.slice_type = 8, .total_tensor_cnt = stitch->tensor_count, .max_index = stitch->rows - 1};
    while (stitch->slice_bytes % tile->slice_type != 0)
        tile->slice_type /= 2;
    tile->slice_size = stitch->slice_bytes / tile->slice_type;
    for (int64_t i = 0; i < stitch->tensor_count; i++)
        tile->cumsum[i + 1] = tile->cumsum[i] + stitch->index_counts[i];
    int64_t indices = tile->total_tensor_sum = tile->cumsum[stitch->tensor_count];

    tile->clear = split_over(stitch->rows + indices, cores, INDICES_A_BLOCK);
    tile->write_back = split_over(stitch->rows, cores, INDICES_A_BLOCK);
    tile->scatter = split_over(indices, tw_min(cores, TW_STITCH_MAX_CORES), 1);
    split_ub(stitch->slice_bytes, ub_bytes, tile);
    assign_ranges(tile);
    /* With nothing to copy, no core has work. CANN divides by zero in the last two cases. */
    if (tile->slice_size == 0 || stitch->rows == 0 || indices == 0)
        tile->clear.count = tile->write_back.count = tile->scatter.count = 0;
}

int64_t tw_stitch_block_dim(const tw_stitch_tile *tile)
{
    return tw_max(tw_max(tile->clear.count, tile->write_back.count), tw_max(tile->scatter.count, 1));
}
