/* Elementwise operators, reductions and normalizations as steps. */
#include "tiling/graph/fold.h"
#include "tiling/kernel/vector/lower/lowering.h"

/* Input `index`, broadcast to the node's first output, which is seen through `view`. */
static size_t operand(tw_lowering *l, const tw_node *node, size_t index, const tw_view *view)
{
    const tw_shape *shape = &tw_node_input(l->graph, node, index)->shape;
    const tw_shape *result = &tw_node_output(l->graph, node, 0)->shape;
    if (tw_shape_elements(shape) == tw_shape_elements(result))
        return tw_pull(l, node->inputs[index], view);
    tw_view own = {0};
    if (tw_shape_elements(shape) > 1) {
        tw_dims dims = tw_dims_of(result);
        tw_coordinates at;
        if (!tw_locate(l, node->outputs[0], view, &dims, &at))
            return 0;
        own = tw_broadcast_view(l, &at, shape);
    }
    return tw_pull(l, node->inputs[index], &own);
}

static size_t clip(tw_lowering *l, const tw_node *node, const tw_view *view)
{
    static const struct {
        const char *attr;
        tw_op op;
    } bounds[] = {{"min", TW_OP_MAX}, {"max", TW_OP_MIN}};
    size_t x = operand(l, node, 0, view);
    for (size_t b = 0; b < TW_COUNT(bounds); b++) {
        const tw_attr *attr = tw_node_attr(node, bounds[b].attr);
        if (tw_node_has_input(node, b + 1))
            x = tw_add_binary(l, bounds[b].op, x, operand(l, node, b + 1, view));
        else if (attr)
            x = tw_add_binary(l, bounds[b].op, x, tw_add_attr(l, tw_step_at(l, x)->dtype, attr));
    }
    return x;
}

static size_t trilu(tw_lowering *l, const tw_node *node, const tw_view *view)
{
    const tw_tensor *result = tw_node_output(l->graph, node, 0);
    tw_dims dims = tw_dims_of(&result->shape);
    tw_coordinates at;
    if (!tw_locate(l, node->outputs[0], view, &dims, &at))
        return 0;
    int64_t column_less_row[TW_MAX_AXES] = {0};
    column_less_row[dims.rank - 1] = 1;
    column_less_row[dims.rank - 2] = -1;
    tw_view diagonal = tw_compose(l, &at, column_less_row, 0);
    size_t x = operand(l, node, 0, view);
    tw_op keeps = tw_node_int(node, "upper", 1) ? TW_OP_GREATER_OR_EQUAL : TW_OP_LESS_OR_EQUAL;
    int64_t reach = tw_max(dims.dims[dims.rank - 1], dims.dims[dims.rank - 2]);
    int64_t k = tw_max(-reach, tw_min(reach, tw_node_int(node, "k", 0)));
    size_t kept = tw_add_with_number(l, keeps, tw_add_index(l, tw_index_dtype(reach), &diagonal), (double)k);
    return tw_add_where(l, kept, x, tw_add_number(l, result->dtype, 0));
}

static size_t inverse_deviation(tw_lowering *l, const tw_node *node, size_t variance)
{
    size_t shifted = tw_add_with_number(l, TW_OP_ADD, variance, tw_node_float(node, "epsilon", 1e-5));
    return tw_add_unary(l, TW_OP_RECIPROCAL, tw_add_unary(l, TW_OP_SQRT, shifted));
}

/* The parameters fold into one factor and one addend for each channel, so each element takes two operations. */
static size_t batch_normalization(tw_lowering *l, const tw_node *node, const tw_view *view)
{
    const tw_tensor *result = tw_node_output(l->graph, node, 0);
    tw_dims dims = tw_dims_of(&result->shape);
    tw_coordinates at;
    if (!tw_locate(l, node->outputs[0], view, &dims, &at))
        return 0;
    tw_view channel = dims.rank > 1 ? tw_coordinate_view(l, &at, 1) : (tw_view){0};
    size_t x = tw_add_widened(l, operand(l, node, 0, view));
    tw_dtype dtype = tw_step_at(l, x)->dtype;
    enum { SCALE = 1, BIAS, MEAN, VARIANCE, INPUT_COUNT };
    size_t in[INPUT_COUNT];
    for (size_t i = SCALE; i < INPUT_COUNT; i++)
        in[i] = tw_add_cast(l, tw_pull(l, node->inputs[i], &channel), dtype);
    size_t factor = tw_add_binary(l, TW_OP_MUL, in[SCALE], inverse_deviation(l, node, in[VARIANCE]));
    size_t addend = tw_add_binary(l, TW_OP_SUB, in[BIAS], tw_add_binary(l, TW_OP_MUL, in[MEAN], factor));
    return tw_add_cast(l, tw_add_binary(l, TW_OP_ADD, tw_add_binary(l, TW_OP_MUL, x, factor), addend), result->dtype);
}

static size_t variadic(tw_lowering *l, const tw_node *node, const tw_view *view)
{
    size_t x = operand(l, node, 0, view);
    for (size_t i = 1; i < node->input_count; i++)
        x = tw_add_binary(l, node->op, x, operand(l, node, i, view));
    return x;
}

size_t tw_lower_elementwise(tw_lowering *l, const tw_node *node, size_t output, const tw_view *view)
{
    tw_dtype dtype = tw_node_output(l->graph, node, output)->dtype;
    switch (node->op) {
    case TW_OP_CAST:
        return tw_add_cast(l, operand(l, node, 0, view), dtype);
    case TW_OP_CLIP:
        return clip(l, node, view);
    case TW_OP_TRILU:
        return trilu(l, node, view);
    case TW_OP_BATCH_NORMALIZATION:
        return batch_normalization(l, node, view);
    case TW_OP_QUANTIZE_LINEAR:
    case TW_OP_DEQUANTIZE_LINEAR:
        return tw_lower_quantize(l, node, output, view);
    case TW_OP_MAX:
    case TW_OP_MIN:
        return variadic(l, node, view);
    default:
        break;
    }
    assert(node->input_count <= TW_MAX_OPERANDS);
    size_t inputs[TW_MAX_OPERANDS];
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = operand(l, node, i, view);
    size_t step = tw_add_compute(l, node->op, dtype, inputs, node->input_count);
    tw_step_at(l, step)->node = node;
    return step;
}

static unsigned dims_from(size_t first, size_t rank)
{
    return ((1U << rank) - 1) >> first << first;
}

static unsigned reduced_dims(const tw_node *node, size_t rank)
{
    if (node->op == TW_OP_GLOBAL_AVERAGE_POOL)
        return dims_from(2, rank);
    const tw_attr *axes = tw_node_attr(node, "axes");
    if (!axes)
        return 1U << tw_node_int(node, "axis", 0);
    unsigned set = 0;
    for (size_t i = 0; i < axes->count; i++)
        set |= 1U << axes->ints[i];
    return set;
}

static size_t mean(tw_lowering *l, size_t x)
{
    double count = 1;
    for (size_t a = 0; a < l->nest.rank; a++)
        count *= l->nest.axes[a].is_reduced ? (double)l->nest.axes[a].extent : 1;
    size_t sum = tw_add_reduce(l, TW_OP_ADD, x);
    if (tw_dtype_is_float(tw_step_at(l, x)->dtype))
        return tw_add_with_number(l, TW_OP_MUL, sum, 1 / count);
    return tw_add_with_number(l, TW_OP_DIV, sum, count);
}

/* The first or last position at which `x` equals its extreme. */
static size_t position_of_extreme(tw_lowering *l, const tw_node *node, size_t x)
{
    tw_view position = {0};
    int64_t count = 1;
    for (size_t a = l->nest.rank; a-- > 0;)
        if (l->nest.axes[a].is_reduced) {
            position.stride[a] = count;
            count *= l->nest.axes[a].extent;
        }
    size_t extreme = tw_add_reduce(l, tw_reduction_step(node->op), x);
    size_t is_extreme = tw_add_binary(l, TW_OP_EQUAL, x, extreme);
    size_t index = tw_add_index(l, tw_index_dtype(count), &position);
    bool last = tw_node_int(node, "select_last_index", 0);
    size_t otherwise = tw_add_number(l, tw_index_dtype(count), last ? 0 : (double)(count - 1));
    return tw_add_reduce(l, last ? TW_OP_MAX : TW_OP_MIN, tw_add_where(l, is_extreme, index, otherwise));
}

size_t tw_lower_reduce(tw_lowering *l, const tw_node *node, size_t output, const tw_view *view)
{
    const tw_shape *shape = &tw_node_input(l->graph, node, 0)->shape;
    tw_dtype dtype = tw_node_output(l->graph, node, output)->dtype;
    tw_op fold = tw_reduction_step(node->op);
    if (tw_shape_elements(shape) == 0)
        return tw_add_scalar(l, dtype, tw_identity(fold, dtype));
    tw_dims dims = tw_dims_of(shape);
    tw_view rows;
    if (!tw_unreduce(l, node->outputs[output], view, &dims, reduced_dims(node, dims.rank), &rows))
        return 0;
    size_t x = tw_pull(l, node->inputs[0], &rows);
    if (node->op == TW_OP_ARG_MAX || node->op == TW_OP_ARG_MIN)
        return tw_add_cast(l, position_of_extreme(l, node, x), dtype);
    if (fold == TW_OP_MAX || fold == TW_OP_MIN)
        return tw_add_reduce(l, fold, x);
    x = tw_add_widened(l, x);
    bool averages = node->op == TW_OP_REDUCE_MEAN || node->op == TW_OP_GLOBAL_AVERAGE_POOL;
    return tw_add_cast(l, averages ? mean(l, x) : tw_add_reduce(l, fold, x), dtype);
}

static size_t softmax(tw_lowering *l, const tw_node *node, size_t x)
{
    size_t shifted = tw_add_binary(l, TW_OP_SUB, x, tw_add_reduce(l, TW_OP_MAX, x));
    size_t power = tw_add_unary(l, TW_OP_EXP, shifted);
    size_t sum = tw_add_reduce(l, TW_OP_ADD, power);
    if (node->op == TW_OP_LOG_SOFTMAX)
        return tw_add_binary(l, TW_OP_SUB, shifted, tw_add_unary(l, TW_OP_LOG, sum));
    return tw_add_binary(l, TW_OP_DIV, power, sum);
}

enum { OUTPUT_NORMALIZED, OUTPUT_MEAN, OUTPUT_INVERSE_DEVIATION };

/* One of a norm's outputs, before any scale and bias. */
static size_t standardize(tw_lowering *l, const tw_node *node, size_t output, size_t x)
{
    if (output == OUTPUT_MEAN)
        return mean(l, x);
    if (node->op != TW_OP_RMS_NORMALIZATION)
        x = tw_add_binary(l, TW_OP_SUB, x, mean(l, x));
    size_t factor = inverse_deviation(l, node, mean(l, tw_add_binary(l, TW_OP_MUL, x, x)));
    return output == OUTPUT_INVERSE_DEVIATION ? factor : tw_add_binary(l, TW_OP_MUL, x, factor);
}

/* A group norm sees its input as [batch, group, channel in the group, the rest]. */
static unsigned normalized_dims(const tw_node *node, const tw_shape *shape, tw_dims *out_dims)
{
    if (node->op == TW_OP_GROUP_NORMALIZATION) {
        int64_t groups = tw_node_int(node, "num_groups", 1);
        *out_dims =
            (tw_dims){4, {shape->dims[0], groups, shape->dims[1] / groups, tw_shape_product(shape, 2, shape->rank)}};
        return dims_from(2, 4);
    }
    *out_dims = tw_dims_of(shape);
    size_t axis = (size_t)tw_node_int(node, "axis", 0);
    return node->op == TW_OP_SOFTMAX || node->op == TW_OP_LOG_SOFTMAX ? 1U << axis : dims_from(axis, shape->rank);
}

/* A norm's scale or bias, as a step of the type of `like`. */
static size_t parameter(tw_lowering *l, const tw_node *node, size_t index, const tw_dims *dims,
                        const tw_coordinates *at, size_t like)
{
    tw_shape shape = tw_node_input(l->graph, node, index)->shape;
    /* Before opset 21, a group norm has one parameter for each group, not each channel. */
    if (node->op == TW_OP_GROUP_NORMALIZATION)
        shape = (tw_shape){3, {dims->dims[1], tw_shape_elements(&shape) / dims->dims[1], 1}};
    tw_view view = tw_broadcast_view(l, at, &shape);
    return tw_add_cast(l, tw_pull(l, node->inputs[index], &view), tw_step_at(l, like)->dtype);
}

static size_t scale_and_shift(tw_lowering *l, const tw_node *node, const tw_dims *dims, const tw_coordinates *at,
                              size_t y)
{
    for (size_t i = 1; i <= 2; i++) {
        if (tw_node_has_input(node, i))
            y = tw_add_binary(l, i == 1 ? TW_OP_MUL : TW_OP_ADD, y, parameter(l, node, i, dims, at, y));
    }
    return y;
}

/*
 * A group seldom fits UB, so one pass takes both its moments. They fold with the parameters into one factor and one
 * addend for each channel.
 */
static size_t group_normalization(tw_lowering *l, const tw_node *node, const tw_dims *dims, const tw_coordinates *at,
                                  size_t x)
{
    size_t centre = mean(l, x), squares = mean(l, tw_add_binary(l, TW_OP_MUL, x, x));
    size_t variance = tw_add_binary(l, TW_OP_SUB, squares, tw_add_binary(l, TW_OP_MUL, centre, centre));
    size_t spread = inverse_deviation(l, node, tw_add_with_number(l, TW_OP_MAX, variance, 0));
    size_t factor = tw_add_binary(l, TW_OP_MUL, parameter(l, node, 1, dims, at, x), spread);
    size_t addend =
        tw_add_binary(l, TW_OP_SUB, parameter(l, node, 2, dims, at, x), tw_add_binary(l, TW_OP_MUL, centre, factor));
    return tw_add_binary(l, TW_OP_ADD, tw_add_binary(l, TW_OP_MUL, x, factor), addend);
}

size_t tw_lower_normalize(tw_lowering *l, const tw_node *node, size_t output, const tw_view *view)
{
    const tw_shape *shape = &tw_node_input(l->graph, node, 0)->shape;
    size_t value = node->outputs[output];
    tw_dtype dtype = l->graph->values[value].tensor.dtype;
    if (tw_shape_elements(shape) == 0)
        return tw_add_number(l, dtype, 0);
    if (node->op == TW_OP_DYNAMIC_QUANT)
        return tw_lower_dynamic_quant(l, node, output, view);
    tw_dims dims;
    unsigned reduced = normalized_dims(node, shape, &dims);
    if (output != OUTPUT_NORMALIZED) {
        tw_view rows;
        if (!tw_unreduce(l, value, view, &dims, reduced, &rows))
            return 0;
        return tw_add_cast(l, standardize(l, node, output, tw_add_widened(l, tw_pull(l, node->inputs[0], &rows))),
                           dtype);
    }
    tw_coordinates at;
    if (!tw_locate(l, value, view, &dims, &at) || !tw_claim_rows(l, value, &at, &dims, reduced))
        return 0;
    size_t x = tw_add_widened(l, tw_pull(l, node->inputs[0], view));
    if (node->op == TW_OP_SOFTMAX || node->op == TW_OP_LOG_SOFTMAX)
        return tw_add_cast(l, softmax(l, node, x), dtype);
    if (node->op == TW_OP_GROUP_NORMALIZATION)
        return tw_add_cast(l, group_normalization(l, node, &dims, &at, x), dtype);
    return tw_add_cast(l, scale_and_shift(l, node, &dims, &at, standardize(l, node, output, x)), dtype);
}
