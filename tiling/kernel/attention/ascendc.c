/*
 * A hand-written attention kernel. Each cube core works with its two vector cores on one task at a time, and the three
 * run a step apart, so the cube's work, the vectors' and the loads of keys overlap. docs/attention.md has the formulas.
 */
#include "tiling/core/arithmetic.h"
#include "tiling/cost/pipeline.h"
#include "tiling/kernel/attention/model.h"
#include "tiling/kernel/matmul/rules.h"
#include "tiling/kernel/vector/rules.h"

#define FRACTAL 16
#define ACCUMULATOR_BYTES 4
/* The scores or results that come in, and what they become. */
#define SLABS_IN_UB 2
/* A softcap's Tanh, against the rest of the work on a score. A judgement: no measurement has one. */
#define SOFTCAP_SHARE 0.5

static const tw_attention_coefficients *coefficients_of(const tw_attention_cut *cut)
{
    return &tw_coefficients_of(cut->target)->attention;
}

static tw_row_order row_order(const tw_workload *workload)
{
    (void)workload;
    return TW_ROWS_BY_TOKEN;
}

static int64_t query_bytes(const tw_attention_cut *cut)
{
    return tw_saturating_mul(tw_round_up(cut->blocks.q, FRACTAL),
                             cut->attention->head_dim * tw_dtype_bytes(cut->attention->dtype));
}

static bool check_cut(const tw_attention_cut *cut, tw_verdict *verdict)
{
    int64_t room = cut->target->buffer_bytes[TW_L1] / 2;
    return TW_RULE(verdict, query_bytes(cut) <= room, "attention.l1-capacity",
                   "a block of %" PRId64 " queries stays in L1 and needs %" PRId64
                   " bytes, and the half that keys leave free has %" PRId64,
                   cut->blocks.q, query_bytes(cut), room);
}

/* The vector cores of one cube core share a block's rows. */
static int64_t rows_per_vector_core(const tw_attention_cut *cut, int64_t q)
{
    return tw_ceil_div(q, tw_max(cut->target->vector_cores / cut->target->cube_cores, 1));
}

static bool check_stage(const tw_attention_cut *cut, tw_attention_stage stage, const tw_stage *tile,
                        tw_verdict *verdict)
{
    if (tile->kind == TW_TILE_VEC) {
        tw_shape slab = tw_attention_slab(cut->attention, stage, cut->blocks.q, cut->blocks.kv);
        tw_vec_problem problem = {slab, TW_FLOAT32, SLABS_IN_UB, .needs_exact_rank = true};
        return tw_vec_check(&problem, cut->target, &tile->vec, verdict);
    }
    tw_matmul product = tw_attention_product(cut->attention, stage, cut->blocks.q, cut->blocks.kv);
    return tw_cube_check(&product, cut->target, &tile->cube, verdict);
}

/* One stage of one step. */
typedef struct {
    double cycles;
    double pipe_cycles[TW_PIPE_COUNT];
    int64_t buffer_bytes[TW_BUFFER_COUNT];
} stage_cost;

/* Where the cube can write to UB, scores and results never leave the chip. */
static bool hands_over_directly(const tw_attention_cut *cut)
{
    return cut->target->generation->limits.enable_matmul_lowering_to_matmul &&
           tw_saturating_mul(rows_per_vector_core(cut, cut->blocks.q),
                             cut->blocks.kv * ACCUMULATOR_BYTES * SLABS_IN_UB) <= cut->target->buffer_bytes[TW_UB];
}

/* Doubles the buffer if it has room for two, and says whether it had. */
static bool double_buffer(const tw_target *target, tw_buffer buffer, stage_cost *cost)
{
    bool has_room = 2 * cost->buffer_bytes[buffer] <= target->buffer_bytes[buffer];
    cost->buffer_bytes[buffer] *= 1 + has_room;
    return has_room;
}

static double overlap(bool overlaps, double a, double b)
{
    return overlaps ? tw_larger(a, b) : a + b;
}

static stage_cost cube_cost(const tw_attention_cut *cut, tw_attention_stage stage, const tw_cube_tile *tile)
{
    const tw_target *target = cut->target;
    tw_matmul whole = tw_attention_product(cut->attention, stage, cut->blocks.q, cut->blocks.kv);
    tw_matmul mean = tw_attention_product(cut->attention, stage, cut->mean_q, cut->mean_kv);
    double m = (double)tw_round_up(mean.m, FRACTAL), k = (double)tw_round_up(mean.k, FRACTAL),
           n = (double)tw_round_up(mean.n, FRACTAL);
    double m_tiles = (double)tw_ceil_div(mean.m, tile->m_l0), n_tiles = (double)tw_ceil_div(mean.n, tile->n_l0);
    double multiplies = m_tiles * n_tiles * (double)tw_ceil_div(mean.k, tile->k_l0),
           bytes = (double)tw_dtype_bytes(mean.dtype);
    stage_cost cost = {0};
    double *pipes = cost.pipe_cycles;

    pipes[TW_PIPE_CUBE] =
        m * k * n / tw_cube_macs_per_cycle(target, mean.dtype) + multiplies * coefficients_of(cut)->mmad_cycles;
    pipes[TW_PIPE_MTE1] =
        bytes * k * (m * n_tiles / target->l1_to_l0a_bytes_per_cycle + n * m_tiles / target->l1_to_l0b_bytes_per_cycle);
    pipes[TW_PIPE_FIXPIPE] = (double)mean.m * n * ACCUMULATOR_BYTES / coefficients_of(cut)->handover_bytes_per_cycle;
    tw_cube_footprint(&whole, tile, cost.buffer_bytes);
    bool has_second_a = double_buffer(target, TW_L0A, &cost), has_second_b = double_buffer(target, TW_L0B, &cost);
    cost.cycles = overlap(double_buffer(target, TW_L0C, &cost), pipes[TW_PIPE_FIXPIPE],
                          overlap(has_second_a && has_second_b, pipes[TW_PIPE_CUBE], pipes[TW_PIPE_MTE1]));
    cost.cycles *= cut->attention->is_latent ? coefficients_of(cut)->latent_slowdown : 1;
    return cost;
}

static stage_cost vector_cost(const tw_attention_cut *cut, tw_attention_stage stage, const tw_vec_tile *tile)
{
    const tw_attention_coefficients *c = coefficients_of(cut);
    tw_shape whole = tw_attention_slab(cut->attention, stage, rows_per_vector_core(cut, cut->blocks.q), cut->blocks.kv);
    tw_shape mean = tw_attention_slab(cut->attention, stage, rows_per_vector_core(cut, cut->mean_q), cut->mean_kv);
    double rows = (double)mean.dims[0], elements = rows * (double)mean.dims[1];
    double pieces = (double)tw_ceil_div(mean.dims[1], tile->shape.dims[1]);
    double each = c->result_cycles;
    stage_cost cost = {0};
    double *pipes = cost.pipe_cycles;

    if (stage == TW_V1)
        each = c->score_cycles * (1 + SOFTCAP_SHARE * cut->attention->has_softcap) +
               c->mask_cycles * cut->masked_steps / cut->steps;
    pipes[TW_PIPE_VECTOR] = elements * each + rows * pieces * c->row_cycles +
                            pieces * (double)tw_ceil_div(mean.dims[0], tile->shape.dims[0]) * c->tile_cycles;
    pipes[TW_PIPE_MTE3] = hands_over_directly(cut) ? 0 : elements * ACCUMULATOR_BYTES / c->handover_bytes_per_cycle;
    cost.buffer_bytes[TW_UB] =
        tw_min(tile->shape.dims[0], whole.dims[0]) * SLABS_IN_UB *
        tw_round_up(tw_min(tile->shape.dims[1], whole.dims[1]) * ACCUMULATOR_BYTES, TW_BLOCK_BYTES);
    cost.cycles = overlap(double_buffer(cut->target, TW_UB, &cost), pipes[TW_PIPE_VECTOR], pipes[TW_PIPE_MTE3]);
    return cost;
}

static stage_cost cost_of(const tw_attention_cut *cut, tw_attention_stage stage, const tw_stage *tile)
{
    return tile->kind == TW_TILE_CUBE ? cube_cost(cut, stage, &tile->cube) : vector_cost(cut, stage, &tile->vec);
}

static double stage_cycles(const tw_attention_cut *cut, tw_attention_stage stage, const tw_stage *tile)
{
    return cost_of(cut, stage, tile).cycles;
}

static double step_key_bytes(const tw_attention_cut *cut)
{
    const tw_attention *a = cut->attention;
    return (double)cut->mean_kv * (double)(a->head_dim + (a->is_latent ? 0 : a->v_dim)) *
           (double)tw_dtype_bytes(a->dtype);
}

/* Heads lie side by side in a cache, so each row of keys or values is a run of its own unless there is one head. */
static double load_cycles(const tw_attention_cut *cut)
{
    const tw_attention *a = cut->attention;
    const tw_attention_coefficients *c = coefficients_of(cut);
    double tensors = a->is_latent || a->v_dim == 0 ? 1 : 2;
    double pages =
        a->top_k || a->block_size ? (double)tw_ceil_div(cut->mean_kv, a->top_k ? FRACTAL : a->block_size) : 1;
    double runs = a->kv_heads > 1 || a->top_k ? (double)cut->mean_kv : 0;
    double cycles =
        step_key_bytes(cut) / c->load_bytes_per_cycle + tensors * (runs * c->key_row_cycles + pages * c->page_cycles);
    return cut->rows == 1 ? cycles * c->one_row_share : cycles;
}

/* Of one step through device memory: scores out and in, weights out and in, and the step's result out and in. */
static double handover_bytes(const tw_attention_cut *cut)
{
    const tw_attention *a = cut->attention;
    double row = (double)cut->mean_kv * (double)(ACCUMULATOR_BYTES + tw_dtype_bytes(a->dtype)) +
                 (double)a->v_dim * ACCUMULATOR_BYTES;
    return hands_over_directly(cut) ? 0 : 2 * (double)cut->mean_q * row;
}

static double hbm_us(const tw_attention_cut *cut, double cores, double workspace_bytes)
{
    const tw_attention *a = cut->attention;
    double key_bytes = tw_attention_key_bytes(a), sets_in_flight = ceil(cores * cut->row_sets / cut->q_blocks);
    double repeats = tw_larger(cut->steps * step_key_bytes(cut) - key_bytes, 0) + cut->steps * handover_bytes(cut);
    double reuse_bytes = key_bytes * tw_smaller(sets_in_flight / cut->row_sets, 1) + workspace_bytes;
    double bytes = tw_attention_read_bytes(a) + tw_attention_written_bytes(a) +
                   repeats * tw_memory_miss_share(cut->target, reuse_bytes / coefficients_of(cut)->l2_reach);
    return bytes / (cut->target->hbm_gb_per_s * 1e3 * coefficients_of(cut)->hbm_efficiency);
}

/* The results of the cores that shared one block's keys meet in device memory. */
static double partial_bytes(const tw_attention_cut *cut)
{
    double parts = cut->blocks.kv_split > 1 ? cut->q_blocks * (double)cut->blocks.kv_split : 0;
    return parts * (double)cut->mean_q * (double)(cut->attention->v_dim + 2) * ACCUMULATOR_BYTES;
}

static double merge_us(const tw_attention_cut *cut)
{
    double cycles =
        2 * partial_bytes(cut) / (double)cut->target->vector_cores / coefficients_of(cut)->handover_bytes_per_cycle;
    return cycles > 0 ? tw_coefficients_of(cut->target)->barrier_us + cycles / cut->target->clock_mhz : 0;
}

/* The public measurements are of dense, forward attention in 16-bit types. */
static tw_basis basis_of(const tw_attention *a)
{
    bool is_measured = a->op == TW_OP_ATTENTION && tw_dtype_bytes(a->dtype) == 2 && !a->has_softcap && !a->window;
    return is_measured ? TW_BASIS_FITTED : TW_BASIS_UNVALIDATED;
}

static tw_prediction predict(const tw_attention_cut *cut, const tw_stage tiles[TW_ATTENTION_STAGES])
{
    const tw_attention *a = cut->attention;
    const tw_target *target = cut->target;
    const tw_attention_coefficients *c = coefficients_of(cut);
    double split = (double)cut->blocks.kv_split, tasks = cut->q_blocks * split;
    double cores = tw_smaller(tasks, (double)target->cube_cores), waves = ceil(tasks / cores);
    double steps = tw_larger(waves * cut->steps / tasks, ceil((double)cut->longest_steps / split));
    double sides[TW_TILE_KIND_COUNT] = {0}, loads = load_cycles(cut), step_us = steps / target->clock_mhz;
    tw_prediction p = {.basis = basis_of(a),
                       .launch_us = c->launch_us,
                       .flops = tw_attention_flops(a),
                       .memory_bytes = tw_attention_read_bytes(a) + tw_attention_written_bytes(a),
                       .block_dim = (int64_t)cores,
                       .tile_count = (int64_t)tasks,
                       .waves = (int64_t)waves};

    for (tw_attention_stage stage = 0; stage < TW_ATTENTION_STAGES; stage++) {
        double repeats = tw_attention_repeats(a, stage);
        stage_cost cost = repeats > 0 ? cost_of(cut, stage, &tiles[stage]) : (stage_cost){0};
        sides[tw_attention_stage_ids[stage].kind] += repeats * cost.cycles;
        for (tw_pipe pipe = 0; pipe < TW_PIPE_COUNT; pipe++)
            p.pipe_us[pipe] += repeats * cost.pipe_cycles[pipe] * step_us;
        for (tw_buffer buffer = 0; buffer < TW_BUFFER_COUNT; buffer++)
            p.buffer_bytes[buffer] = tw_max(p.buffer_bytes[buffer], cost.buffer_bytes[buffer]);
    }
    p.buffer_bytes[TW_L1] = tw_min(p.buffer_bytes[TW_L1] + query_bytes(cut), target->buffer_bytes[TW_L1]);
    p.workspace_bytes = (int64_t)(cores * handover_bytes(cut) + partial_bytes(cut));

    double compute = tw_larger(sides[TW_TILE_CUBE], sides[TW_TILE_VEC]), longest = tw_larger(compute, loads);
    double hidden = sides[TW_TILE_CUBE] + sides[TW_TILE_VEC] + loads - longest;
    double task_cycles = c->task_cycles + (double)cut->mean_q * (double)(a->head_dim + a->v_dim) * c->query_cycles;
    /* Nothing hides in a core's first step. */
    double cycles = steps * (longest + c->overlap_loss * hidden + c->step_cycles) + (1 - c->overlap_loss) * hidden +
                    waves * task_cycles;
    double memory_us = hbm_us(cut, cores, cores * handover_bytes(cut));
    double busy_us = tw_limits_meet(cycles / target->clock_mhz + c->hbm_stall * memory_us, memory_us) + merge_us(cut);

    p.pipe_us[TW_PIPE_MTE2] = tw_larger(loads * step_us, memory_us);
    p.roofline_us =
        tw_larger(tw_cube_peak_us(target, a->dtype, p.flops), p.memory_bytes / (target->hbm_gb_per_s * 1e3));
    p.time_us = p.launch_us + busy_us;
    p.bound = p.launch_us >= busy_us                         ? TW_BOUND_LAUNCH
              : compute * step_us >= p.pipe_us[TW_PIPE_MTE2] ? TW_BOUND_COMPUTE
                                                             : TW_BOUND_MEMORY;
    tw_prediction_set_range(&p, c->spread);
    return p;
}

const tw_attention_model tw_ascendc_attention = {row_order, check_cut, check_stage, stage_cycles, predict};
