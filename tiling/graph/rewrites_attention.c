/* Attention and RotaryEmbedding, which exporters write from opset 23 on, as the operators that define them. */
#include <math.h>

#include "tiling/graph/rewrites.h"

enum { MASK = 3, PAST_KEY = 4, KEY_LENGTHS = 6, POSITIONS = 3 };

static const int64_t swap_heads_and_tokens[] = {0, 2, 1, 3};

/* All zeros once a step has failed. */
static tw_shape shape_of(const tw_inference *in, size_t value)
{
    return in->binder->status == TW_OK ? in->binder->values.items[value].tensor.shape : (tw_shape){0};
}

static size_t concat(tw_inference *in, size_t a, size_t b, int64_t axis)
{
    return tw_emit(in->binder, TW_OP_CONCAT, TW_VALUES(a, b), TW_ATTRS(TW_INT_ATTR("axis", axis)));
}

static size_t slice_last(tw_inference *in, size_t x, int64_t start, int64_t end, int64_t step)
{
    return tw_emit(in->binder, TW_OP_SLICE, TW_VALUES(x),
                   TW_ATTRS(TW_INT_ATTR("starts", start), TW_INT_ATTR("ends", end), TW_INT_ATTR("axes", -1),
                            TW_INT_ATTR("steps", step)));
}

/* A [batch, tokens, hidden] input as [batch, tokens, heads, size]. */
static tw_status split_heads(tw_inference *in, size_t index, const char *attr, size_t *out_value, tw_error *err)
{
    const int64_t *dims = tw_operand(in, index)->shape.dims;
    int64_t heads = tw_parameter_int(in, attr);
    if (heads < 1 || dims[2] % heads != 0)
        return tw_fail(err, TW_INVALID, "an input of rank 3 needs a \"%s\" that divides its %lld columns", attr,
                       (long long)dims[2]);
    *out_value = reshape(in, in->inputs[index], &(tw_shape){4, {dims[0], dims[1], heads, dims[2] / heads}});
    return in->binder->status;
}

/* Q, K and V as [batch, heads, tokens, size], the last two after any past tokens. */
static tw_status arrange_heads(tw_inference *in, size_t out_values[3], tw_error *err)
{
    for (size_t i = 0; i < 3; i++) {
        TW_TRY(tw_need_rank(in, i, 3, 4, err));
        out_values[i] = in->inputs[i];
        if (tw_operand(in, i)->shape.rank == 3) {
            TW_TRY(split_heads(in, i, i == 0 ? "q_num_heads" : "kv_num_heads", &out_values[i], err));
            out_values[i] = transpose(in, out_values[i], swap_heads_and_tokens, 4);
        }
        if (i > 0 && tw_has_operand(in, PAST_KEY + i - 1))
            out_values[i] = concat(in, in->inputs[PAST_KEY + i - 1], out_values[i], 2);
    }
    return in->binder->status;
}

static size_t weigh(tw_inference *in, size_t scores, int64_t tokens, int64_t keys)
{
    if (tw_has_operand(in, MASK) && tw_operand(in, MASK)->dtype == TW_BOOL)
        scores =
            tw_emit(in->binder, TW_OP_WHERE, TW_VALUES(in->inputs[MASK], scores, number(in, -INFINITY)), TW_NO_ATTRS);
    else if (tw_has_operand(in, MASK))
        scores = binary(in, TW_OP_ADD, scores, in->inputs[MASK]);
    if (tw_parameter_int(in, "is_causal")) {
        int64_t past = tw_has_operand(in, PAST_KEY) ? tw_operand(in, PAST_KEY)->shape.dims[2] : 0,
                grid[] = {tokens, keys};
        size_t never = number(in, -INFINITY);
        never = tw_emit(in->binder, TW_OP_EXPAND, TW_VALUES(never), TW_ATTRS(TW_INTS_ATTR("shape", grid, 2)));
        scores = binary(in, TW_OP_ADD, scores,
                        tw_emit(in->binder, TW_OP_TRILU, TW_VALUES(never), TW_ATTRS(TW_INT_ATTR("k", past + 1))));
    }
    return tw_emit(in->binder, TW_OP_SOFTMAX, TW_VALUES(scores), TW_ATTRS(TW_INT_ATTR("axis", -1)));
}

static size_t scale_scores(tw_inference *in, size_t scores, int64_t head_size)
{
    const tw_attr *scale = tw_parameter_get(in, "scale");
    double cap = tw_parameter_get(in, "softcap")->floats[0],
           factor = scale ? scale->floats[0] : 1 / sqrt((double)head_size);
    if (cap <= 0)
        return binary(in, TW_OP_MUL, scores, number(in, factor));
    scores = unary(in, TW_OP_TANH, binary(in, TW_OP_MUL, scores, number(in, factor / cap)));
    return binary(in, TW_OP_MUL, scores, number(in, cap));
}

/* The query heads that share a key head are rows of one product, so keys and values are never repeated. */
tw_status tw_rewrite_attention(tw_inference *in, tw_error *err)
{
    if (in->output_count > 3 || tw_has_operand(in, KEY_LENGTHS))
        return tw_fail(err, TW_UNSUPPORTED, "Attention is planned without qk_matmul_output and nonpad_kv_seqlen");
    size_t qkv[3];
    TW_TRY(arrange_heads(in, qkv, err));
    tw_shape q = shape_of(in, qkv[0]), v = shape_of(in, qkv[2]);
    int64_t batch = q.dims[0], heads = q.dims[1], tokens = q.dims[2], groups = v.dims[1], keys = v.dims[2];
    if (groups == 0 || heads % groups != 0)
        return tw_fail(err, TW_INVALID, "%lld key heads do not divide %lld query heads", (long long)groups,
                       (long long)heads);
    int64_t rows = heads / groups * tokens;
    size_t x = reshape(in, qkv[0], &(tw_shape){4, {batch, groups, rows, q.dims[3]}});
    x = tw_emit(in->binder, TW_OP_MATMUL, TW_VALUES(x, qkv[1]), TW_ATTRS(TW_INT_ATTR("transB", 1)));
    x = reshape(in, scale_scores(in, x, q.dims[3]), &(tw_shape){4, {batch, heads, tokens, keys}});
    x = reshape(in, weigh(in, x, tokens, keys), &(tw_shape){4, {batch, groups, rows, keys}});
    x = reshape(in, binary(in, TW_OP_MATMUL, x, qkv[2]), &(tw_shape){4, {batch, heads, tokens, v.dims[3]}});
    if (tw_operand(in, 0)->shape.rank == 3)
        x = reshape(in, transpose(in, x, swap_heads_and_tokens, 4),
                    &(tw_shape){3, {batch, tokens, tw_saturating_mul(heads, v.dims[3])}});
    for (size_t i = 1; i < in->output_count; i++)
        in->results[i] = qkv[i];
    return tw_rewritten(in, x);
}

/* Cosines or sines, shaped to broadcast over the heads. */
static size_t angles(tw_inference *in, size_t index)
{
    size_t table = in->inputs[index];
    if (tw_has_operand(in, POSITIONS))
        table = binary(in, TW_OP_GATHER, table, in->inputs[POSITIONS]);
    int64_t head_axis = tw_operand(in, 0)->shape.rank == 3 ? 2 : 1;
    return tw_emit(in->binder, TW_OP_UNSQUEEZE, TW_VALUES(table), TW_ATTRS(TW_INT_ATTR("axes", head_axis)));
}

static size_t interleave(tw_inference *in, size_t even, size_t odd)
{
    tw_shape pairs = shape_of(in, even), merged = pairs;
    if (pairs.rank != 4)
        return concat(in, even, odd, -1);
    pairs.dims[pairs.rank++] = 1;
    merged.dims[3] *= 2;
    even = reshape(in, even, &pairs);
    return reshape(in, concat(in, even, reshape(in, odd, &pairs), -1), &merged);
}

tw_status tw_rewrite_rotary(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 3, 4, err));
    size_t x = in->inputs[0];
    if (tw_operand(in, 0)->shape.rank == 3)
        TW_TRY(split_heads(in, 0, "num_heads", &x, err));
    int64_t size = shape_of(in, x).dims[3], turned = tw_parameter_int(in, "rotary_embedding_dim");
    turned = turned ? turned : size;
    if (turned < 0 || turned > size || turned % 2 != 0)
        return tw_fail(err, TW_INVALID, "it must turn an even number of a head's %lld columns", (long long)size);
    bool is_interleaved = tw_parameter_int(in, "interleaved");
    size_t a = is_interleaved ? slice_last(in, x, 0, turned, 2) : slice_last(in, x, 0, turned / 2, 1);
    size_t b = is_interleaved ? slice_last(in, x, 1, turned, 2) : slice_last(in, x, turned / 2, turned, 1);
    size_t cosines = angles(in, 1);
    size_t sines = angles(in, 2);
    size_t real = binary(in, TW_OP_MUL, a, cosines);
    real = binary(in, TW_OP_SUB, real, binary(in, TW_OP_MUL, b, sines));
    size_t imaginary = binary(in, TW_OP_MUL, a, sines);
    imaginary = binary(in, TW_OP_ADD, imaginary, binary(in, TW_OP_MUL, b, cosines));
    size_t result = is_interleaved ? interleave(in, real, imaginary) : concat(in, real, imaginary, -1);
    if (turned < size)
        result = concat(in, result, slice_last(in, x, turned, size, 1), -1);
    return tw_rewritten(in, reshape(in, result, &in->outputs[0].shape));
}
