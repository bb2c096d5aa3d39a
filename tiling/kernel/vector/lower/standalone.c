/* Scans, pools and scatters, whose loops other operators cannot share. */
#include <string.h>

#include "tiling/kernel/vector/lower/lowering.h"

/* The most elements that a window may span and still be held in UB along with its neighbours. */
enum { MAX_RESIDENT_WINDOW = 256 };

static void store(tw_lowering *l, size_t value, const tw_view *view, size_t result)
{
    tw_step step = tw_access(l, TW_STEP_STORE, value, view);
    step.inputs[step.input_count++] = tw_add_broadcast(l, tw_add_cast(l, result, step.dtype), step.extent);
    tw_add_step(l, step);
}

static tw_view nest_over_value(tw_lowering *l, size_t value)
{
    tw_dims dims = tw_dims_of(&l->graph->values[value].tensor.shape);
    tw_view view = tw_nest_over(l, &dims);
    if (value == l->tiled_value)
        tw_bind_tile(l, &view);
    return view;
}

void tw_lower_scan(tw_lowering *l, const tw_node *node, size_t output)
{
    tw_view view = nest_over_value(l, node->outputs[output]);
    size_t axis = (size_t)tw_node_int(node, "axis", 0);
    int64_t extent = l->nest.axes[axis].extent;
    if (tw_node_int(node, "reverse", 0)) {
        view.offset = (extent - 1) * view.stride[axis];
        view.stride[axis] = -view.stride[axis];
    }
    size_t x = tw_add_widened(l, tw_add_step(l, tw_access(l, TW_STEP_LOAD, node->inputs[0], &view)));
    tw_step scan = tw_step_after(&l->group, TW_STEP_SCAN, x);
    scan.is_exclusive = tw_node_int(node, "exclusive", 0);
    if (extent == 1) {
        store(l, node->outputs[output], &view, scan.is_exclusive ? tw_add_number(l, scan.dtype, 0) : x);
        return;
    }
    l->nest.axes[axis].is_reduced = true;
    tw_step carry = tw_viewed_step(l, TW_STEP_CARRY, scan.dtype, &view);
    carry.extent[axis] = 1;
    scan.inputs[scan.input_count++] = tw_add_step(l, carry);
    store(l, node->outputs[output], &view, tw_add_step(l, scan));
}

enum { FIRST_SPATIAL = 2 };

static tw_window window_of(const tw_lowering *l, const tw_node *node, size_t dim)
{
    size_t i = dim - FIRST_SPATIAL;
    return (tw_window){
        .size = tw_node_attr(node, "kernel_shape")->ints[i],
        .stride = tw_node_attr(node, "strides")->ints[i],
        .dilation = tw_node_attr(node, "dilations")->ints[i],
        .before = tw_node_attr(node, "pads")->ints[i],
        .limit = tw_node_input(l->graph, node, 0)->shape.dims[dim],
    };
}

/* How many elements of each window along `dim` an average counts. */
static size_t counted_along(tw_lowering *l, const tw_node *node, size_t dim)
{
    const tw_shape *shape = &tw_node_output(l->graph, node, 0)->shape;
    tw_window w = window_of(l, node, dim);
    int64_t begin = w.before;
    int64_t end = w.before + w.limit;
    if (tw_node_int(node, "count_include_pad", 0)) {
        begin = 0;
        end += tw_node_attr(node, "pads")->ints[shape->rank + dim - 2 * (size_t)FIRST_SPATIAL];
    }
    if (begin == 0 && (shape->dims[dim] - 1) * w.stride + (w.size - 1) * w.dilation < end)
        return tw_add_number(l, TW_INT64, (double)w.size);
    size_t before[2]; /* The elements that lie before each edge. */
    for (size_t e = 0; e < 2; e++) {
        tw_view distance = {.offset = (e == 0 ? begin : end) + w.dilation - 1};
        distance.stride[dim] = -w.stride;
        size_t count = tw_add_with_number(l, TW_OP_MAX, tw_add_index(l, TW_INT64, &distance), 0);
        count = tw_add_with_number(l, TW_OP_DIV, count, (double)w.dilation);
        before[e] = tw_add_with_number(l, TW_OP_MIN, count, (double)w.size);
    }
    return tw_add_binary(l, TW_OP_SUB, before[1], before[0]);
}

static size_t pool_in_ub(tw_lowering *l, const tw_node *node, tw_op fold, const tw_view *result, const tw_view *input)
{
    tw_step load = tw_access(l, TW_STEP_WINDOW_LOAD, node->inputs[0], result);
    memcpy(load.stride, input->stride, sizeof load.stride);
    load.value = tw_identity(fold, load.dtype);
    for (size_t d = FIRST_SPATIAL; d < l->nest.rank; d++)
        l->nest.axes[d].window = window_of(l, node, d);
    tw_step pool = tw_step_after(&l->group, TW_STEP_POOL, tw_add_step(l, load));
    pool.op = fold;
    if (fold == TW_OP_ADD && tw_dtype_bytes(pool.dtype) < 4)
        pool.dtype = TW_FLOAT32;
    return tw_add_step(l, pool);
}

/* MaxPool's second output: the least flat position, in the asked order, at which a window has its maximum. */
static size_t position_of_maximum(tw_lowering *l, const tw_node *node, tw_view position, size_t is_maximum)
{
    size_t rank = tw_node_input(l->graph, node, 0)->shape.rank;
    int64_t column_major = 1;
    for (size_t d = FIRST_SPATIAL; d < rank; d++) {
        tw_window w = window_of(l, node, d);
        int64_t stride = tw_node_int(node, "storage_order", 0) ? column_major : position.stride[d];
        column_major *= w.limit;
        position.offset -= w.before * stride;
        position.stride[d] = w.stride * stride;
        position.stride[rank + d - FIRST_SPATIAL] = w.dilation * stride;
    }
    size_t index = tw_add_index(l, TW_INT64, &position);
    size_t never = tw_add_scalar(l, TW_INT64, tw_identity(TW_OP_MIN, TW_INT64));
    return tw_add_reduce(l, TW_OP_MIN, tw_add_where(l, is_maximum, index, never));
}

/* For any window: its elements get loops of their own, and are gathered and reduced. */
static size_t pool_by_gather(tw_lowering *l, const tw_node *node, size_t output, tw_op fold, const tw_view *input)
{
    size_t rank = l->nest.rank;
    tw_view source = *input;
    size_t inside = tw_add_number(l, TW_BOOL, 1);
    source.index = tw_add_number(l, TW_INT64, 0);
    source.index_stride = 1;
    source.index_limit = tw_shape_elements(&tw_node_input(l->graph, node, 0)->shape);
    for (size_t d = FIRST_SPATIAL; d < rank; d++) {
        tw_window w = window_of(l, node, d);
        tw_view view = {.offset = -w.before};
        view.stride[d] = w.stride;
        view.stride[l->nest.rank] = w.dilation;
        l->nest.axes[l->nest.rank++] = (tw_axis){.extent = w.size, .is_reduced = w.size > 1};
        size_t position = tw_add_index(l, TW_INT64, &view);
        size_t clamped = tw_add_with_number(l, TW_OP_MAX, position, 0);
        clamped = tw_add_with_number(l, TW_OP_MIN, clamped, (double)(w.limit - 1));
        inside = tw_add_binary(l, TW_OP_AND, inside, tw_add_binary(l, TW_OP_EQUAL, position, clamped));
        size_t term = tw_add_with_number(l, TW_OP_MUL, clamped, (double)source.stride[d]);
        source.index = tw_add_binary(l, TW_OP_ADD, source.index, term);
        source.stride[d] = 0;
    }
    size_t x = tw_add_widened(l, tw_add_step(l, tw_access(l, TW_STEP_LOAD, node->inputs[0], &source)));
    tw_dtype dtype = tw_step_at(l, x)->dtype;
    size_t masked = tw_add_where(l, inside, x, tw_add_scalar(l, dtype, tw_identity(fold, dtype)));
    size_t folded = tw_add_reduce(l, fold, masked);
    if (output == 0)
        return folded;
    size_t is_maximum = tw_add_binary(l, TW_OP_AND, inside, tw_add_binary(l, TW_OP_EQUAL, x, folded));
    return position_of_maximum(l, node, *input, is_maximum);
}

void tw_lower_pool(tw_lowering *l, const tw_node *node, size_t output)
{
    tw_view result = nest_over_value(l, node->outputs[output]);
    const tw_shape *shape = &tw_node_input(l->graph, node, 0)->shape;
    if (tw_shape_elements(shape) == 0) {
        store(l, node->outputs[output], &result, tw_add_number(l, TW_FLOAT32, 0));
        return;
    }
    tw_dims dims = tw_dims_of(shape);
    tw_view input = {0};
    tw_row_major(&dims, input.stride);
    int64_t span = 1;
    for (size_t d = FIRST_SPATIAL; d < dims.rank; d++) {
        tw_window w = window_of(l, node, d);
        span = tw_saturating_mul(span, tw_saturating_add(tw_saturating_mul(w.size - 1, w.dilation), 1));
    }
    tw_op fold = node->op == TW_OP_MAX_POOL ? TW_OP_MAX : TW_OP_ADD;
    size_t y = output == 0 && span <= MAX_RESIDENT_WINDOW ? pool_in_ub(l, node, fold, &result, &input)
                                                          : pool_by_gather(l, node, output, fold, &input);
    if (fold == TW_OP_ADD) {
        size_t count = counted_along(l, node, FIRST_SPATIAL);
        for (size_t d = FIRST_SPATIAL + 1; d < dims.rank; d++)
            count = tw_add_binary(l, TW_OP_MUL, count, counted_along(l, node, d));
        y = tw_add_binary(l, TW_OP_DIV, y, tw_add_cast(l, count, tw_step_at(l, y)->dtype));
    }
    store(l, node->outputs[output], &result, y);
}

static tw_op scatter_fold(const tw_node *node)
{
    static const struct {
        const char *name;
        tw_op op;
    } folds[] = {{"add", TW_OP_ADD}, {"mul", TW_OP_MUL}, {"max", TW_OP_MAX}, {"min", TW_OP_MIN}};
    const tw_attr *reduction = tw_node_attr(node, "reduction");
    for (size_t i = 0; reduction && i < TW_COUNT(folds); i++)
        if (strcmp(reduction->text, folds[i].name) == 0)
            return folds[i].op;
    return TW_OP_UNKNOWN;
}

/* Each sequence's new rows go after its write index, and in a circular cache wrap round. */
static void append_to_cache(tw_lowering *l, const tw_node *node, size_t output)
{
    enum { BATCH, HEADS, ROWS, ROW };
    const tw_shape *update = &tw_node_input(l->graph, node, 1)->shape;
    size_t axis = (size_t)tw_node_int(node, "axis", 0);
    tw_dims dims = {4,
                    {update->dims[0], tw_shape_product(update, 1, axis), update->dims[axis],
                     tw_shape_product(update, axis + 1, update->rank)}};
    if (tw_shape_elements(update) == 0)
        return;
    tw_view updates = tw_nest_over(l, &dims), cache = {0};
    dims.dims[ROWS] = tw_node_input(l->graph, node, 0)->shape.dims[axis];
    tw_row_major(&dims, cache.stride);
    if (node->outputs[output] == l->tiled_value)
        tw_bind_tile(l, &cache);
    size_t rows = tw_add_step(l, tw_access(l, TW_STEP_LOAD, node->inputs[1], &updates));
    tw_view starts = {.stride[BATCH] = 1}, offsets = {.stride[ROWS] = 1};
    size_t row = tw_node_has_input(node, 2)
                     ? tw_add_cast(l, tw_add_step(l, tw_access(l, TW_STEP_LOAD, node->inputs[2], &starts)), TW_INT64)
                     : tw_add_number(l, TW_INT64, 0);
    if (tw_node_is(node, "mode", "circular")) {
        row = tw_add_binary(l, TW_OP_ADD, row, tw_add_index(l, TW_INT64, &offsets));
        row = tw_add_with_number(l, TW_OP_MOD, row, (double)dims.dims[ROWS]);
    }
    size_t index = tw_add_with_number(l, TW_OP_MUL, row, (double)dims.dims[ROW]);
    tw_step scatter = tw_access(l, TW_STEP_SCATTER, node->outputs[output], &cache);
    if (tw_node_is(node, "mode", "circular"))
        scatter.stride[ROWS] = 0;
    scatter.inputs[scatter.input_count++] = rows;
    scatter.inputs[scatter.input_count++] = index;
    tw_add_step(l, scatter);
}

void tw_lower_scatter(tw_lowering *l, const tw_node *node, size_t output)
{
    if (node->op == TW_OP_TENSOR_SCATTER) {
        append_to_cache(l, node, output);
        return;
    }
    const tw_shape *data = &tw_node_input(l->graph, node, 0)->shape;
    const tw_shape *indices = &tw_node_input(l->graph, node, 1)->shape;
    size_t depth = (size_t)indices->dims[indices->rank - 1];
    tw_dims dims = {2, {tw_shape_product(indices, 0, indices->rank - 1), tw_shape_product(data, depth, data->rank)}};
    if (dims.dims[0] == 0)
        return;
    tw_view updates = tw_nest_over(l, &dims);
    if (node->outputs[output] == l->tiled_value)
        tw_bind_tile(l, &updates);

    size_t index = tw_add_number(l, TW_INT64, 0);
    for (size_t d = 0; d < depth; d++) {
        tw_view column = {.offset = (int64_t)d, .stride = {(int64_t)depth}};
        size_t position =
            tw_add_cast(l, tw_add_step(l, tw_access(l, TW_STEP_LOAD, node->inputs[1], &column)), TW_INT64);
        position = tw_add_with_number(l, TW_OP_MOD, position, (double)data->dims[d]);
        position = tw_add_with_number(l, TW_OP_MUL, position, (double)tw_shape_product(data, d + 1, data->rank));
        index = d == 0 ? position : tw_add_binary(l, TW_OP_ADD, index, position);
    }
    tw_step scatter = tw_access(l, TW_STEP_SCATTER, node->outputs[output], &updates);
    scatter.stride[0] = 0;
    scatter.op = scatter_fold(node);
    scatter.inputs[scatter.input_count++] = tw_add_step(l, tw_access(l, TW_STEP_LOAD, node->inputs[2], &updates));
    scatter.inputs[scatter.input_count++] = index;
    tw_add_step(l, scatter);
    /* The copy engine can add, and keep a maximum or minimum, atomically; it cannot multiply. */
    l->group.is_serial = scatter.op == TW_OP_MUL;
}
