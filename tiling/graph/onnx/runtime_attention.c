/* ONNX Runtime's attentions and rotary embedding, as ONNX's. */
#include <math.h>

#include "tiling/graph/onnx/runtime.h"

enum { Q, K, V, OPERAND_COUNT };

/* What each form comes down to. Absent tensors are TW_NONE. */
typedef struct {
    size_t operands[OPERAND_COUNT]; /* [batch, tokens, hidden]; or for K and V, [batch, heads, tokens, size]. */
    size_t past[2];
    size_t padding; /* Integers: the lengths of the sequences, or a mask of the keys. */
    size_t bias, lengths;
    bool is_causal;
} call;

static call empty_call(const tw_inference *in)
{
    return (call){{TW_NONE, TW_NONE, TW_NONE},           {TW_NONE, TW_NONE}, TW_NONE, TW_NONE, TW_NONE,
                  tw_parameter_int(in, "unidirectional")};
}

static int64_t key_heads(const tw_inference *in)
{
    return tw_parameter_int(in, tw_parameter_get(in, "kv_num_heads") ? "kv_num_heads" : "num_heads");
}

static tw_status check_heads(const tw_inference *in, tw_error *err)
{
    enum { MAX_HEADS = 1 << 16 };
    int64_t heads = tw_parameter_int(in, "num_heads");
    if (heads < 1 || heads > MAX_HEADS || key_heads(in) < 1 || key_heads(in) > heads)
        return tw_fail(err, TW_INVALID, "it needs from 1 to %d heads, and no more for the keys than for the queries",
                       MAX_HEADS);
    return TW_OK;
}

static int64_t tokens_of(const tw_inference *in, size_t value)
{
    tw_shape shape = value == TW_NONE ? (tw_shape){0} : shape_of(in, value);
    return shape.rank < 2 ? 0 : shape.dims[shape.rank - 2];
}

static size_t mask_of(tw_inference *in, const call *c)
{
    if (c->padding == TW_NONE)
        return c->bias;
    int64_t batch = shape_of(in, c->operands[Q]).dims[0],
            keys = tokens_of(in, c->operands[K]) + tokens_of(in, c->past[0]);
    size_t mask;
    if (shape_of(in, c->padding).rank == 1) {
        size_t lengths = reshape(in, slice(in, c->padding, 0, 0, batch), &(tw_shape){4, {batch, 1, 1, 1}});
        mask = binary(in, TW_OP_LESS, count_up(in, keys, 1, TW_INT32), tw_emit_cast(in->binder, lengths, TW_INT32));
    } else {
        mask = tw_emit_cast(in->binder, slice(in, c->padding, -1, 0, keys), TW_BOOL);
        if (shape_of(in, mask).rank == 4)
            mask = slice(in, mask, 2, keys - tokens_of(in, c->operands[Q]), keys);
        mask = reshape(in, mask, &(tw_shape){4, {batch, 1, -1, keys}});
    }
    return c->bias == TW_NONE ? mask : where(in, mask, c->bias, number(in, -INFINITY));
}

/* Gives the result, and then with a `count` of 3, the present keys and values. */
static void attend(tw_inference *in, const call *c, size_t *out_results, size_t count)
{
    tw_attr attrs[TW_MAX_OP_PARAMETERS] = {TW_INT_ATTR("q_num_heads", tw_parameter_int(in, "num_heads")),
                                           TW_INT_ATTR("kv_num_heads", key_heads(in)),
                                           TW_INT_ATTR("is_causal", c->is_causal)};
    size_t attr_count = 3;
    const int64_t window = tw_parameter_int(in, "local_window_size");
    attr_count += forward(in, CHOICES("softcap"), attrs + attr_count);
    if (real_parameter(in, "scale") != 0)
        attrs[attr_count++] = *tw_parameter_get(in, "scale");
    if (window > 0)
        attrs[attr_count++] = (tw_attr){"window", TW_ATTR_INT, 1, &window};
    tw_emit_named(
        in->binder, "Attention",
        TW_VALUES(c->operands[Q], c->operands[K], c->operands[V], mask_of(in, c), c->past[0], c->past[1], c->lengths),
        attrs, attr_count, out_results, count);
}

/* The columns of `x` as Q, K and V. With no sizes, each takes a third. */
static void split_columns(tw_inference *in, size_t x, const int64_t *sizes, size_t out_parts[OPERAND_COUNT])
{
    tw_emit_many(in->binder, TW_OP_SPLIT, &x, 1,
                 (const tw_attr[]){TW_INT_ATTR("axis", -1), TW_INTS_ATTR("split", sizes, OPERAND_COUNT)}, sizes ? 2 : 1,
                 TW_DTYPE_UNSET, out_parts, OPERAND_COUNT);
}

static size_t pick(tw_inference *in, size_t x, int64_t axis, int64_t index)
{
    return tw_emit(in->binder, TW_OP_SQUEEZE, TW_VALUES(slice(in, x, axis, index, index + 1)),
                   TW_ATTRS(TW_INT_ATTR("axes", axis)));
}

/* `positions` are [batch, tokens], and each table has a column for each pair that turns. */
static size_t rotate(tw_inference *in, size_t x, int64_t heads, const size_t tables[2], size_t positions,
                     const char *flag)
{
    return named(
        in, "RotaryEmbedding", TW_VALUES(x, tables[0], tables[1], positions),
        TW_ATTRS(TW_INT_ATTR("num_heads", heads), TW_INT_ATTR("interleaved", tw_parameter_int(in, flag)),
                 TW_INT_ATTR("rotary_embedding_dim", tables[0] == TW_NONE ? 0 : 2 * shape_of(in, tables[0]).dims[1])));
}

/* [batch or 1, tokens]: each sequence's positions, from its first. */
static size_t positions_from(tw_inference *in, size_t firsts, int64_t tokens)
{
    size_t column = reshape(in, tw_emit_cast(in->binder, firsts, TW_INT32), &(tw_shape){2, {-1, 1}});
    return tokens == 1 ? column : plus(in, column, count_up(in, tokens, 1, TW_INT32));
}

static tw_status rotary(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 3, 4, err));
    TW_TRY(tw_need_rank(in, 2, 2, 2, err));
    int64_t heads = tw_parameter_int(in, "num_heads"), pairs = tw_max(tw_operand(in, 2)->shape.dims[1], 1);
    size_t positions = in->inputs[1];
    if (tw_operand(in, 1)->shape.rank < 2)
        positions = positions_from(in, positions, tokens_of(in, in->inputs[0]));
    heads = heads > 0 ? heads : tw_operand(in, 0)->shape.dims[2] / (2 * pairs);
    return tw_rewritten(in, rotate(in, in->inputs[0], heads, &in->inputs[2], positions, "interleaved"));
}

/* Attention and QAttention, after their projection. Their past is one tensor of keys and values. */
static tw_status attend_projected(tw_inference *in, size_t projected, call *c, size_t past, tw_error *err)
{
    const tw_attr *sizes = tw_parameter_get(in, "qkv_hidden_sizes");
    TW_TRY(check_heads(in, err));
    TW_TRY(tw_need_rank(in, 0, 3, 3, err));
    if (sizes && sizes->count != OPERAND_COUNT)
        return tw_fail(err, TW_INVALID, "\"qkv_hidden_sizes\" needs three entries");
    if (tw_parameter_int(in, "past_present_share_buffer"))
        return tw_fail(err, TW_UNSUPPORTED, "how much of its shared cache is in use is not known until it runs");
    split_columns(in, projected, sizes ? sizes->ints : NULL, c->operands);
    for (int64_t i = 0; past != TW_NONE && i < 2; i++)
        c->past[i] = pick(in, past, 0, i);
    if (tw_parameter_int(in, "do_rotary")) {
        int64_t heads = key_heads(in), turned = tw_parameter_int(in, "rotary_embedding_dim");
        tw_shape q = shape_of(in, c->operands[Q]);
        size_t table =
            tw_emit_weight(in->binder, &(tw_shape){3, {1, q.dims[1], (turned ? turned : q.dims[2] / heads) / 2}},
                           tw_operand(in, 0)->dtype);
        for (size_t i = Q; i <= K; i++)
            c->operands[i] =
                named(in, "RotaryEmbedding", TW_VALUES(c->operands[i], table, table),
                      TW_ATTRS(TW_INT_ATTR("num_heads", heads), TW_INT_ATTR("rotary_embedding_dim", turned)));
    }
    size_t results[OPERAND_COUNT];
    attend(in, c, results, in->output_count > 1 ? OPERAND_COUNT : 1);
    for (size_t i = K; in->output_count > 1 && i <= V; i++)
        results[i] = tw_emit(in->binder, TW_OP_UNSQUEEZE, &results[i], 1, TW_ATTRS(TW_INT_ATTR("axes", 0)));
    if (in->output_count > 1)
        in->results[1] = concat(in, results[K], results[V], 0);
    return tw_rewritten(in, results[0]);
}

static tw_status projecting(tw_inference *in, tw_error *err)
{
    enum { WEIGHT = 1, BIAS, PADDING, PAST, SCORE_BIAS };
    call c = empty_call(in);
    c.padding = optional(in, PADDING);
    c.bias = optional(in, SCORE_BIAS);
    size_t projected = plus(in, binary(in, TW_OP_MATMUL, in->inputs[0], in->inputs[WEIGHT]), optional(in, BIAS));
    return attend_projected(in, projected, &c, optional(in, PAST), err);
}

static tw_status quantized(tw_inference *in, tw_error *err)
{
    enum { WEIGHT = 1, BIAS, INPUT_SCALE, WEIGHT_SCALE, PADDING, INPUT_ZERO, WEIGHT_ZERO, PAST };
    const size_t *x = in->inputs;
    call c = empty_call(in);
    c.padding = optional(in, PADDING);
    size_t projected = named(in, "com.microsoft.MatMulIntegerToFloat",
                             TW_VALUES(x[0], x[WEIGHT], x[INPUT_SCALE], x[WEIGHT_SCALE], optional(in, INPUT_ZERO),
                                       optional(in, WEIGHT_ZERO), x[BIAS]),
                             TW_NO_ATTRS);
    return attend_projected(in, projected, &c, optional(in, PAST), err);
}

/* Q, K and V may be packed into Q as [batch, tokens, heads, 3, size], or K and V into K likewise. */
static void unpack(tw_inference *in, call *c)
{
    enum { PACKED_RANK = 5 };
    for (size_t i = Q; i <= V; i++)
        c->operands[i] = optional(in, i);
    size_t first = tw_operand(in, Q)->shape.rank == PACKED_RANK ? Q : K;
    if (!tw_has_operand(in, first) || tw_operand(in, first)->shape.rank != PACKED_RANK)
        return;
    const tw_shape packed = tw_operand(in, first)->shape;
    for (size_t i = first; i <= V; i++)
        c->operands[i] = reshape(in, pick(in, in->inputs[first], 3, (int64_t)(i - first)),
                                 &(tw_shape){3, {packed.dims[0], packed.dims[1], packed.dims[2] * packed.dims[4]}});
}

static tw_status multi_head(tw_inference *in, tw_error *err)
{
    enum { BIAS = 3, PADDING, SCORE_BIAS, PAST_K, PAST_V, PAST_LENGTH };
    TW_TRY(check_heads(in, err));
    if (tw_has_operand(in, PAST_LENGTH))
        return tw_fail(err, TW_UNSUPPORTED, "how much of its shared cache is in use is not known until it runs");
    call c = empty_call(in);
    unpack(in, &c);
    if (c.operands[K] == TW_NONE || c.operands[V] == TW_NONE)
        return tw_fail(err, TW_INVALID, "it needs keys and values, alone or packed");
    int64_t start = 0;
    for (size_t i = Q; tw_has_operand(in, BIAS) && i <= V; i++) {
        tw_shape shape = shape_of(in, c.operands[i]);
        int64_t columns = shape.rank == 4 ? shape.dims[1] * shape.dims[3] : shape.dims[2];
        if (shape.rank == 3)
            c.operands[i] = plus(in, c.operands[i], slice(in, in->inputs[BIAS], 0, start, start + columns));
        start += columns;
    }
    c.padding = optional(in, PADDING);
    c.bias = optional(in, SCORE_BIAS);
    c.past[0] = optional(in, PAST_K);
    c.past[1] = optional(in, PAST_V);
    attend(in, &c, in->results, in->output_count);
    return tw_rewritten(in, in->results[0]);
}

enum { PAST_KEY = 3, PAST_VALUE, LAST_POSITIONS, TOTAL_LENGTH, COSINES, SINES, POSITIONS, SCORE_BIAS, SINKS };

/* A cache with room for all the tokens is written in place. Any other grows by the new ones. */
static bool has_room(const tw_inference *in)
{
    const tw_value *total = tw_has_operand(in, TOTAL_LENGTH) ? tw_operand_value(in, TOTAL_LENGTH) : NULL;
    return tw_has_operand(in, PAST_KEY) && total && total->elements && tw_shape_elements(&total->tensor.shape) == 1 &&
           total->elements->integer <= tokens_of(in, in->inputs[PAST_KEY]);
}

static void write_cache(tw_inference *in, call *c, size_t firsts)
{
    static const int64_t heads_first[] = {0, 2, 1, 3};
    for (size_t i = K; i <= V; i++) {
        tw_shape rows = shape_of(in, c->operands[i]);
        size_t fresh = reshape(in, c->operands[i], &(tw_shape){4, {rows.dims[0], rows.dims[1], key_heads(in), -1}});
        c->operands[i] = tw_emit(in->binder, TW_OP_TENSOR_SCATTER,
                                 TW_VALUES(c->past[i - K], transpose(in, fresh, heads_first, 4), firsts), TW_NO_ATTRS);
        c->past[i - K] = TW_NONE;
    }
}

static tw_status grouped_query(tw_inference *in, tw_error *err)
{
    TW_TRY(check_heads(in, err));
    TW_TRY(tw_need_rank(in, Q, 3, 3, err));
    if (in->input_count > SINKS + 1 || !tw_has_operand(in, LAST_POSITIONS))
        return tw_fail(err, TW_UNSUPPORTED, "it is planned with seqlens_k, and a cache that is not quantised");
    call c = empty_call(in);
    int64_t heads = tw_parameter_int(in, "num_heads"), tokens = tokens_of(in, in->inputs[Q]);
    int64_t size = tw_operand(in, Q)->shape.dims[2] / (heads + 2 * key_heads(in));
    for (size_t i = Q; i <= V; i++)
        c.operands[i] = optional(in, i);
    if (!tw_has_operand(in, K))
        split_columns(in, in->inputs[Q], (const int64_t[]){heads * size, key_heads(in) * size, key_heads(in) * size},
                      c.operands);
    size_t lasts = reshape(in, tw_emit_cast(in->binder, in->inputs[LAST_POSITIONS], TW_INT32), &(tw_shape){1, {-1}});
    size_t firsts = tokens == 1 ? lasts : plus(in, lasts, tw_emit_number(in->binder, (double)(1 - tokens), TW_INT32));
    size_t positions = tw_has_operand(in, POSITIONS) ? in->inputs[POSITIONS] : positions_from(in, firsts, tokens);
    for (size_t i = Q; tw_parameter_int(in, "do_rotary") && i <= K; i++)
        c.operands[i] =
            rotate(in, c.operands[i], i == Q ? heads : key_heads(in),
                   (const size_t[]){optional(in, COSINES), optional(in, SINES)}, positions, "rotary_interleaved");
    c.is_causal = true;
    c.bias = optional(in, SCORE_BIAS);
    c.past[0] = optional(in, PAST_KEY);
    c.past[1] = optional(in, PAST_VALUE);
    if (has_room(in)) {
        write_cache(in, &c, firsts);
        c.lengths = tw_emit_cast(in->binder, plus(in, lasts, tw_emit_number(in->binder, 1, TW_INT32)), TW_INT64);
    }
    attend(in, &c, in->results, in->output_count);
    return tw_rewritten(in, in->results[0]);
}

#define HEADS INT("num_heads", REQUIRED), FLOAT("scale", 0)
#define MASKED HEADS, FLAG("unidirectional", 0), IGNORED("mask_filter_value")

static const tw_op_parameter projection[] = {MASKED,
                                             FLAG("do_rotary", 0),
                                             INT("rotary_embedding_dim", .fallback = 0),
                                             FLAG("past_present_share_buffer", 0),
                                             INTS("qkv_hidden_sizes", OPTIONAL),
                                             END};

const tw_op_info tw_runtime_attention_ops[] = {
    {MICROSOFT("Attention"), 2, 7, projecting, projection, 1},
    {MICROSOFT("GroupQueryAttention"), 1, 14, grouped_query,
     PARAMETERS(HEADS, INT("kv_num_heads", REQUIRED), FLOAT("softcap", 0), INT("local_window_size", .fallback = -1),
                FLAG("do_rotary", 0), FLAG("rotary_interleaved", 0), OTHERS_IGNORED),
     3},
    {MICROSOFT("MultiHeadAttention"), 1, 10, multi_head, PARAMETERS(MASKED), 3},
    {MICROSOFT("QAttention"), 5, 9, quantized, projection, 1},
    {MICROSOFT("RotaryEmbedding"), 4, 4, rotary,
     PARAMETERS(INT("num_heads", .fallback = 0), FLAG("interleaved", 0), OTHERS_IGNORED)},
    {0},
};
