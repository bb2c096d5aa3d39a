/* Inference for sorting, and for sending tokens to experts and back. */
#include "tiling/graph/rewrites.h"

/* Both outputs take `count` entries along `axis`; the second holds positions. */
static void keep_entries(tw_inference *in, size_t axis, int64_t count, tw_dtype index_dtype)
{
    for (size_t i = 0; i < in->output_count; i++)
        in->outputs[i].shape.dims[axis] = count;
    if (in->output_count > 1)
        in->outputs[1].dtype = index_dtype;
}

tw_status tw_infer_sort(tw_inference *in, tw_error *err)
{
    const tw_shape *shape = &tw_operand(in, 0)->shape;
    size_t axis = (size_t)tw_parameter_int(in, "axis");
    int64_t count = in->op == TW_OP_TOP_K ? tw_parameter_int(in, "k") : shape->dims[axis];
    if (count < 0 || count > shape->dims[axis])
        return tw_fail(err, TW_INVALID, "\"k\" is %lld, and axis %zu of %s has %lld entries", (long long)count, axis,
                       tw_shape_text(shape).text, (long long)shape->dims[axis]);
    keep_entries(in, axis, count, TW_INT64);
    return TW_OK;
}

tw_status tw_infer_gating(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 1, TW_MAX_RANK, err));
    const tw_tensor *logits = tw_operand(in, 0);
    size_t axis = logits->shape.rank - 1;
    int64_t experts = logits->shape.dims[axis], k = tw_parameter_int(in, "k"), groups = tw_parameter_int(in, "groups");
    int64_t top_groups = tw_parameter_get(in, "top_groups") ? tw_parameter_int(in, "top_groups") : groups;
    if (!tw_dtype_is_float(logits->dtype))
        return tw_fail(err, TW_INVALID, "the logits (input 0) must be floating-point, not %s",
                       tw_dtype_name(logits->dtype));
    if (groups < 1 || experts % groups != 0)
        return tw_fail(err, TW_INVALID, "%lld groups do not divide %lld experts", (long long)groups,
                       (long long)experts);
    if (top_groups < 1 || top_groups > groups)
        return tw_fail(err, TW_INVALID, "\"top_groups\" is %lld, and there are %lld groups", (long long)top_groups,
                       (long long)groups);
    int64_t choices = experts / groups * top_groups;
    if (k < 1 || k > choices)
        return tw_fail(err, TW_INVALID, "\"k\" is %lld, and a token has %lld experts to choose from", (long long)k,
                       (long long)choices);
    if (tw_has_operand(in, 1) && !tw_shape_equal(&tw_operand(in, 1)->shape, &(tw_shape){1, {experts}}))
        return tw_fail(err, TW_INVALID, "mismatched shapes: the bias (input 1) is %s, and there are %lld experts",
                       tw_shape_text(&tw_operand(in, 1)->shape).text, (long long)experts);
    tw_parameter_set(in, TW_INT_ATTR("top_groups", top_groups));
    keep_entries(in, axis, k, TW_INT32);
    return TW_OK;
}

tw_status tw_infer_permute(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 2, TW_MAX_RANK, err));
    TW_TRY(tw_need_rank(in, 1, 2, TW_MAX_RANK, err));
    TW_TRY(tw_need_indices(in, 1, err));
    const tw_shape *x = &tw_operand(in, 0)->shape, *choices = &tw_operand(in, 1)->shape;
    int64_t tokens = tw_shape_product(x, 0, x->rank - 1), k = choices->dims[choices->rank - 1];
    int64_t experts = tw_parameter_int(in, "experts");
    int64_t local = tw_parameter_get(in, "local_experts") ? tw_parameter_int(in, "local_experts") : experts;
    if (tw_shape_product(choices, 0, choices->rank - 1) != tokens)
        return tw_fail(err, TW_INVALID, "mismatched shapes: the chosen experts (input 1) are %s, and x has %lld tokens",
                       tw_shape_text(choices).text, (long long)tokens);
    if (experts < tw_max(k, 1) || experts > TW_MAX_EXPERTS)
        return tw_fail(err, TW_INVALID, "\"experts\" is %lld, and must be from the %lld that a token chooses to %d",
                       (long long)experts, (long long)k, TW_MAX_EXPERTS);
    if (local < 1 || local > experts)
        return tw_fail(err, TW_INVALID, "\"local_experts\" is %lld, and there are %lld experts", (long long)local,
                       (long long)experts);
    tw_parameter_set(in, TW_INT_ATTR("local_experts", local));
    int64_t pairs = tokens * k, rows = pairs / experts * local + tw_ceil_div(pairs % experts * local, experts);
    const tw_tensor outputs[] = {
        {{2, {rows, x->dims[x->rank - 1]}}, tw_operand(in, 0)->dtype}, {*choices, TW_INT32}, {{1, {local}}, TW_INT64}};
    for (size_t i = 0; i < in->output_count; i++)
        in->outputs[i] = outputs[i];
    return TW_OK;
}

tw_status tw_infer_unpermute(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 2, 2, err));
    TW_TRY(tw_need_rank(in, 1, 2, TW_MAX_RANK, err));
    TW_TRY(tw_need_indices(in, 1, err));
    const tw_shape *rows = &tw_operand(in, 0)->shape, *positions = &tw_operand(in, 1)->shape;
    if (rows->dims[0] > tw_shape_elements(positions))
        return tw_fail(err, TW_INVALID,
                       "mismatched shapes: input 0 has %lld rows, and the positions (input 1) %s name fewer",
                       (long long)rows->dims[0], tw_shape_text(positions).text);
    if (tw_has_operand(in, 2) && !tw_shape_equal(&tw_operand(in, 2)->shape, positions))
        return tw_fail(err, TW_INVALID, "mismatched shapes: the weights (input 2) are %s, and the positions are %s",
                       tw_shape_text(&tw_operand(in, 2)->shape).text, tw_shape_text(positions).text);
    in->outputs[0].shape = *positions;
    in->outputs[0].shape.dims[positions->rank - 1] = rows->dims[1];
    return TW_OK;
}

tw_status tw_rewrite_swiglu(tw_inference *in, tw_error *err)
{
    int64_t extent = tw_operand(in, 0)->shape.dims[tw_parameter_int(in, "axis")];
    if (extent % 2 != 0)
        return tw_fail(err, TW_INVALID, "it halves an axis of %lld entries, so they must be even", (long long)extent);
    size_t halves[2];
    tw_emit_many(in->binder, TW_OP_SPLIT, in->inputs, 1, tw_parameter_get(in, "axis"), 1, TW_DTYPE_UNSET, halves, 2);
    size_t gate = binary(in, TW_OP_MUL, halves[0], unary(in, TW_OP_SIGMOID, halves[0]));
    return tw_rewritten(in, binary(in, TW_OP_MUL, gate, halves[1]));
}
