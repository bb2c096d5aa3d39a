#include "tiling/kernel/attention/cut.h"

#include <math.h>

#include "tiling/core/arithmetic.h"

/* Past this many blocks of queries in a set, an even sample of them stands for all. */
#define MOST_WALKED_BLOCKS 64

const tw_stage_id tw_attention_stage_ids[] = {
    {"c1", TW_TILE_CUBE}, {"v1", TW_TILE_VEC}, {"c2", TW_TILE_CUBE}, {"v2", TW_TILE_VEC}, {"", TW_TILE_BLOCKS}, {NULL},
};

typedef struct {
    int64_t first, end;
} span;

/* The keys that a token sees: at least one, so that every row has a softmax. */
static span seen_by(const tw_attention *a, int64_t token)
{
    if (a->top_k || !a->is_causal)
        return (span){0, a->top_k ? a->top_k : a->kv_len};
    int64_t end = tw_max(token + 1 + a->kv_len - a->q_len, 1);
    return (span){a->window ? tw_max(end - a->window, 0) : 0, end};
}

static span tokens_of(const tw_attention *a, const tw_attention_cut *cut, int64_t block)
{
    if (cut->order == TW_ROWS_OF_ONE_TOKEN)
        return (span){0, a->q_len};
    int64_t first = block * cut->blocks.q, last = tw_min(first + cut->blocks.q, cut->rows) - 1;
    int64_t heads = cut->order == TW_ROWS_BY_TOKEN ? a->q_heads / a->kv_heads : 1;
    return (span){first / heads, last / heads + 1};
}

tw_attention_cut tw_attention_cut_of(const tw_attention *a, const tw_target *target, tw_row_order order,
                                     const tw_blocks_tile *blocks)
{
    /* Where each token picks its own keys, only its heads share them. */
    int64_t heads = order == TW_ROWS_OF_ONE_HEAD ? 1 : a->q_heads / a->kv_heads,
            tokens = a->top_k || order == TW_ROWS_OF_ONE_TOKEN ? 1 : a->q_len;
    tw_attention_cut cut = {a, target, order, *blocks, .rows = heads * tokens, .keys = a->top_k ? a->top_k : a->kv_len};
    int64_t q = cut.blocks.q = tw_min(blocks->q, cut.rows), kv = cut.blocks.kv = tw_min(blocks->kv, cut.keys);
    int64_t count = tw_ceil_div(cut.rows, q), walked = tw_min(count, MOST_WALKED_BLOCKS);
    double keys = 0;
    for (int64_t i = 0; i < walked; i++) {
        span block = tokens_of(a, &cut, (int64_t)(((double)i + 0.5) * (double)count / (double)walked));
        span early = seen_by(a, block.first), late = seen_by(a, block.end - 1);
        int64_t first = early.first / kv, end = tw_ceil_div(late.end, kv);
        int64_t first_clear = tw_ceil_div(late.first, kv), end_clear = early.end == cut.keys ? end : early.end / kv;
        cut.steps += (double)(end - first);
        cut.masked_steps += (double)(end - first - (a->mask ? 0 : tw_max(end_clear - first_clear, 0)));
        cut.longest_steps = tw_max(cut.longest_steps, end - first);
        keys += (double)(tw_min(end * kv, cut.keys) - first * kv);
    }
    cut.mean_q = tw_ceil_div(cut.rows, count);
    cut.mean_kv = (int64_t)ceil(keys / cut.steps);
    cut.row_sets = (double)a->batch * (double)a->q_heads * (double)a->q_len / (double)cut.rows;
    cut.q_blocks = cut.row_sets * (double)count;
    cut.steps *= cut.q_blocks / (double)walked;
    cut.masked_steps *= cut.q_blocks / (double)walked;
    return cut;
}

double tw_attention_repeats(const tw_attention *a, tw_attention_stage stage)
{
    static const double indexer[TW_ATTENTION_STAGES] = {[TW_C1] = 1, [TW_V1] = 0.5};
    static const double gradient[TW_ATTENTION_STAGES] = {[TW_C1] = 2, [TW_V1] = 1.5, [TW_C2] = 3, [TW_V2] = 1};
    return a->op == TW_OP_ATTENTION_INDEXER ? indexer[stage] : a->op == TW_OP_ATTENTION_GRAD ? gradient[stage] : 1;
}

tw_matmul tw_attention_product(const tw_attention *a, tw_attention_stage stage, int64_t q, int64_t kv)
{
    return (tw_matmul){.batch = 1,
                       .m = q,
                       .k = stage == TW_C1 ? a->head_dim : kv,
                       .n = stage == TW_C1 ? kv : a->v_dim,
                       .a_batch = 1,
                       .b_batch = 1,
                       .rank = 2,
                       .dtype = a->dtype,
                       .out_dtype = a->dtype == TW_INT8 ? TW_INT32 : TW_FLOAT32,
                       .transpose_b = stage == TW_C1};
}

tw_shape tw_attention_slab(const tw_attention *a, tw_attention_stage stage, int64_t q, int64_t kv)
{
    return (tw_shape){2, {q, stage == TW_V1 ? kv : a->v_dim}};
}

static double row_bytes(const tw_attention *a, int64_t columns)
{
    return (double)columns * (double)tw_dtype_bytes(a->dtype);
}

static double query_rows(const tw_attention *a)
{
    return (double)a->batch * (double)a->q_heads * (double)a->q_len;
}

double tw_attention_key_bytes(const tw_attention *a)
{
    double keys = a->top_k ? fmin((double)a->top_k * (double)a->q_len, (double)a->kv_len)
                           : (double)(a->kv_len - seen_by(a, 0).first);
    return (double)a->batch * (double)a->kv_heads * keys * row_bytes(a, a->head_dim + (a->is_latent ? 0 : a->v_dim));
}

double tw_attention_read_bytes(const tw_attention *a)
{
    int64_t columns = a->head_dim + (a->op == TW_OP_ATTENTION_GRAD ? a->v_dim : 0);
    return query_rows(a) * row_bytes(a, columns) + tw_attention_key_bytes(a) +
           (a->mask ? (double)tw_tensor_bytes(a->mask) : 0);
}

double tw_attention_written_bytes(const tw_attention *a)
{
    if (a->op == TW_OP_ATTENTION_INDEXER)
        return tw_attention_pairs(a) / (double)a->q_heads * (double)tw_dtype_bytes(TW_FLOAT32);
    if (a->op == TW_OP_ATTENTION_GRAD)
        return query_rows(a) * row_bytes(a, a->head_dim) + tw_attention_key_bytes(a);
    return query_rows(a) * row_bytes(a, a->v_dim);
}

/* The sum of min(i, limit) for i from 1 to `end`. */
static double ramp(double end, double limit)
{
    double rising = fmax(fmin(end, limit), 0);
    return rising * (rising + 1) / 2 + fmax(end - limit, 0) * limit;
}

double tw_attention_flops(const tw_attention *a)
{
    double pairs = tw_attention_pairs(a), keys = (double)a->kv_len, limit = a->window ? (double)a->window : keys;
    if (a->is_causal && !a->top_k)
        pairs = (double)a->batch * (double)a->q_heads * (ramp(keys, limit) - ramp(keys - (double)a->q_len, limit));
    return 2 * pairs * tw_attention_pair_macs(a);
}
