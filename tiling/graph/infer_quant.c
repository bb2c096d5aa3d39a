/* Inference for the operators that quantise and dequantise. */
#include <math.h>

#include "tiling/graph/quantized.h"
#include "tiling/graph/rewrites.h"

double tw_quantized_most(tw_dtype dtype)
{
    static const double floats[TW_DTYPE_COUNT] = {
        [TW_FLOAT8_E4M3FN] = 448,     [TW_FLOAT8_E4M3FNUZ] = 240, [TW_FLOAT8_E5M2] = 57344,
        [TW_FLOAT8_E5M2FNUZ] = 57344, [TW_HIFLOAT8] = 32768,      [TW_FLOAT4_E2M1] = 6,
    };
    if (tw_dtype_is_float(dtype))
        return floats[dtype] > 0 ? floats[dtype] : INFINITY;
    return ldexp(1, tw_dtypes[dtype].bits - (tw_dtypes[dtype].kind == TW_KIND_SIGNED)) - 1;
}

double tw_quantized_least(tw_dtype dtype)
{
    if (tw_dtypes[dtype].kind == TW_KIND_UNSIGNED)
        return 0;
    return -tw_quantized_most(dtype) - !tw_dtype_is_float(dtype);
}

/* The type that an attribute names, else the declared output's, else `fallback`. The attribute then holds it. */
static tw_dtype settle_dtype(tw_inference *in, const char *name, tw_dtype fallback)
{
    tw_dtype dtype = tw_parameter_get(in, name) ? tw_dtype_from_onnx(tw_parameter_int(in, name))
                     : in->declared->dtype      ? in->declared->dtype
                                                : fallback;
    tw_parameter_set(in, TW_INT_ATTR(name, tw_dtypes[dtype].onnx));
    return dtype;
}

static tw_status check_scale(tw_inference *in, tw_error *err)
{
    const tw_shape *x = &tw_operand(in, 0)->shape, *scale = &tw_operand(in, 1)->shape;
    int64_t block = tw_parameter_int(in, "block_size");
    if (block < 0 || block > TW_MAX_EXTENT)
        return tw_fail(err, TW_INVALID, "\"block_size\" must be from 0 to 2^40, not %lld", (long long)block);
    if (block == 0 && tw_shape_elements(scale) == 1) {
        tw_parameter_drop(in, "axis");
        return TW_OK;
    }
    size_t axis;
    TW_TRY(tw_normal_axis(tw_parameter_get(in, "axis") ? tw_parameter_int(in, "axis") : 1, x->rank, &axis, err));
    tw_parameter_set(in, TW_INT_ATTR("axis", (int64_t)axis));
    tw_shape expected = {1, {x->dims[axis]}};
    if (block > 0) {
        expected = *x;
        expected.dims[axis] = tw_ceil_div(x->dims[axis], block);
    }
    if (!tw_shape_equal(scale, &expected))
        return tw_fail(err, TW_INVALID, "mismatched shapes: the scale (input 1) is %s, and axis %zu of %s needs %s%s",
                       tw_shape_text(scale).text, axis, tw_shape_text(x).text, tw_shape_text(&expected).text,
                       block > 0 ? " with this block_size" : " or one number");
    if (block > 0 && x->dims[axis] % block != 0)
        in->unplannable = "it is planned only where block_size divides the axis";
    return TW_OK;
}

static tw_status check_scale_and_zero(tw_inference *in, tw_error *err)
{
    const tw_tensor *scale = tw_operand(in, 1);
    if (!tw_dtype_is_float(scale->dtype))
        return tw_fail(err, TW_INVALID, "the scale (input 1) must be floating-point, not %s",
                       tw_dtype_name(scale->dtype));
    TW_TRY(check_scale(in, err));
    if (!tw_has_operand(in, 2))
        return TW_OK;
    const tw_shape *zero = &tw_operand(in, 2)->shape;
    if (tw_shape_equal(zero, &scale->shape) || (tw_shape_elements(zero) == 1 && tw_shape_elements(&scale->shape) == 1))
        return TW_OK;
    return tw_fail(err, TW_INVALID, "mismatched shapes: the zero point (input 2) is %s, and the scale is %s",
                   tw_shape_text(zero).text, tw_shape_text(&scale->shape).text);
}

tw_status tw_infer_quantize(tw_inference *in, tw_error *err)
{
    TW_TRY(check_scale_and_zero(in, err));
    tw_dtype dtype = settle_dtype(in, "output_dtype", tw_has_operand(in, 2) ? tw_operand(in, 2)->dtype : TW_UINT8);
    if (tw_dtypes[dtype].bits > 16 || tw_dtypes[dtype].kind == TW_KIND_BOOL)
        return tw_fail(err, TW_INVALID, "it quantises to a number of 16 bits or fewer, not to %s",
                       tw_dtype_name(dtype));
    in->outputs[0].dtype = dtype;
    return TW_OK;
}

tw_status tw_infer_dequantize(tw_inference *in, tw_error *err)
{
    TW_TRY(check_scale_and_zero(in, err));
    tw_dtype scale = tw_operand(in, 1)->dtype;
    tw_dtype dtype = settle_dtype(in, "output_dtype", tw_dtypes[scale].bits >= 16 ? scale : TW_FLOAT32);
    if (!tw_dtype_is_float(dtype))
        return tw_fail(err, TW_INVALID, "it gives a floating-point type, not %s", tw_dtype_name(dtype));
    in->outputs[0].dtype = dtype;
    return tw_take_in_product(in, err);
}

/* Smoothing is a Mul, and blocks are shorter rows. */
static tw_status rewrite_into_rows(tw_inference *in, int64_t block, tw_error *err)
{
    const tw_tensor x = *tw_operand(in, 0);
    size_t last = x.shape.rank - 1, rows = in->inputs[0];
    if (tw_has_operand(in, 1)) {
        TW_TRY(tw_need_broadcast_to(in, 1, &x.shape, err));
        rows = binary(in, TW_OP_MUL, rows, tw_emit_cast(in->binder, in->inputs[1], x.dtype));
    }
    tw_shape scales = x.shape;
    scales.rank = last;
    if (block > 0) {
        scales.dims[scales.rank++] = x.shape.dims[last] / block;
        rows = reshape(in, rows, &(tw_shape){2, {tw_shape_elements(&scales), block}});
    }
    size_t results[2];
    tw_emit_many(in->binder, in->op, TW_VALUES(rows),
                 TW_ATTRS(*tw_parameter_get(in, "to"), *tw_parameter_get(in, "scale_dtype")), TW_DTYPE_UNSET, results,
                 in->output_count);
    if (in->output_count > 1)
        in->results[1] = reshape(in, results[1], &scales);
    return tw_rewritten(in, reshape(in, results[0], &x.shape));
}

tw_status tw_infer_dynamic_quant(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 1, TW_MAX_RANK, err));
    const tw_tensor *x = tw_operand(in, 0);
    int64_t block = tw_parameter_int(in, "block_size"), length = x->shape.dims[x->shape.rank - 1];
    tw_dtype to = settle_dtype(in, "to", TW_INT8);
    if (!tw_dtype_is_float(x->dtype))
        return tw_fail(err, TW_INVALID, "input 0 must be floating-point, not %s", tw_dtype_name(x->dtype));
    if (!tw_dtype_is_quantized(to) || tw_dtypes[to].kind == TW_KIND_UNSIGNED)
        return tw_fail(err, TW_INVALID, "it quantises to a signed type of 8 bits or fewer, not to %s",
                       tw_dtype_name(to));
    if (block < 0 || (block > 0 && length % block != 0))
        return tw_fail(err, TW_INVALID, "a block_size of %lld does not divide rows of %lld", (long long)block,
                       (long long)length);
    if (!tw_parameter_get(in, "scale_dtype"))
        tw_parameter_set(in, TW_INT_ATTR("scale_dtype", tw_dtypes[TW_FLOAT32].onnx));
    tw_dtype scale = tw_dtype_from_onnx(tw_parameter_int(in, "scale_dtype"));
    if (!tw_dtype_is_float(scale))
        return tw_fail(err, TW_INVALID, "\"scale_dtype\" must be floating-point, not %s", tw_dtype_name(scale));
    if (block > 0 || tw_has_operand(in, 1))
        return rewrite_into_rows(in, block, err);
    in->outputs[0].dtype = to;
    if (in->output_count > 1) {
        in->outputs[1].shape.rank--;
        in->outputs[1].dtype = scale;
    }
    return TW_OK;
}

/* The least or greatest of all elements and 0. */
static size_t extreme(tw_inference *in, tw_op reduction, tw_op fold)
{
    size_t found = tw_emit(in->binder, reduction, in->inputs, 1, TW_ATTRS(TW_INT_ATTR("keepdims", 0)));
    return binary(in, fold, found, number(in, 0));
}

tw_status tw_rewrite_dynamic_quantize(tw_inference *in, tw_error *err)
{
    (void)err;
    size_t least = extreme(in, TW_OP_REDUCE_MIN, TW_OP_MIN), most = extreme(in, TW_OP_REDUCE_MAX, TW_OP_MAX);
    size_t range = binary(in, TW_OP_SUB, most, least);
    size_t scale = binary(in, TW_OP_DIV, range, number(in, tw_quantized_most(TW_UINT8)));
    size_t zero = binary(in, TW_OP_QUANTIZE_LINEAR, unary(in, TW_OP_NEG, least), scale);
    if (in->output_count > 1)
        in->results[1] = scale;
    if (in->output_count > 2)
        in->results[2] = zero;
    return tw_rewritten(in,
                        tw_emit(in->binder, TW_OP_QUANTIZE_LINEAR, TW_VALUES(in->inputs[0], scale, zero), TW_NO_ATTRS));
}
