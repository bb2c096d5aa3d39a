/* Operators that are exactly a few others, and so need no kernels of their own. */
#include <string.h>

#include "tiling/graph/rewrites.h"

static size_t sum_inputs(tw_inference *in)
{
    size_t sum = in->inputs[0];
    for (size_t i = 1; i < in->input_count; i++)
        sum = binary(in, TW_OP_ADD, sum, in->inputs[i]);
    return sum;
}

tw_status tw_rewrite_sum(tw_inference *in, tw_error *err)
{
    (void)err;
    return tw_rewritten(in, sum_inputs(in));
}

tw_status tw_rewrite_mean(tw_inference *in, tw_error *err)
{
    (void)err;
    size_t sum = sum_inputs(in);
    return tw_rewritten(in, binary(in, TW_OP_DIV, sum, number(in, (double)in->input_count)));
}

tw_status tw_rewrite_reduce(tw_inference *in, tw_error *err)
{
    (void)err;
    static const struct {
        const char *name;
        tw_op before, after; /* The sum. */
    } forms[] = {{"ReduceL1", TW_OP_ABS, TW_OP_IDENTITY},
                 {"ReduceL2", TW_OP_MUL, TW_OP_SQRT},
                 {"ReduceSumSquare", TW_OP_MUL, TW_OP_IDENTITY},
                 {"ReduceLogSum", TW_OP_IDENTITY, TW_OP_LOG},
                 {"ReduceLogSumExp", TW_OP_EXP, TW_OP_LOG}};
    size_t form = 0, x = in->inputs[0];
    while (strcmp(forms[form].name, in->info->name) != 0)
        form++;
    const tw_attr *axes = tw_parameter_get(in, "axes");
    const tw_attr attrs[] = {*tw_parameter_get(in, "keepdims"), *tw_parameter_get(in, "noop_with_empty_axes"),
                             axes ? *axes : (tw_attr){0}};
    x = forms[form].before == TW_OP_MUL ? binary(in, TW_OP_MUL, x, x) : unary(in, forms[form].before, x);
    return tw_rewritten(
        in, unary(in, forms[form].after, tw_emit(in->binder, TW_OP_REDUCE_SUM, TW_VALUES(x), attrs, axes ? 3 : 2)));
}

tw_status tw_rewrite_global_max_pool(tw_inference *in, tw_error *err)
{
    static const int64_t spatial[TW_MAX_RANK] = {2, 3, 4, 5, 6, 7};
    TW_TRY(tw_need_rank(in, 0, 3, TW_MAX_RANK, err));
    return tw_rewritten(in, tw_emit(in->binder, TW_OP_REDUCE_MAX, in->inputs, 1,
                                    TW_ATTRS(TW_INTS_ATTR("axes", spatial, tw_operand(in, 0)->shape.rank - 2))));
}

tw_status tw_rewrite_instance_norm(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 3, TW_MAX_RANK, err));
    return tw_rewritten(in, tw_emit(in->binder, TW_OP_GROUP_NORMALIZATION, in->inputs, in->input_count,
                                    TW_ATTRS(TW_INT_ATTR("num_groups", tw_operand(in, 0)->shape.dims[1]),
                                             *tw_parameter_get(in, "epsilon"))));
}

tw_status tw_rewrite_cast_like(tw_inference *in, tw_error *err)
{
    (void)err;
    return tw_rewritten(in, tw_emit_cast(in->binder, in->inputs[0], tw_operand(in, 1)->dtype));
}

tw_status tw_rewrite_size(tw_inference *in, tw_error *err)
{
    (void)err;
    return tw_rewritten(in, tw_emit_number(in->binder, (double)tw_shape_elements(&tw_operand(in, 0)->shape), TW_INT64));
}

tw_status tw_rewrite_swish(tw_inference *in, tw_error *err)
{
    (void)err;
    double alpha = tw_parameter_get(in, "alpha")->floats[0];
    size_t x = in->inputs[0], scaled = alpha == 1 ? x : binary(in, TW_OP_MUL, x, number(in, alpha));
    return tw_rewritten(in, binary(in, TW_OP_MUL, x, unary(in, TW_OP_SIGMOID, scaled)));
}

tw_status tw_rewrite_softsign(tw_inference *in, tw_error *err)
{
    (void)err;
    size_t x = in->inputs[0], size = unary(in, TW_OP_ABS, x);
    return tw_rewritten(in, binary(in, TW_OP_DIV, x, binary(in, TW_OP_ADD, size, number(in, 1))));
}

static tw_status shuffle(tw_inference *in, const tw_shape *blocks, const int64_t *perm, const tw_shape *result)
{
    size_t split = reshape(in, in->inputs[0], blocks);
    size_t moved = transpose(in, split, perm, blocks->rank);
    return tw_rewritten(in, reshape(in, moved, result));
}

static tw_status check_blocks(const tw_inference *in, tw_error *err)
{
    enum { MAX_BLOCK = 1024 };
    int64_t block = tw_parameter_int(in, "blocksize");
    if (block < 1 || block > MAX_BLOCK)
        return tw_fail(err, TW_INVALID, "\"blocksize\" must be from 1 to %d", MAX_BLOCK);
    return tw_need_rank(in, 0, 4, 4, err);
}

tw_status tw_rewrite_depth_to_space(tw_inference *in, tw_error *err)
{
    TW_TRY(check_blocks(in, err));
    const int64_t *d = tw_operand(in, 0)->shape.dims;
    int64_t b = tw_parameter_int(in, "blocksize"), c = d[1] / (b * b);
    tw_shape result = {4, {d[0], c, d[2] * b, d[3] * b}};
    if (tw_parameter_is(in, "mode", "CRD"))
        return shuffle(in, &(tw_shape){6, {d[0], c, b, b, d[2], d[3]}}, (const int64_t[]){0, 1, 4, 2, 5, 3}, &result);
    return shuffle(in, &(tw_shape){6, {d[0], b, b, c, d[2], d[3]}}, (const int64_t[]){0, 3, 4, 1, 5, 2}, &result);
}

tw_status tw_rewrite_space_to_depth(tw_inference *in, tw_error *err)
{
    TW_TRY(check_blocks(in, err));
    const int64_t *d = tw_operand(in, 0)->shape.dims;
    int64_t b = tw_parameter_int(in, "blocksize");
    return shuffle(in, &(tw_shape){6, {d[0], d[1], d[2] / b, b, d[3] / b, b}}, (const int64_t[]){0, 3, 5, 1, 2, 4},
                   &(tw_shape){4, {d[0], d[1] * b * b, d[2] / b, d[3] / b}});
}

/* A Gather of rows, once each tuple of indices is one row number. */
tw_status tw_rewrite_gather_nd(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 1, 1, TW_MAX_RANK, err));
    const tw_shape *data = &tw_operand(in, 0)->shape, *indices = &tw_operand(in, 1)->shape;
    size_t depth = (size_t)indices->dims[indices->rank - 1];
    size_t batch = (size_t)tw_parameter_int(in, "batch_dims"), end = batch + depth;
    if (batch >= indices->rank || depth < 1 || end > data->rank)
        return tw_fail(err, TW_INVALID, "each index has %zu entries after %zu batch axes, and the data has rank %zu",
                       depth, batch, data->rank);
    tw_shape rows = {data->rank - end + 1, {tw_shape_product(data, 0, end)}};
    memcpy(rows.dims + 1, data->dims + end, (data->rank - end) * sizeof *rows.dims);
    int64_t strides[TW_MAX_RANK];
    for (size_t axis = 0; axis < depth; axis++)
        strides[axis] = tw_shape_product(data, batch + axis + 1, end);
    size_t wrapped = binary(in, TW_OP_MOD, in->inputs[1], integers(in, data->dims + batch, depth));
    size_t offsets = binary(in, TW_OP_MUL, wrapped, integers(in, strides, depth));
    size_t row = tw_emit(in->binder, TW_OP_REDUCE_SUM, TW_VALUES(offsets),
                         TW_ATTRS(TW_INT_ATTR("axes", -1), TW_INT_ATTR("keepdims", 0)));
    if (batch > 0) {
        tw_shape column = {indices->rank - 1};
        for (size_t axis = 0; axis < column.rank; axis++)
            column.dims[axis] = axis < batch ? data->dims[axis] : 1;
        size_t firsts = count_up(in, rows.dims[0], tw_max(tw_shape_product(data, batch, end), 1), TW_INT64);
        row = binary(in, TW_OP_ADD, row, reshape(in, firsts, &column));
    }
    return tw_rewritten(in, binary(in, TW_OP_GATHER, reshape(in, in->inputs[0], &rows), row));
}
