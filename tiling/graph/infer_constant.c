/* Operators whose results are known before the graph runs. */
#include <math.h>

#include "tiling/graph/fold.h"
#include "tiling/graph/inference.h"

/* Room for the output's elements, or NULL if there are more than `limit` or memory runs out. */
static tw_scalar *keep_elements(tw_inference *in, int64_t limit)
{
    int64_t count = tw_shape_elements(&in->outputs[0].shape);
    if (count > limit)
        return NULL;
    tw_scalar *elements = TW_NEW(in->binder->arena, tw_scalar, (size_t)count);
    if (!elements)
        in->binder->status = tw_fail_memory(in->binder->err);
    in->binder->folded_elements += count;
    in->elements = elements;
    return elements;
}

static tw_scalar element_of(const tw_attr *list, size_t index, tw_dtype dtype)
{
    return list->ints ? tw_scalar_of_integer(list->ints[index], dtype) : tw_scalar_of_real(list->floats[index], dtype);
}

static tw_dtype given_dtype(const tw_inference *in, tw_dtype fallback)
{
    if (tw_parameter_get(in, "dtype"))
        return tw_dtype_from_onnx(tw_parameter_int(in, "dtype"));
    return in->declared->dtype ? in->declared->dtype : tw_binder_dtype(in->binder, fallback);
}

tw_status tw_infer_constant(tw_inference *in, tw_error *err)
{
    static const struct {
        const char *name;
        bool is_list;
        tw_dtype dtype;
    } forms[] = {{"value", true, TW_FLOAT32},
                 {"value_int", false, TW_INT64},
                 {"value_ints", true, TW_INT64},
                 {"value_float", false, TW_FLOAT32},
                 {"value_floats", true, TW_FLOAT32}};
    tw_tensor *output = &in->outputs[0];
    const tw_attr *values = NULL, *shape = tw_parameter_get(in, "shape");
    output->dtype = given_dtype(in, TW_FLOAT32);
    for (size_t i = 0; !values && i < TW_COUNT(forms); i++) {
        if ((values = tw_parameter_get(in, forms[i].name)))
            *output = (tw_tensor){{forms[i].is_list, {(int64_t)values->count}}, given_dtype(in, forms[i].dtype)};
    }
    if (!values && !shape)
        return tw_fail(err, TW_INVALID, "it needs the attribute \"value\"");
    if (shape)
        TW_TRY(tw_shape_of_list(shape, &output->shape, err));
    TW_TRY(tw_shape_check(&output->shape, err));
    if (!values)
        return TW_OK;
    if ((int64_t)values->count != tw_shape_elements(&output->shape))
        return tw_fail(err, TW_INVALID, "%zu values do not fill %s", values->count, tw_shape_text(&output->shape).text);
    tw_scalar *elements = keep_elements(in, INT64_MAX);
    for (size_t i = 0; elements && i < values->count; i++)
        elements[i] = element_of(values, i, output->dtype);
    return TW_OK;
}

static tw_status need_elements(const tw_inference *in, size_t index, tw_error *err)
{
    const tw_value *value = tw_operand_value(in, index);
    if (value->elements)
        return TW_OK;
    return tw_fail(err, TW_UNSUPPORTED, "its shape comes from \"%s\", whose values are not known before it runs",
                   value->name);
}

tw_status tw_known_extents(const tw_inference *in, size_t index, int64_t *out_extents, size_t count, tw_error *err)
{
    const tw_value *value = tw_operand_value(in, index);
    TW_TRY(need_elements(in, index, err));
    if (tw_shape_elements(&value->tensor.shape) != (int64_t)count)
        return tw_fail(err, TW_INVALID, "input %zu has shape %s, and needs %zu entries", index,
                       tw_shape_text(&value->tensor.shape).text, count);
    for (size_t i = 0; i < count; i++) {
        out_extents[i] = tw_scalar_of_real(tw_value_real(value, (int64_t)i), TW_INT64).integer;
        if (out_extents[i] < 0 || out_extents[i] > TW_MAX_EXTENT)
            return tw_fail(err, TW_INVALID, "input %zu must hold numbers from 0 to 2^40", index);
    }
    return TW_OK;
}

tw_status tw_infer_constant_of_shape(tw_inference *in, tw_error *err)
{
    tw_tensor *output = &in->outputs[0];
    TW_TRY(need_elements(in, 0, err));
    if (tw_dtype_is_float(output->dtype))
        return tw_fail(err, TW_INVALID, "a shape must hold integers");
    tw_attr extents =
        TW_INTS_ATTR("shape", &tw_operand_value(in, 0)->elements->integer, (size_t)tw_shape_elements(&output->shape));
    TW_TRY(tw_shape_of_list(&extents, &output->shape, err));
    TW_TRY(tw_shape_check(&output->shape, err));
    const tw_attr *value = tw_parameter_get(in, "value");
    if (value && value->count != 1)
        return tw_fail(err, TW_INVALID, "\"value\" must be one number");
    output->dtype = given_dtype(in, TW_FLOAT32);
    tw_scalar *elements = keep_elements(in, tw_folding_limit(in->binder));
    for (int64_t i = 0, count = tw_shape_elements(&output->shape); value && elements && i < count; i++)
        elements[i] = element_of(value, 0, output->dtype);
    return TW_OK;
}

tw_status tw_rewrite_eye_like(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 2, 2, err));
    tw_tensor *output = &in->outputs[0];
    output->dtype = given_dtype(in, output->dtype);
    int64_t columns = output->shape.dims[1], diagonal = tw_parameter_int(in, "k");
    tw_scalar *elements = keep_elements(in, tw_folding_limit(in->binder));
    for (int64_t i = 0, count = tw_shape_elements(&output->shape); elements && i < count; i++)
        elements[i] = tw_scalar_of_integer(i % columns - i / columns == diagonal, output->dtype);
    return tw_rewritten(in, tw_binder_add_value(in->binder, (tw_value){NULL, *output, elements, TW_NONE, true}));
}

static int64_t clamp_axis(int64_t axis, int64_t rank)
{
    return tw_min(tw_max(axis < 0 ? axis + rank : axis, 0), rank);
}

tw_status tw_infer_shape(tw_inference *in, tw_error *err)
{
    (void)err;
    const tw_shape *shape = &tw_operand(in, 0)->shape;
    int64_t start = clamp_axis(tw_parameter_int(in, "start"), (int64_t)shape->rank);
    int64_t count = tw_max(clamp_axis(tw_parameter_int(in, "end"), (int64_t)shape->rank) - start, 0);
    in->outputs[0] = (tw_tensor){{1, {count}}, TW_INT64};
    tw_scalar *elements = keep_elements(in, TW_MAX_RANK);
    for (int64_t i = 0; elements && i < count; i++)
        elements[i].integer = shape->dims[start + i];
    return TW_OK;
}

tw_status tw_infer_range(tw_inference *in, tw_error *err)
{
    tw_tensor *output = &in->outputs[0];
    double numbers[3];
    for (size_t i = 0; i < TW_COUNT(numbers); i++) {
        TW_TRY(need_elements(in, i, err));
        const tw_value *value = tw_operand_value(in, i);
        if (tw_shape_elements(&value->tensor.shape) != 1)
            return tw_fail(err, TW_INVALID, "input %zu must be one number", i);
        numbers[i] = tw_dtype_is_float(value->tensor.dtype) ? value->elements->real : (double)value->elements->integer;
    }
    double start = numbers[0], limit = numbers[1], step = numbers[2];
    if (step == 0)
        return tw_fail(err, TW_INVALID, "its step may not be 0");
    /* In the precision of its type, as a runtime counts: in double, 0.1f steps would overshoot 0.3f. */
    double steps = (limit - start) / step;
    if (tw_dtype_is_float(output->dtype))
        steps = tw_scalar_of_real(steps, output->dtype).real;
    output->shape = (tw_shape){1, {tw_max(tw_scalar_of_real(ceil(steps), TW_INT64).integer, 0)}};
    TW_TRY(tw_shape_check(&output->shape, err));
    tw_scalar *elements = keep_elements(in, tw_folding_limit(in->binder));
    for (int64_t i = 0; elements && i < output->shape.dims[0]; i++)
        elements[i] = tw_scalar_of_real(start + (double)i * step, output->dtype);
    return TW_OK;
}
