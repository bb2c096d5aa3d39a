/* Resize and Upsample, as repetition or as gathers along each axis. The coordinates are those that ONNX defines. */
#include <math.h>
#include <string.h>

#include "tiling/graph/rewrites.h"

typedef struct {
    size_t axis;
    int64_t from, to;
    double scale; /* As given; `to` is rounded down. */
} resized_axis;

/* The one scale that fits the sizes and keeps the aspect ratio; 0 if the axes may stretch. */
static double common_scale(const tw_inference *in, const tw_attr *sizes, const tw_shape *axes)
{
    bool shrinks = tw_parameter_is(in, "keep_aspect_ratio_policy", "not_larger");
    double common = 0;
    for (size_t i = 0; !tw_parameter_is(in, "keep_aspect_ratio_policy", "stretch") && i < axes->rank; i++) {
        double scale = (double)sizes->ints[i] / (double)tw_max(tw_operand(in, 0)->shape.dims[axes->dims[i]], 1);
        common = i == 0 ? scale : shrinks ? fmin(common, scale) : fmax(common, scale);
    }
    return common;
}

/* Sets the output's shape, and lists the axes that are sampled anew. */
static tw_status read_axes(tw_inference *in, resized_axis out_axes[TW_MAX_RANK], size_t *out_count, tw_error *err)
{
    tw_shape *to = &in->outputs[0].shape, axes;
    /* Until opset 11, the scales came where the region of interest now does. */
    const tw_attr *scales = tw_parameter_get(
        in, in->binder->opset && in->binder->opset < 11 && tw_parameter_get(in, "roi") ? "roi" : "scales");
    const tw_attr *sizes = tw_parameter_get(in, "sizes"), *given = sizes && sizes->count > 0 ? sizes : scales;
    TW_TRY(tw_normal_axes(tw_parameter_get(in, "axes"), to->rank, &axes, err));
    if (!given || given->count != axes.rank)
        return tw_fail(err, TW_INVALID, "it needs scales or sizes for %zu axes", axes.rank);
    double common = given == sizes ? common_scale(in, sizes, &axes) : 0;
    *out_count = 0;
    for (size_t i = 0; i < axes.rank; i++) {
        int64_t from = to->dims[axes.dims[i]], *extent = &to->dims[axes.dims[i]];
        double value = given->ints ? (double)given->ints[i] : given->floats[i];
        double scale = given == sizes ? value / (double)tw_max(from, 1) : value;
        if (given == sizes && common > 0) {
            scale = common;
            value = floor((double)from * common + 0.5);
        }
        /* A runtime multiplies in float32, where 480 × 0.7 is 336. */
        *extent = tw_scalar_of_real(given == sizes ? value : (double)((float)from * (float)value), TW_INT64).integer;
        if (!(scale >= 0 && isfinite(scale)) || (from == 0 && *extent != 0))
            return tw_fail(err, TW_INVALID, "axis %lld cannot be resized by %g", (long long)axes.dims[i], value);
        if (scale != 1 && from > 0)
            out_axes[(*out_count)++] = (resized_axis){(size_t)axes.dims[i], from, *extent, scale};
    }
    return tw_shape_check(to, err);
}

static bool has_coordinates(const tw_inference *in, const char *mode)
{
    /* Before opset 11 there was no choice. */
    if (in->binder->opset && in->binder->opset < 11)
        return strcmp(mode, "asymmetric") == 0;
    return tw_parameter_is(in, "coordinate_transformation_mode", mode);
}

/* Where along the input's axis an element of the output lies. */
static double source_position(const tw_inference *in, const resized_axis *axis, double at)
{
    double from = (double)axis->from, exact = from * axis->scale;
    if (has_coordinates(in, "asymmetric"))
        return at / axis->scale;
    if (has_coordinates(in, "align_corners"))
        return exact > 1 ? at * (from - 1) / (exact - 1) : 0;
    if (has_coordinates(in, "tf_half_pixel_for_nn"))
        return (at + 0.5) / axis->scale;
    if (has_coordinates(in, "pytorch_half_pixel") && axis->to == 1)
        return 0;
    double shift = has_coordinates(in, "half_pixel_symmetric") ? from / 2 * (1 - (double)axis->to / exact) : 0;
    return shift + (at + 0.5) / axis->scale - 0.5;
}

static double nearest(const tw_inference *in, double position)
{
    if (tw_parameter_is(in, "nearest_mode", "floor") || (in->binder->opset && in->binder->opset < 11))
        return floor(position);
    if (tw_parameter_is(in, "nearest_mode", "ceil"))
        return ceil(position);
    return tw_parameter_is(in, "nearest_mode", "round_prefer_ceil") ? floor(position + 0.5) : ceil(position - 0.5);
}

typedef enum { NEAREST, BELOW, ABOVE, FRACTION } table_kind;

/* A constant with an entry for each position of the output along the axis. A long one counts as a weight. */
static size_t table(tw_inference *in, const resized_axis *axis, table_kind kind)
{
    tw_shape shape = {1, {axis->to}};
    tw_dtype dtype = kind == FRACTION ? tw_operand(in, 0)->dtype : TW_INT64;
    while (kind == FRACTION && shape.rank < tw_operand(in, 0)->shape.rank - axis->axis)
        shape.dims[shape.rank++] = 1;
    tw_scalar *elements;
    size_t value = tw_emit_table(in->binder, &shape, dtype, &elements);
    for (int64_t i = 0; elements && i < axis->to; i++) {
        double last = (double)axis->from - 1, at = fmin(fmax(source_position(in, axis, (double)i), 0), last);
        const double entries[] = {
            [NEAREST] = nearest(in, at), [BELOW] = floor(at), [ABOVE] = ceil(at), [FRACTION] = at - floor(at)};
        elements[i] = tw_scalar_of_real(entries[kind], dtype);
    }
    return value;
}

static size_t take(tw_inference *in, size_t x, const resized_axis *axis, table_kind kind)
{
    return tw_emit(in->binder, TW_OP_GATHER, TW_VALUES(x, table(in, axis, kind)),
                   TW_ATTRS(TW_INT_ATTR("axis", (int64_t)axis->axis)));
}

static size_t interpolate(tw_inference *in, size_t x, const resized_axis *axis)
{
    size_t below = take(in, x, axis, BELOW), step = binary(in, TW_OP_SUB, take(in, x, axis, ABOVE), below);
    return binary(in, TW_OP_ADD, below, binary(in, TW_OP_MUL, step, table(in, axis, FRACTION)));
}

/* Whether it only repeats each element a whole number of times. */
static bool repeats(const tw_inference *in, const resized_axis *axes, size_t count)
{
    bool holds = tw_parameter_is(in, "mode", "nearest") && tw_operand(in, 0)->shape.rank + count <= TW_MAX_RANK;
    for (const resized_axis *axis = axes; axis < axes + count; axis++)
        holds &= axis->scale > 1 && axis->scale == floor(axis->scale) && !has_coordinates(in, "align_corners") &&
                 nearest(in, source_position(in, axis, 0)) == 0 &&
                 nearest(in, source_position(in, axis, axis->scale - 1)) == 0;
    return holds;
}

static size_t repeat(tw_inference *in)
{
    const tw_shape from = tw_operand(in, 0)->shape, *to = &in->outputs[0].shape;
    tw_shape spaced = {0}, repeated = {0};
    for (size_t axis = 0; axis < from.rank; axis++) {
        spaced.dims[spaced.rank++] = repeated.dims[repeated.rank++] = from.dims[axis];
        if (to->dims[axis] != from.dims[axis]) {
            spaced.dims[spaced.rank++] = 1;
            repeated.dims[repeated.rank++] = to->dims[axis] / from.dims[axis];
        }
    }
    size_t x = reshape(in, in->inputs[0], &spaced);
    x = tw_emit(in->binder, TW_OP_EXPAND, TW_VALUES(x), TW_ATTRS(TW_INTS_ATTR("shape", repeated.dims, repeated.rank)));
    return reshape(in, x, to);
}

tw_status tw_rewrite_resize(tw_inference *in, tw_error *err)
{
    resized_axis axes[TW_MAX_RANK];
    size_t count;
    TW_TRY(read_axes(in, axes, &count, err));
    bool is_linear = tw_parameter_is(in, "mode", "linear");
    if (tw_parameter_is(in, "mode", "cubic") || has_coordinates(in, "tf_crop_and_resize") ||
        tw_parameter_int(in, "antialias") || (is_linear && !tw_dtype_is_float(tw_operand(in, 0)->dtype))) {
        in->unplannable = "a resize is planned if it is nearest, or linear on floats, with no antialiasing or cropping";
        return TW_OK;
    }
    if (repeats(in, axes, count))
        return tw_rewritten(in, repeat(in));
    /* The last axis first: its gathers move single elements, so it should see the tensor before it grows. */
    size_t x = in->inputs[0];
    for (size_t i = count; i-- > 0;)
        x = is_linear ? interpolate(in, x, &axes[i]) : take(in, x, &axes[i], NEAREST);
    return tw_rewritten(in, x);
}
