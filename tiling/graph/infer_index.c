/* Inference for operators that move rows by index, or between chips. */
#include "tiling/graph/inference.h"

enum { MAX_WORLD_SIZE = 1 << 20 };

tw_status tw_need_indices(const tw_inference *in, size_t index, tw_error *err)
{
    tw_dtype dtype = tw_operand(in, index)->dtype;
    if (dtype == TW_INT32 || dtype == TW_INT64)
        return TW_OK;
    return tw_fail(err, TW_INVALID, "input %zu holds indices, which must be int32 or int64, not %s", index,
                   tw_dtype_name(dtype));
}

/* Appends axes `first` to `end` of `from`. */
static tw_status append_axes(tw_shape *to, const tw_shape *from, size_t first, size_t end, tw_error *err)
{
    for (size_t axis = first; axis < end; axis++) {
        if (to->rank == TW_MAX_RANK)
            return tw_fail(err, TW_INVALID, "the result's rank would pass the limit of %d", TW_MAX_RANK);
        to->dims[to->rank++] = from->dims[axis];
    }
    return TW_OK;
}

tw_status tw_infer_gather(tw_inference *in, tw_error *err)
{
    const tw_shape *data = &tw_operand(in, 0)->shape, *indices = &tw_operand(in, 1)->shape;
    size_t axis = (size_t)tw_parameter_int(in, "axis");
    tw_shape *to = &in->outputs[0].shape;
    *to = (tw_shape){0};
    TW_TRY(tw_need_indices(in, 1, err));
    TW_TRY(append_axes(to, data, 0, axis, err));
    TW_TRY(append_axes(to, indices, 0, indices->rank, err));
    return append_axes(to, data, axis + 1, data->rank, err);
}

tw_status tw_infer_gather_elements(tw_inference *in, tw_error *err)
{
    const tw_shape *data = &tw_operand(in, 0)->shape, *indices = &tw_operand(in, 1)->shape;
    TW_TRY(tw_need_indices(in, 1, err));
    TW_TRY(tw_need_rank(in, 1, data->rank, data->rank, err));
    for (size_t axis = 0; axis < data->rank; axis++) {
        if ((int64_t)axis != tw_parameter_int(in, "axis") && indices->dims[axis] > data->dims[axis])
            return tw_fail(err, TW_INVALID, "mismatched shapes: on axis %zu, the indices %s reach past the data %s",
                           axis, tw_shape_text(indices).text, tw_shape_text(data).text);
    }
    in->outputs[0].shape = *indices;
    return TW_OK;
}

/* Normal form says only where a scatter is not in place. */
static void settle_in_place(tw_inference *in)
{
    if (tw_parameter_int(in, "in_place"))
        tw_parameter_drop(in, "in_place");
}

tw_status tw_infer_scatter(tw_inference *in, tw_error *err)
{
    settle_in_place(in);
    const tw_shape *data = &tw_operand(in, 0)->shape, *indices = &tw_operand(in, 1)->shape;
    TW_TRY(tw_need_indices(in, 1, err));
    TW_TRY(tw_need_rank(in, 1, 1, TW_MAX_RANK, err));
    TW_TRY(tw_need_same_dtype(in, 0, 2, err));
    int64_t depth = indices->dims[indices->rank - 1];
    if (depth > (int64_t)data->rank)
        return tw_fail(err, TW_INVALID, "each index has %lld entries, and the data has rank %zu", (long long)depth,
                       data->rank);
    tw_shape updates = {0};
    TW_TRY(append_axes(&updates, indices, 0, indices->rank - 1, err));
    TW_TRY(append_axes(&updates, data, (size_t)depth, data->rank, err));
    if (!tw_shape_equal(&updates, &tw_operand(in, 2)->shape))
        return tw_fail(err, TW_INVALID, "mismatched shapes: the updates are %s, and should be %s",
                       tw_shape_text(&tw_operand(in, 2)->shape).text, tw_shape_text(&updates).text);
    return TW_OK;
}

tw_status tw_infer_tensor_scatter(tw_inference *in, tw_error *err)
{
    settle_in_place(in);
    const tw_shape *cache = &tw_operand(in, 0)->shape, *update = &tw_operand(in, 1)->shape;
    size_t axis = (size_t)tw_parameter_int(in, "axis");
    if (axis == 0)
        return tw_fail(err, TW_INVALID, "\"axis\" may not be 0, which is the batch axis");
    TW_TRY(tw_need_same_dtype(in, 0, 1, err));
    TW_TRY(tw_need_rank(in, 1, cache->rank, cache->rank, err));
    tw_shape expected = *cache;
    expected.dims[axis] = tw_min(update->dims[axis], cache->dims[axis]);
    if (!tw_shape_equal(update, &expected))
        return tw_fail(
            err, TW_INVALID,
            "mismatched shapes: the update %s must have the shape of the cache %s, or be shorter on axis %zu",
            tw_shape_text(update).text, tw_shape_text(cache).text, axis);
    if (!tw_has_operand(in, 2))
        return TW_OK;
    if (!tw_shape_equal(&tw_operand(in, 2)->shape, &(tw_shape){1, {cache->dims[0]}}))
        return tw_fail(err, TW_INVALID, "mismatched shapes: the write indices are %s, and the batch is %lld",
                       tw_shape_text(&tw_operand(in, 2)->shape).text, (long long)cache->dims[0]);
    return tw_need_indices(in, 2, err);
}

/* The shape of the rows that one pair of a stitch holds, after a leading axis that is left at 0. */
static tw_status stitched_shape(const tw_inference *in, size_t pair, tw_shape *out_shape, tw_error *err)
{
    size_t pairs = in->input_count / 2;
    const tw_tensor *indices = tw_operand(in, pair), *data = tw_operand(in, pairs + pair);
    if (indices->dtype != TW_INT32)
        return tw_fail(err, TW_INVALID, "indices tensor %zu must be int32, not %s", pair,
                       tw_dtype_name(indices->dtype));
    TW_TRY(tw_need_same_dtype(in, pairs, pairs + pair, err));
    tw_shape head = data->shape;
    head.rank = indices->shape.rank;
    if (head.rank > data->shape.rank || !tw_shape_equal(&head, &indices->shape))
        return tw_fail(err, TW_INVALID, "the shape of data tensor %zu, %s, does not start with that of its indices, %s",
                       pair, tw_shape_text(&data->shape).text, tw_shape_text(&indices->shape).text);
    *out_shape = (tw_shape){.rank = 1};
    return append_axes(out_shape, &data->shape, head.rank, data->shape.rank, err);
}

/* Raises `rows` past each index of a constant. */
static tw_status count_rows(const tw_value *indices, int64_t *rows, tw_error *err)
{
    for (int64_t i = 0, count = tw_shape_elements(&indices->tensor.shape); i < count; i++) {
        int64_t index = indices->elements[i].integer;
        if (index < 0 || index >= INT32_MAX)
            return tw_fail(err, TW_INVALID, "\"%s\" holds the index %lld; an index may not be negative, or above %d",
                           indices->name, (long long)index, INT32_MAX - 1);
        *rows = tw_max(*rows, index + 1);
    }
    return TW_OK;
}

static tw_status take_declared_stitch(tw_inference *in, int64_t least_rows, tw_error *err)
{
    tw_shape *to = &in->outputs[0].shape;
    const tw_shape *declared = &in->declared->shape;
    if (declared->rank == 0)
        return tw_fail(err, TW_INVALID, "its output has rank 0, and needs an axis of rows");
    to->dims[0] = declared->dims[0];
    if (!tw_shape_equal(to, declared))
        return tw_fail(err, TW_INVALID, "its output is declared as %s, and the slice shape of its data makes it %s",
                       tw_shape_text(declared).text, tw_shape_text(to).text);
    if (to->dims[0] < least_rows)
        return tw_fail(err, TW_INVALID, "its output is declared with %lld rows, and its indices need %lld",
                       (long long)to->dims[0], (long long)least_rows);
    return TW_OK;
}

tw_status tw_infer_stitch(tw_inference *in, tw_error *err)
{
    size_t pairs = in->input_count / 2;
    if (in->input_count % 2 != 0)
        return tw_fail(err, TW_INVALID, "it takes N indices tensors and then N data tensors, not %zu inputs",
                       in->input_count);
    if (tw_parameter_get(in, "N") && tw_parameter_int(in, "N") != (int64_t)pairs)
        return tw_fail(err, TW_INVALID, "the attribute N is %lld, and there are %zu pairs of indices and data",
                       (long long)tw_parameter_int(in, "N"), pairs);
    tw_parameter_set(in, TW_INT_ATTR("N", (int64_t)pairs));

    tw_tensor *output = &in->outputs[0];
    int64_t rows = 0;
    bool are_known = true;
    for (size_t pair = 0; pair < pairs; pair++) {
        tw_shape shape;
        TW_TRY(stitched_shape(in, pair, &shape, err));
        if (pair > 0 && !tw_shape_equal(&shape, &output->shape))
            return tw_fail(err, TW_INVALID, "the slice shape of data tensor %zu differs from that of the first", pair);
        output->shape = shape;
        if (tw_operand_value(in, pair)->elements)
            TW_TRY(count_rows(tw_operand_value(in, pair), &rows, err));
        else
            are_known &= tw_shape_elements(&tw_operand(in, pair)->shape) == 0;
    }
    output->dtype = tw_operand(in, pairs)->dtype;
    output->shape.dims[0] = rows;
    if (in->declared->dtype && in->declared->dtype != output->dtype)
        return tw_fail(err, TW_INVALID, "its output must have the type of its data, %s", tw_dtype_name(output->dtype));
    if (in->has_declared_shape)
        return take_declared_stitch(in, rows, err);
    if (!are_known)
        return tw_fail(err, TW_UNSUPPORTED,
                       "its output's shape depends on the values of its indices: make them "
                       "constants, or give the shape under \"outputs\"");
    return TW_OK;
}

tw_status tw_infer_collective(tw_inference *in, tw_error *err)
{
    int64_t ranks = tw_parameter_int(in, "world_size"), axis = tw_parameter_int(in, "axis");
    if (ranks < 1 || ranks > MAX_WORLD_SIZE)
        return tw_fail(err, TW_INVALID, "\"world_size\" must be from 1 to %d", MAX_WORLD_SIZE);
    TW_TRY(tw_need_rank(in, 0, in->op == TW_OP_ALL_REDUCE ? 0 : 1, TW_MAX_RANK, err));
    if (axis == 0)
        tw_parameter_drop(in, "axis");
    int64_t *extent = &in->outputs[0].shape.dims[axis];
    if (in->op == TW_OP_ALL_GATHER)
        *extent *= ranks;
    if (in->op == TW_OP_REDUCE_SCATTER) {
        if (*extent % ranks != 0)
            return tw_fail(err, TW_INVALID, "axis %lld has %lld entries, which a world_size of %lld does not divide",
                           (long long)axis, (long long)*extent, (long long)ranks);
        *extent /= ranks;
    }
    return TW_OK;
}
