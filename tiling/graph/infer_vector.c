/* Inference for elementwise operators, reductions and normalizations. */
#include "tiling/graph/inference.h"

/* Before this opset, Softmax flattened the axes from its own on. */
enum { SOFTMAX_ON_ONE_AXIS = 13 };

tw_status tw_need_rank(const tw_inference *in, size_t index, size_t min, size_t max, tw_error *err)
{
    size_t rank = tw_operand(in, index)->shape.rank;
    if (rank >= min && rank <= max)
        return TW_OK;
    return tw_fail(err, TW_INVALID, "input %zu has rank %zu, and needs %s%zu", index, rank,
                   min == max   ? ""
                   : rank < min ? "at least "
                                : "at most ",
                   rank < min ? min : max);
}

tw_status tw_need_same_dtype(const tw_inference *in, size_t first, size_t other, tw_error *err)
{
    tw_dtype a = tw_operand(in, first)->dtype, b = tw_operand(in, other)->dtype;
    if (a == b)
        return TW_OK;
    return tw_fail(err, TW_INVALID, "inputs %zu and %zu must have the same element type (dtype), and have %s and %s",
                   first, other, tw_dtype_name(a), tw_dtype_name(b));
}

bool tw_broadcast(tw_inference *in, tw_shape *shape, const tw_shape *other)
{
    tw_shape result = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (size_t back = 1; back <= result.rank; back++) {
        int64_t a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        int64_t b = back <= other->rank ? other->dims[other->rank - back] : 1;
        if (a != b && a != 1 && b != 1) {
            tw_note_clash(in, a, b);
            return false;
        }
        result.dims[result.rank - back] = a == 1 ? b : a;
    }
    *shape = result;
    return true;
}

tw_status tw_need_broadcast_to(tw_inference *in, size_t index, const tw_shape *shape, tw_error *err)
{
    tw_shape widened = *shape;
    const tw_shape *own = &tw_operand(in, index)->shape;
    if (tw_broadcast(in, &widened, own) && tw_shape_equal(&widened, shape))
        return TW_OK;
    return tw_fail(err, TW_INVALID, "input %zu has shape %s, which does not broadcast to %s", index,
                   tw_shape_text(own).text, tw_shape_text(shape).text);
}

tw_status tw_infer_same(tw_inference *in, tw_error *err)
{
    (void)in, (void)err;
    return TW_OK;
}

tw_status tw_infer_pow(tw_inference *in, tw_error *err)
{
    tw_shape *shape = &in->outputs[0].shape;
    for (size_t i = 1; i < in->input_count; i++) {
        if (!tw_broadcast(in, shape, &tw_operand(in, i)->shape))
            return tw_fail(err, TW_INVALID, "mismatched shapes: %s and %s do not broadcast", tw_shape_text(shape).text,
                           tw_shape_text(&tw_operand(in, i)->shape).text);
    }
    return TW_OK;
}

tw_status tw_infer_binary(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_same_dtype(in, 0, in->input_count - 1, err));
    return tw_infer_pow(in, err);
}

tw_status tw_infer_predicate(tw_inference *in, tw_error *err)
{
    in->outputs[0].dtype = TW_BOOL;
    return tw_infer_binary(in, err);
}

static tw_status need_bool(const tw_inference *in, tw_error *err)
{
    tw_dtype dtype = tw_operand(in, 0)->dtype;
    return dtype == TW_BOOL ? TW_OK : tw_fail(err, TW_INVALID, "input 0 must be bool, not %s", tw_dtype_name(dtype));
}

tw_status tw_infer_logic(tw_inference *in, tw_error *err)
{
    TW_TRY(need_bool(in, err));
    return tw_infer_binary(in, err);
}

tw_status tw_infer_extremum(tw_inference *in, tw_error *err)
{
    if (in->input_count == 2)
        return tw_infer_binary(in, err);
    size_t result = in->inputs[0];
    for (size_t i = 1; i < in->input_count; i++)
        result = tw_emit(in->binder, in->op, TW_VALUES(result, in->inputs[i]), TW_NO_ATTRS);
    return tw_rewritten(in, result);
}

tw_status tw_infer_where(tw_inference *in, tw_error *err)
{
    TW_TRY(need_bool(in, err));
    TW_TRY(tw_need_same_dtype(in, 1, 2, err));
    in->outputs[0].dtype = tw_operand(in, 1)->dtype;
    return tw_infer_pow(in, err);
}

tw_status tw_infer_cast(tw_inference *in, tw_error *err)
{
    tw_dtype to = tw_parameter_get(in, "to") ? tw_dtype_from_onnx(tw_parameter_int(in, "to")) : in->declared->dtype;
    if (to == TW_DTYPE_UNSET)
        return tw_fail(err, TW_INVALID, "it needs the attribute \"to\", or an output with a type");
    if (to == tw_operand(in, 0)->dtype)
        return tw_rewritten(in, in->inputs[0]);
    tw_parameter_set(in, TW_INT_ATTR("to", tw_dtypes[to].onnx));
    in->outputs[0].dtype = to;
    return TW_OK;
}

/* Constant bounds become attributes. If either is computed, it is a Max and then a Min. */
tw_status tw_infer_clip(tw_inference *in, tw_error *err)
{
    (void)err;
    static const char *const names[] = {NULL, "min", "max"};
    tw_dtype dtype = tw_operand(in, 0)->dtype;
    bool is_computed = false;
    for (size_t i = 1; i < TW_COUNT(names); i++) {
        const tw_value *bound = tw_has_operand(in, i) ? tw_operand_value(in, i) : NULL;
        if (bound && bound->elements && tw_shape_elements(&bound->tensor.shape) == 1) {
            bool is_float = tw_dtype_is_float(bound->tensor.dtype);
            tw_parameter_set(
                in, TW_FLOAT_ATTR(names[i], is_float ? bound->elements->real : (double)bound->elements->integer));
        } else if (bound) {
            is_computed = true;
        }
    }
    if (!is_computed) {
        in->input_count = 1;
        return TW_OK;
    }
    size_t result = in->inputs[0];
    for (size_t i = 1; i < TW_COUNT(names); i++) {
        const tw_attr *fixed = tw_parameter_get(in, names[i]);
        if (!fixed && !tw_has_operand(in, i))
            continue;
        size_t bound = fixed ? tw_emit_number(in->binder, fixed->floats[0], dtype) : in->inputs[i];
        result = tw_emit(in->binder, i == 1 ? TW_OP_MAX : TW_OP_MIN, TW_VALUES(result, bound), TW_NO_ATTRS);
    }
    return tw_rewritten(in, result);
}

tw_status tw_infer_trilu(tw_inference *in, tw_error *err)
{
    int64_t diagonal = tw_max(-TW_MAX_EXTENT, tw_min(tw_parameter_int(in, "k"), TW_MAX_EXTENT));
    tw_parameter_set(in, TW_INT_ATTR("k", diagonal));
    return tw_need_rank(in, 0, 2, TW_MAX_RANK, err);
}

static tw_status need_vector(tw_inference *in, size_t index, int64_t length, tw_error *err)
{
    const tw_shape *shape = &tw_operand(in, index)->shape;
    if (shape->rank == 1 && shape->dims[0] == length)
        return TW_OK;
    return tw_fail(err, TW_INVALID, "input %zu has shape %s, and needs one number for each of %lld channels", index,
                   tw_shape_text(shape).text, (long long)length);
}

tw_status tw_infer_batch_norm(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 2, TW_MAX_RANK, err));
    for (size_t i = 1; i < in->input_count; i++)
        TW_TRY(need_vector(in, i, tw_operand(in, 0)->shape.dims[1], err));
    for (size_t i = 1; i < in->output_count; i++)
        in->outputs[i] = *tw_operand(in, 3);
    if (tw_parameter_int(in, "training_mode"))
        in->unplannable = "batch normalization is planned for inference only, and this one is in training mode";
    return TW_OK;
}

static void reduce_shape(tw_shape *shape, const bool *is_reduced, bool keeps_dims)
{
    tw_shape result = {0};
    for (size_t axis = 0; axis < shape->rank; axis++) {
        if (!is_reduced[axis] || keeps_dims)
            result.dims[result.rank++] = is_reduced[axis] ? 1 : shape->dims[axis];
    }
    *shape = result;
}

tw_status tw_infer_reduce(tw_inference *in, tw_error *err)
{
    tw_shape *shape = &in->outputs[0].shape, axes;
    const tw_attr *given = tw_parameter_get(in, "axes");
    given = given && given->count > 0 ? given : NULL;
    if (shape->rank == 0 ? !given : !given && tw_parameter_int(in, "noop_with_empty_axes"))
        return tw_rewritten(in, in->inputs[0]);
    TW_TRY(tw_normal_axes(given, shape->rank, &axes, err));
    bool is_reduced[TW_MAX_RANK] = {0};
    for (size_t i = 0; i < axes.rank; i++)
        is_reduced[axes.dims[i]] = true;
    for (size_t axis = 0, i = 0; axis < shape->rank; axis++) {
        if (is_reduced[axis])
            axes.dims[i++] = (int64_t)axis;
    }
    tw_parameter_set(in, TW_INTS_ATTR("axes", axes.dims, axes.rank));
    reduce_shape(shape, is_reduced, tw_parameter_int(in, "keepdims"));
    return TW_OK;
}

tw_status tw_infer_arg_reduce(tw_inference *in, tw_error *err)
{
    (void)err;
    bool is_reduced[TW_MAX_RANK] = {0};
    is_reduced[tw_parameter_int(in, "axis")] = true;
    reduce_shape(&in->outputs[0].shape, is_reduced, tw_parameter_int(in, "keepdims"));
    in->outputs[0].dtype = TW_INT64;
    return TW_OK;
}

tw_status tw_infer_global_pool(tw_inference *in, tw_error *err)
{
    for (size_t axis = 2; axis < in->outputs[0].shape.rank; axis++)
        in->outputs[0].shape.dims[axis] = 1;
    return tw_need_rank(in, 0, 3, TW_MAX_RANK, err);
}

tw_status tw_infer_softmax(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 1, TW_MAX_RANK, err));
    const tw_shape *shape = &in->outputs[0].shape;
    bool flattens = in->binder->opset && in->binder->opset < SOFTMAX_ON_ONE_AXIS;
    size_t last = shape->rank - 1;
    size_t axis = flattens && last > 0 ? 1 : last;
    if (tw_parameter_get(in, "axis"))
        axis = (size_t)tw_parameter_int(in, "axis");
    tw_parameter_set(in, TW_INT_ATTR("axis", (int64_t)axis));
    if (!flattens || axis == last)
        return TW_OK;
    tw_shape matrix = {2, {tw_shape_product(shape, 0, axis), tw_shape_product(shape, axis, shape->rank)}};
    TW_TRY(tw_shape_check(&matrix, err));
    size_t rows = tw_emit_view(in->binder, in->inputs[0], &matrix);
    size_t result = tw_emit(in->binder, in->op, TW_VALUES(rows), TW_ATTRS(TW_INT_ATTR("axis", 1)));
    return tw_rewritten(in, tw_emit_view(in->binder, result, shape));
}

/* A layer norm's optional outputs, its mean and inverse deviation, as nodes that vanish unless something reads them. */
static void emit_statistics(tw_inference *in, size_t axis)
{
    tw_binder *binder = in->binder;
    int64_t axes[TW_MAX_RANK] = {0};
    size_t count = in->outputs[0].shape.rank - axis;
    for (size_t i = 0; i < count; i++)
        axes[i] = (int64_t)(axis + i);
    tw_attr over = TW_INTS_ATTR("axes", axes, count);
    tw_dtype dtype = tw_binder_dtype(binder, TW_FLOAT32);
    size_t x = tw_emit_cast(binder, in->inputs[0], dtype);
    in->results[1] = tw_emit(binder, TW_OP_REDUCE_MEAN, TW_VALUES(x), &over, 1);
    if (in->output_count == 2)
        return;
    size_t centred = tw_emit(binder, TW_OP_SUB, TW_VALUES(x, in->results[1]), TW_NO_ATTRS);
    size_t squares = tw_emit(binder, TW_OP_MUL, TW_VALUES(centred, centred), TW_NO_ATTRS);
    size_t variance = tw_emit(binder, TW_OP_REDUCE_MEAN, TW_VALUES(squares), &over, 1);
    size_t epsilon = tw_emit_number(binder, tw_parameter_get(in, "epsilon")->floats[0], dtype);
    size_t padded = tw_emit(binder, TW_OP_ADD, TW_VALUES(variance, epsilon), TW_NO_ATTRS);
    size_t deviation = tw_emit(binder, TW_OP_SQRT, TW_VALUES(padded), TW_NO_ATTRS);
    in->results[2] = tw_emit(binder, TW_OP_RECIPROCAL, TW_VALUES(deviation), TW_NO_ATTRS);
}

tw_status tw_infer_layer_norm(tw_inference *in, tw_error *err)
{
    if (in->input_count > 1 && !tw_has_operand(in, 1))
        return tw_fail(err, TW_INVALID, "a bias needs a scale before it");
    for (size_t i = 1; i < in->input_count; i++)
        TW_TRY(tw_need_broadcast_to(in, i, &in->outputs[0].shape, err));
    if (in->output_count == 1)
        return TW_OK;
    emit_statistics(in, (size_t)tw_parameter_int(in, "axis"));
    return tw_rewritten(in, tw_emit(in->binder, in->op, in->inputs, in->input_count,
                                    TW_ATTRS(*tw_parameter_get(in, "axis"), *tw_parameter_get(in, "epsilon"))));
}

tw_status tw_infer_group_norm(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 2, TW_MAX_RANK, err));
    int64_t channels = in->outputs[0].shape.dims[1], groups = tw_parameter_int(in, "num_groups");
    if (groups < 1 || channels % groups != 0)
        return tw_fail(err, TW_INVALID, "%lld groups do not divide %lld channels", (long long)groups,
                       (long long)channels);
    for (size_t i = 1; i < in->input_count; i++) {
        /* Opset 18 gave one scale and one bias a group. */
        if (groups != channels && tw_shape_equal(&tw_operand(in, i)->shape, &(tw_shape){1, {groups}})) {
            size_t column = tw_emit_view(in->binder, in->inputs[i], &(tw_shape){2, {groups, 1}});
            int64_t spread[] = {groups, channels / groups};
            size_t grid =
                tw_emit(in->binder, TW_OP_EXPAND, TW_VALUES(column), TW_ATTRS(TW_INTS_ATTR("shape", spread, 2)));
            in->inputs[i] = tw_emit_view(in->binder, grid, &(tw_shape){1, {channels}});
            TW_TRY(in->binder->status);
        }
        TW_TRY(need_vector(in, i, channels, err));
    }
    return TW_OK;
}
