/* RotaryEmbedding, which exporters write from opset 23 on, as the operators that define it. */
#include "tiling/graph/rewrites.h"

enum { POSITIONS = 3 };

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
