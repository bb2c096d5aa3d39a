/* The nodes that move data and compute nothing. */
#include <string.h>

#include "tiling/backend/pypto/builders.h"
#include "tiling/backend/pypto/lowering.h"
#include "tiling/backend/pypto/source.h"

/* Each repeat is an operand of one call. */
#define MAX_REPEATS 64

static const tw_shape *input_shape(const tw_pypto_lowering *l, size_t index)
{
    return &tw_node_input(l->graph, l->node, index)->shape;
}

static tw_shape output_shape(const tw_pypto_lowering *l, size_t index)
{
    return tw_pypto_ranked(l, &tw_node_output(l->graph, l->node, index)->shape);
}

static int64_t axis_attribute(const tw_pypto_lowering *l)
{
    return tw_pypto_axis(l, tw_node_int(l->node, "axis", 0));
}

/* Its readers give it the shape that they need. */
size_t tw_pypto_lower_reshape(tw_pypto_lowering *l)
{
    size_t known = l->values[l->node->inputs[0]];
    return known != TW_NONE
               ? known
               : tw_pypto_input_as(l, 0, input_shape(l, 0)->rank > 0 ? input_shape(l, 0) : &(tw_shape){1, {1}});
}

size_t tw_pypto_lower_transpose(tw_pypto_lowering *l)
{
    const tw_attr *perm = tw_node_attr(l->node, "perm");
    size_t x = tw_pypto_input(l, 0), added = l->rank - perm->count, moved[TW_MAX_RANK], moved_count = 0;
    tw_pypto_arguments arguments = {TW_PYPTO_INPUTS(x)};
    for (size_t axis = 0; axis < l->rank; axis++) {
        arguments.list[axis] = axis < added ? (int64_t)axis : tw_pypto_axis(l, perm->ints[axis - added]);
        if (arguments.list[axis] != (int64_t)axis)
            moved[moved_count++] = axis;
    }
    if (moved_count == 0)
        return x;
    if (moved_count == 2) {
        if (tw_pypto_transposes(l->rank, moved[0], moved[1]))
            return TW_PYPTO_CALL(l->chain, "transpose", TW_PYPTO_INPUTS(x),
                                 .list = {(int64_t)moved[0], (int64_t)moved[1]});
        l->chain->advice = "pypto.transpose does not swap these two axes, so the tile is for pypto.permute";
    }
    return tw_pypto_call(l->chain, "permute", &arguments);
}

static size_t expand(tw_pypto_lowering *l, size_t x, const tw_shape *shape)
{
    tw_tensor from = tw_pypto_tensor(l->chain, x);
    return tw_shape_equal(&from.shape, shape)
               ? x
               : TW_PYPTO_CALL(l->chain, "expand_clone", TW_PYPTO_INPUTS(x), .result.shape = *shape);
}

size_t tw_pypto_lower_expand(tw_pypto_lowering *l)
{
    tw_shape shape = output_shape(l, 0);
    return expand(l, tw_pypto_input(l, 0), &shape);
}

size_t tw_pypto_lower_tile(tw_pypto_lowering *l)
{
    size_t x = tw_pypto_input(l, 0), copies[MAX_REPEATS];
    tw_shape from = tw_pypto_ranked(l, input_shape(l, 0)), to = output_shape(l, 0);
    for (size_t axis = 0; axis < to.rank && !tw_pypto_has_failed(l->chain); axis++) {
        size_t repeats = (size_t)(to.dims[axis] / from.dims[axis]);
        if (repeats == 1 || from.dims[axis] == 1)
            continue;
        if (repeats > MAX_REPEATS)
            return tw_pypto_refuse(
                l->chain, NULL,
                "PyPTO has no Tile, and %zu repeats are too many to concatenate; Expand a new axis instead", repeats);
        for (size_t i = 0; i < repeats; i++)
            copies[i] = x;
        x = TW_PYPTO_CALL(l->chain, "concat", .inputs = copies, .input_count = repeats, .axis = (int64_t)axis);
    }
    return expand(l, x, &to);
}

size_t tw_pypto_lower_slice(tw_pypto_lowering *l)
{
    const tw_attr *starts = tw_node_attr(l->node, "starts"), *steps = tw_node_attr(l->node, "steps");
    size_t x = tw_pypto_input(l, 0);
    tw_pypto_arguments arguments = {TW_PYPTO_INPUTS(x), .result.shape = output_shape(l, 0)};
    for (size_t i = 0; i < starts->count; i++) {
        int64_t axis = tw_pypto_axis(l, (int64_t)i);
        if (steps->ints[i] != 1 && arguments.result.shape.dims[axis] > 1)
            return tw_pypto_refuse(l->chain, NULL,
                                   "PyPTO's views have no step; a Gather of those positions would work");
        arguments.list[axis] = starts->ints[i];
    }
    return tw_pypto_call(l->chain, "view", &arguments);
}

size_t tw_pypto_lower_split(tw_pypto_lowering *l)
{
    size_t x = tw_pypto_input(l, 0);
    int64_t axis = axis_attribute(l);
    tw_pypto_arguments arguments = {TW_PYPTO_INPUTS(x)};
    for (size_t i = 0; i < l->node->output_count; i++) {
        arguments.result.shape = output_shape(l, i);
        l->values[l->node->outputs[i]] = tw_pypto_call(l->chain, "view", &arguments);
        arguments.list[axis] += arguments.result.shape.dims[axis];
    }
    return l->values[l->node->outputs[0]];
}

size_t tw_pypto_lower_concat(tw_pypto_lowering *l)
{
    size_t *parts = tw_pypto_allocated(l->chain, TW_NEW(l->chain->arena, size_t, l->node->input_count)), count = 0;
    for (size_t i = 0; parts && i < l->node->input_count; i++) {
        if (tw_shape_elements(input_shape(l, i)) > 0)
            parts[count++] = tw_pypto_input(l, i);
    }
    return TW_PYPTO_CALL(l->chain, "concat", .inputs = parts, .input_count = count, .axis = axis_attribute(l));
}

static size_t pad_axis(tw_pypto_lowering *l, size_t x, int64_t axis, int64_t before, int64_t after)
{
    tw_tensor part = tw_pypto_tensor(l->chain, x);
    size_t parts[3], count = 0;
    for (int side = 0; side < 2; side++) {
        part.shape.dims[axis] = side == 0 ? before : after;
        if (part.shape.dims[axis] > 0)
            parts[count++] = tw_pypto_full(l, &part.shape, tw_node_float(l->node, "value", 0), part.dtype);
        if (side == 0)
            parts[count++] = x;
    }
    return count == 1 ? x : TW_PYPTO_CALL(l->chain, "concat", .inputs = parts, .input_count = count, .axis = axis);
}

/* `pypto.pad` adds only to the ends of the last two axes. Other borders are concatenated. */
size_t tw_pypto_lower_pad(tw_pypto_lowering *l)
{
    const int64_t *pads = tw_node_attr(l->node, "pads")->ints;
    size_t rank = input_shape(l, 0)->rank, x = tw_pypto_input(l, 0);
    bool is_direct = true;
    if (strcmp(tw_node_attr(l->node, "mode")->text, "constant") != 0)
        return tw_pypto_refuse(l->chain, NULL, "PyPTO pads only with a constant");
    for (size_t i = 0; i < 2 * rank; i++) {
        if (pads[i] < 0)
            return tw_pypto_refuse(l->chain, NULL, "PyPTO has no negative pads; a Slice would work");
        is_direct &= pads[i] == 0 || (i >= rank && i + 2 >= 2 * rank);
    }
    if (is_direct) {
        size_t value =
            tw_pypto_number(l->chain, tw_node_float(l->node, "value", 0), tw_pypto_tensor(l->chain, x).dtype);
        return TW_PYPTO_CALL(l->chain, "pad", TW_PYPTO_INPUTS(x, value), .result.shape = output_shape(l, 0));
    }
    for (size_t axis = 0; axis < rank; axis++)
        x = pad_axis(l, x, tw_pypto_axis(l, (int64_t)axis), pads[axis], pads[rank + axis]);
    return x;
}

/* A constant index picks a view. */
static size_t select_one(tw_pypto_lowering *l, int64_t index)
{
    size_t x = tw_pypto_input(l, 0);
    int64_t axis = axis_attribute(l);
    tw_pypto_arguments arguments = {TW_PYPTO_INPUTS(x), .result = tw_pypto_tensor(l->chain, x)};
    arguments.list[axis] = index < 0 ? index + arguments.result.shape.dims[axis] : index;
    arguments.result.shape.dims[axis] = 1;
    return tw_pypto_call(l->chain, "view", &arguments);
}

/* The indexes keep their own axes, and the table makes up the rank. */
size_t tw_pypto_lower_gather(tw_pypto_lowering *l)
{
    const tw_value *indexes = &l->graph->values[l->node->inputs[1]];
    if (indexes->producer == TW_NONE && !tw_value_is_load(indexes))
        return select_one(l, indexes->elements->integer);
    tw_shape shape = indexes->tensor.shape.rank > 0 ? indexes->tensor.shape : (tw_shape){1, {1}};
    size_t picks = tw_pypto_input_as(l, 1, &shape);
    l->rank = l->rank >= shape.rank ? l->rank + 1 - shape.rank : 1;
    size_t table = tw_pypto_input(l, 0);
    return TW_PYPTO_CALL(l->chain, "index_select", TW_PYPTO_INPUTS(table, picks), .axis = axis_attribute(l));
}

size_t tw_pypto_lower_gather_elements(tw_pypto_lowering *l)
{
    size_t table = tw_pypto_input(l, 0), picks = tw_pypto_input(l, 1);
    return TW_PYPTO_CALL(l->chain, "gather", TW_PYPTO_INPUTS(table, picks), .axis = axis_attribute(l));
}
