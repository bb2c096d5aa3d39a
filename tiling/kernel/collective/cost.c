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

/* To this many peers at once, in bytes a microsecond. */
static double wire_rate(const tw_target *target, int64_t peers)
{
    if (target->switch_gb_per_s > 0)
        return 1e3 * fmin((double)peers * target->link_gb_per_s, target->switch_gb_per_s);
    return 1e3 * (double)tw_min(peers, LINKS_PER_CHIP) * target->link_gb_per_s;
}

/* The time on the wire of `bytes` for each peer, with peers served a group at a time. */
static double wire_us(const tw_target *target, int64_t peers, int64_t group_size, double bytes)
{
    int64_t rest = peers % group_size;
    return bytes * ((double)(peers - rest) / wire_rate(target, group_size) +
                    (rest > 0 ? (double)rest / wire_rate(target, rest) : 0));
}

/* Two limits that meet in a curve. */
static double rounded_max(double a, double b)
{
    return cbrt(a * a * a + b * b * b);
}

/* Ranks meet in as many rounds as doubling takes to reach them all, and once more for each further group. */
static double link_us(const tw_collective *collective, const tw_target *target, int64_t group_size, const pattern *p,
                      double input_bytes)
{
    const tw_collective_coefficients *c = &tw_coefficients_of(target)->collective;
    int64_t peers = collective->world_size - 1;
    if (peers == 0)
        return 0;
    double ranks = (double)collective->world_size, bytes = p->phases * p->peer_size * input_bytes;
    double meetings = log2(ranks) / 3 + (double)(tw_ceil_div(peers, group_size) - 1);
    double latency_us = meetings * target->link_latency_us, sending_us = wire_us(target, peers, group_size, bytes);

    if (collective->kind == TW_ALL_TO_ALL) {
        double spill = 1 + c->exchange_spill * tw_memory_miss_share(target, 2 * input_bytes);
        return rounded_max(c->exchange_latency_factor * latency_us, sending_us * spill / c->exchange_efficiency);
    }
    double by_cores = bytes * (double)peers / (1e3 * c->core_gb_per_s * ranks) + sending_us / c->core_link_factor;
    double efficiency = c->engine_efficiency * (tw_collective_reduces(collective) ? c->reduce_efficiency : 1);
    return c->latency_factor * latency_us + fmin(by_cores, rounded_max(c->engine_floor_us, sending_us / efficiency));
}

static bool is_measured(const tw_collective *collective, const tw_target *target)
{
    return target->link_gb_per_s == TW_MEASURED_LINK_GB_PER_S &&
           target->switch_gb_per_s == TW_MEASURED_SWITCH_GB_PER_S &&
           target->link_latency_us == TW_MEASURED_LINK_LATENCY_US && collective->world_size <= TW_MEASURED_RANKS;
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
        .basis = is_measured(collective, target) ? TW_BASIS_FITTED : TW_BASIS_UNVALIDATED,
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
        .traffic = {.read_bytes = bytes,
                    .fresh_bytes = bytes,
                    .written_bytes = bytes * uses.output_size,
                    .moved_bytes = bytes * (uses.loads + uses.stores)},
    };
    add_core_work(collective, target, &p, &uses, &stage);
    stage.pipe_cycles[TW_PIPE_LINK] = link_us(collective, target, tile->rank.size, &uses, bytes) * target->clock_mhz;
    tw_prediction_finish(target, &stage, 1, 0, &prediction);
    tw_prediction_set_range(&prediction, tw_coefficients_of(target)->collective.spread);
    int64_t peers = collective->world_size - 1;
    prediction.roofline_us =
        fmax(prediction.roofline_us, wire_us(target, peers, tw_max(peers, 1), uses.phases * uses.peer_size * bytes));
    return prediction;
}
