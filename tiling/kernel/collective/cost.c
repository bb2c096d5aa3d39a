#include "tiling/kernel/collective/cost.h"

#include <math.h>

#include "tiling/core/arithmetic.h"
#include "tiling/cost/instruction.h"
#include "tiling/cost/pipeline.h"

/* A server joins eight chips, each to each. Peers beyond that are taken to share the same links. */
#define LINKS_PER_CHIP 7

/* In units of one rank's input. */
typedef struct {
    double phases;    /* Exchanges, each of which waits for the one before. */
    double peer_size; /* Sent to each peer in each phase. */
    double output_size;
    double loads, stores; /* Through UB. */
} pattern;

/* Each rank sends straight to every peer. An AllReduce is a ReduceScatter and then an AllGather of the sums. */
static pattern pattern_of(const tw_collective *collective)
{
    double ranks = (double)collective->world_size;
    const pattern patterns[TW_COLLECTIVE_COUNT] = {
        [TW_ALL_GATHER] = {1, 1, ranks, 1, ranks},
        [TW_ALL_REDUCE] = {2, 1 / ranks, 1, 2, 2},
        [TW_REDUCE_SCATTER] = {1, 1 / ranks, 1 / ranks, 2, 1 + 1 / ranks},
        [TW_ALL_TO_ALL] = {1, 1 / ranks, 1, 1, 1},
    };
    return patterns[collective->kind];
}

/* Peers are served a group at a time, and each group costs one latency. */
static double link_us(const tw_collective *collective, const tw_target *target, int64_t group_size, const pattern *p,
                      double input_bytes)
{
    int64_t peers = collective->world_size - 1, whole_groups = peers / group_size, rest = peers % group_size;
    double turns = (double)whole_groups * fmax(1, (double)group_size / LINKS_PER_CHIP) +
                   (rest > 0 ? fmax(1, (double)rest / LINKS_PER_CHIP) : 0);
    double peer_us = p->peer_size * input_bytes / (target->link_gb_per_s * 1e3);
    return p->phases * (turns * peer_us + (double)tw_ceil_div(peers, group_size) * target->link_latency_us);
}

typedef struct {
    int64_t rows, columns, count;
    int64_t copies; /* In UB. */
} piece;

static int64_t piece_count(const tw_dist_split *split, int64_t extent, int64_t size)
{
    return tw_max(tw_ceil_div(extent, size), tw_min(split->count + 1, extent));
}

/* A piece that UB cannot hold goes in parts that it can. */
static piece piece_of(const tw_collective *collective, const tw_target *target, const tw_dist_tile *tile)
{
    int64_t capacity = target->buffer_bytes[TW_UB];
    piece p = {.rows = tw_dist_piece(&tile->row, collective->rows),
               .columns = tw_dist_piece(&tile->col, collective->columns)};
    while (p.columns > 1 && tw_dist_footprint(collective, 1, p.columns) > capacity)
        p.columns = tw_ceil_div(p.columns, 2);
    p.rows = tw_max(1, tw_min(p.rows, capacity / tw_dist_footprint(collective, 1, p.columns)));
    p.count =
        piece_count(&tile->row, collective->rows, p.rows) * piece_count(&tile->col, collective->columns, p.columns);
    p.copies = tw_dist_footprint(collective, p.rows, p.columns) <= capacity / 2 ? 2 : 1;
    return p;
}

static void add_core_work(const tw_collective *collective, const tw_target *target, const piece *p, const pattern *uses,
                          tw_timed_stage *stage)
{
    double size = (double)tw_dtype_bytes(collective->dtype), waves = stage->steps;
    tw_copy copy = {
        .count = waves * uses->loads,
        .bytes = (double)(p->rows * p->columns) * size,
        .row_bytes = (double)p->columns * size,
        .gap_bytes = (double)(collective->columns - p->columns) * size,
    };
    stage->pipe_cycles[TW_PIPE_MTE2] = tw_copy_cycles(target, TW_UNIT_VECTOR, &copy);
    copy.count = waves * uses->stores;
    copy.is_store = true;
    stage->pipe_cycles[TW_PIPE_MTE3] = tw_copy_cycles(target, TW_UNIT_VECTOR, &copy);
    stage->pipe_cycles[TW_PIPE_SCALAR] = waves * uses->phases * tw_coefficients_of(target)->tile_cycles;
    if (tw_collective_reduces(collective))
        stage->pipe_cycles[TW_PIPE_VECTOR] =
            waves *
            tw_instruction_cycles(target, TW_INSTRUCTION_ADD, collective->dtype, 1, (double)(p->rows * p->columns));
    stage->is_serial[TW_PIPE_MTE2] = p->copies == 1;
}

tw_prediction tw_collective_predict(const tw_collective *collective, const tw_target *target, const tw_dist_tile *tile)
{
    pattern uses = pattern_of(collective);
    piece p = piece_of(collective, target, tile);
    int64_t elements = collective->rows * collective->columns,
            input_bytes = elements * tw_dtype_bytes(collective->dtype);
    bool reduces = tw_collective_reduces(collective);
    tw_prediction prediction = {
        .basis = TW_BASIS_UNVALIDATED,
        .flops = reduces ? (double)elements * (1 - uses.peer_size) : 0,
        .block_dim = tw_min(p.count, target->vector_cores),
        .tile_count = p.count,
        .waves = tw_ceil_div(p.count, target->vector_cores),
        .buffer_bytes[TW_UB] = p.copies * tw_dist_footprint(collective, p.rows, p.columns),
        .workspace_bytes = reduces ? input_bytes : 0, /* Where the peers' shares land before they are summed. */
    };
    double bytes = (double)input_bytes;
    tw_timed_stage stage = {
        .unit = TW_UNIT_VECTOR,
        .steps = (double)prediction.waves,
        .traffic = {bytes, bytes * uses.output_size, .moved_bytes = bytes * (uses.loads + uses.stores)},
    };
    add_core_work(collective, target, &p, &uses, &stage);
    stage.pipe_cycles[TW_PIPE_LINK] = link_us(collective, target, tile->rank.size, &uses, bytes) * target->clock_mhz;
    tw_prediction_finish(target, &stage, 1, 0, &prediction);
    double sent_bytes = uses.phases * uses.peer_size * bytes * (double)(collective->world_size - 1);
    double links = (double)tw_max(1, tw_min(collective->world_size - 1, LINKS_PER_CHIP));
    prediction.roofline_us = fmax(prediction.roofline_us, sent_bytes / (links * target->link_gb_per_s * 1e3));
    return prediction;
}
