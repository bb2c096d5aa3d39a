#include "tiling/kernel/stitch/cost.h"

#include <math.h>

#include "tiling/core/arithmetic.h"
#include "tiling/cost/pipeline.h"

enum { CLEAR, DEDUPLICATE, WRITE_BACK, SCATTER };
enum { THREADS = 2048, INDEX_BYTES = 4 };

const char *const tw_stitch_phase_names[TW_STITCH_PHASES] = {"clear", "deduplicate", "write_back", "scatter"};

/* Assumptions: a round of SIMT threads waits once for memory; the others are for each index of one core. */
static const double round_cycles = 400, atomic_cycles = 4, scalar_test_cycles = 10;

/* Rounds on the busiest core. The threads are shared out evenly among its tensors, so its largest piece decides. */
static double index_rounds(const tw_stitch_tile *tile, int64_t threads_an_index)
{
    int64_t slots = tw_max(THREADS / threads_an_index, 1);
    int64_t rounds = tw_ceil_div(tile->scatter.size, slots);
    for (int64_t core = 0; core < tile->scatter.count; core++) {
        int64_t first = tile->start_tensor[core], last = tile->end_tensor[core];
        if (first == last)
            continue;
        int64_t begin = core * tile->scatter.size, end = begin + tile->scatter.size, largest = 0;
        for (int64_t i = first; i <= last; i++)
            largest = tw_max(largest, tw_min(tile->cumsum[i + 1], end) - tw_max(tile->cumsum[i], begin));
        /* Where the tensors outnumber the slots, the kernel takes them two at a time. */
        int64_t tensors = last - first + 1, at_once = tensors <= slots ? tensors : 2;
        rounds = tw_max(rounds, tw_ceil_div(tensors, at_once) * tw_ceil_div(largest, tw_max(slots / at_once, 1)));
    }
    return (double)rounds;
}

static void add_copies(const tw_target *target, tw_timed_stage *stage, tw_pipe pipe, double count, double bytes)
{
    tw_copy copy = {.count = count, .bytes = bytes, .row_bytes = bytes, .is_store = pipe == TW_PIPE_MTE3};
    stage->pipe_cycles[pipe] += tw_copy_cycles(target, TW_UNIT_VECTOR, &copy);
}

static void cost_scatter(const tw_target *target, const tw_stitch_tile *tile, double live_share, tw_timed_stage *stage)
{
    double positions = (double)tile->scatter.size, live = positions * live_share;
    double slice_bytes = (double)(tile->slice_size * tile->slice_type);
    double batches = 1, copies = 1;
    if (tw_stitch_is_simd(tile)) {
        batches = ceil(positions * INDEX_BYTES / (double)tile->indices_buffer_size);
        copies = live * (double)tile->ub_loop_times;
        stage->pipe_cycles[TW_PIPE_SCALAR] = positions * scalar_test_cycles;
        /* There is one buffer, so nothing overlaps. */
        stage->is_serial[TW_PIPE_MTE2] = stage->is_serial[TW_PIPE_MTE3] = true;
    } else {
        stage->steps = index_rounds(tile, tile->slice_size);
        stage->pipe_cycles[TW_PIPE_VECTOR] = stage->steps * round_cycles;
    }
    add_copies(target, stage, TW_PIPE_MTE2, batches, positions * INDEX_BYTES / batches);
    add_copies(target, stage, TW_PIPE_MTE2, copies, live * slice_bytes / copies);
    add_copies(target, stage, TW_PIPE_MTE3, copies, live * slice_bytes / copies);
}

/* Gives how many stages run: one, with no work, if there is nothing to copy. */
static size_t describe(const tw_target *target, const tw_stitch_tile *tile, tw_timed_stage stages[TW_STITCH_PHASES])
{
    for (size_t i = 0; i < TW_STITCH_PHASES; i++)
        stages[i] = (tw_timed_stage){.unit = TW_UNIT_VECTOR, .steps = 1};
    if (tile->scatter.count == 0)
        return 1;
    double indices = (double)tile->total_tensor_sum, rows = (double)(tile->max_index + 1),
           winners = fmin(indices, rows);
    double copied_bytes = winners * (double)(tile->slice_size * tile->slice_type);

    add_copies(target, &stages[CLEAR], TW_PIPE_MTE3, 1, (double)tile->clear.size * INDEX_BYTES);
    stages[CLEAR].traffic.written_bytes = (indices + rows) * INDEX_BYTES;

    stages[DEDUPLICATE].pipe_cycles[TW_PIPE_VECTOR] =
        index_rounds(tile, 1) * round_cycles + (double)tile->scatter.size * atomic_cycles;
    stages[DEDUPLICATE].traffic =
        (tw_traffic){.read_bytes = indices * INDEX_BYTES, .moved_bytes = 2 * indices * INDEX_BYTES};

    stages[WRITE_BACK].pipe_cycles[TW_PIPE_VECTOR] = (double)tw_ceil_div(tile->write_back.size, THREADS) * round_cycles;
    stages[WRITE_BACK].traffic = (tw_traffic){.read_bytes = rows * INDEX_BYTES, .written_bytes = winners * INDEX_BYTES};

    cost_scatter(target, tile, winners / indices, &stages[SCATTER]);
    stages[SCATTER].traffic =
        (tw_traffic){.read_bytes = indices * INDEX_BYTES + copied_bytes, .written_bytes = copied_bytes};
    return TW_STITCH_PHASES;
}

void tw_stitch_predict(const tw_target *target, const tw_stitch_tile *tile, tw_prediction *out_prediction)
{
    *out_prediction = (tw_prediction){
        .basis = TW_BASIS_UNVALIDATED,
        .block_dim = tw_stitch_block_dim(tile),
        .tile_count = tile->scatter.count,
        .waves = tile->scatter.count > 0,
        /* After the 16 MiB that the system reserves: each index's destination, then each row's winner. */
        .workspace_bytes = TW_MIB(16) + INDEX_BYTES * (tile->total_tensor_sum + tile->max_index + 1),
        .buffer_bytes[TW_UB] = TW_STITCH_DATA_CACHE,
    };
    if (tw_stitch_is_simd(tile))
        out_prediction->buffer_bytes[TW_UB] += tile->indices_buffer_size + tile->ub_factor * tile->slice_type;
    tw_timed_stage stages[TW_STITCH_PHASES];
    size_t count = describe(target, tile, stages);
    tw_prediction_finish(target, stages, count, 0, out_prediction);
}

void tw_stitch_phase_times(const tw_target *target, const tw_stitch_tile *tile, double out_us[TW_STITCH_PHASES])
{
    tw_timed_stage stages[TW_STITCH_PHASES];
    describe(target, tile, stages);
    for (size_t i = 0; i < TW_STITCH_PHASES; i++)
        out_us[i] = tw_stage_us(target, &stages[i]);
}
