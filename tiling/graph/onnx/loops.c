/*
 * The shapes of Loop and Scan. Their bodies are not read, only what those declare of their inputs and outputs. The
 * attribute "body" holds the count of inputs, and then for each of both a type, a rank and the extents. The rank is -1
 * unless all the extents are numbers.
 */
#include <string.h>

#include "tiling/graph/op_rows.h"

typedef struct {
    const int64_t *next, *end;
    size_t input_count;
} body;

static tw_status refuse(const tw_inference *in, tw_error *err)
{
    return tw_fail(err, TW_UNSUPPORTED, "the body of a %s is not planned, and the shapes that it gives are unknown",
                   in->info->name);
}

static bool open_body(const tw_inference *in, body *out_body)
{
    const tw_attr *attr = tw_parameter_get(in, "body");
    if (!attr || attr->count == 0 || attr->ints[0] < 0 || attr->ints[0] > (int64_t)in->input_count)
        return false;
    *out_body = (body){attr->ints + 1, attr->ints + attr->count, (size_t)attr->ints[0]};
    return true;
}

/* With an unset type if it is not declared in full. */
static tw_tensor next_tensor(const tw_inference *in, body *b)
{
    tw_tensor tensor = {0};
    if (b->end - b->next < 2)
        return tensor;
    int64_t dtype = *b->next++, rank = *b->next++;
    if (rank < 0 || rank > TW_MAX_RANK || rank > b->end - b->next)
        return tensor;
    while ((int64_t)tensor.shape.rank < rank)
        tensor.shape.dims[tensor.shape.rank++] = *b->next++;
    tensor.dtype = tw_binder_dtype(in->binder, tw_dtype_from_onnx(dtype));
    return tensor;
}

static int64_t listed_axis(const tw_inference *in, const char *name, size_t index, size_t rank)
{
    const tw_attr *axes = tw_parameter_get(in, name);
    int64_t axis = axes && index < axes->count ? axes->ints[index] : 0;
    return axis < 0 ? axis + (int64_t)rank : axis;
}

/* The body's remaining outputs, from the operator's `first` on, with one for each step stacked along a new axis. */
static tw_status stack_steps(tw_inference *in, body *b, size_t first, int64_t steps, tw_error *err)
{
    for (size_t i = first; i < in->output_count; i++) {
        tw_tensor *output = &in->outputs[i];
        *output = next_tensor(in, b);
        int64_t rank = (int64_t)output->shape.rank++,
                axis = listed_axis(in, "scan_output_axes", i - first, output->shape.rank);
        if (!output->dtype || steps < 0 || rank == TW_MAX_RANK || axis < 0 || axis > rank)
            return refuse(in, err);
        memmove(output->shape.dims + axis + 1, output->shape.dims + axis, (size_t)(rank - axis) * sizeof(int64_t));
        output->shape.dims[axis] = steps;
    }
    in->unplannable = tw_arena_printf(in->binder->arena, "the body of a %s is not planned", in->info->name);
    return in->unplannable ? TW_OK : tw_fail_memory(err);
}

/* A body that declares other inputs than it gets is left over from another export, and says nothing of its outputs. */
static tw_status scan(tw_inference *in, tw_error *err)
{
    body b;
    int64_t scanned = tw_parameter_int(in, "num_scan_inputs"), steps = -1;
    if (!open_body(in, &b) || scanned < 1 || scanned > (int64_t)b.input_count)
        return refuse(in, err);
    size_t states = b.input_count - (size_t)scanned;
    for (size_t i = 0; i < b.input_count; i++) {
        if (!tw_has_operand(in, i))
            return refuse(in, err);
        const tw_tensor declared = next_tensor(in, &b);
        tw_shape given = tw_operand(in, i)->shape;
        if (i >= states) {
            int64_t axis = listed_axis(in, "scan_input_axes", i - states, given.rank);
            if (axis < 0 || axis >= (int64_t)given.rank--)
                return refuse(in, err);
            steps = given.dims[axis];
            memmove(given.dims + axis, given.dims + axis + 1, (given.rank - (size_t)axis) * sizeof(int64_t));
        }
        if (declared.dtype && !tw_shape_equal(&declared.shape, &given))
            return refuse(in, err);
    }
    for (size_t i = 0; i < states && i < in->output_count; i++) {
        next_tensor(in, &b);
        in->outputs[i] = *tw_operand(in, i);
    }
    return stack_steps(in, &b, states, steps, err);
}

/* What it carries must be declared to keep its shape. Its steps are known only if it has a count and no condition. */
static tw_status loop(tw_inference *in, tw_error *err)
{
    enum { COUNT, CONDITION, CARRIED };
    body b;
    if (!open_body(in, &b) || b.input_count < CARRIED)
        return refuse(in, err);
    for (size_t i = 0; i <= b.input_count; i++)
        next_tensor(in, &b);
    size_t carried = b.input_count - CARRIED;
    for (size_t i = 0; i < carried && i < in->output_count; i++) {
        in->outputs[i] = next_tensor(in, &b);
        if (!in->outputs[i].dtype || !tw_has_operand(in, CARRIED + i) ||
            !tw_shape_equal(&in->outputs[i].shape, &tw_operand(in, CARRIED + i)->shape))
            return refuse(in, err);
    }
    int64_t steps = -1;
    if (in->output_count > carried && tw_has_operand(in, COUNT) && !tw_has_operand(in, CONDITION))
        TW_TRY(tw_known_extents(in, COUNT, &steps, 1, err));
    return stack_steps(in, &b, carried, steps, err);
}

static const tw_op_parameter parameters[] = {INTS("body", OPTIONAL),
                                             INT("num_scan_inputs", OPTIONAL),
                                             INTS("scan_input_axes", OPTIONAL),
                                             INTS("scan_output_axes", OPTIONAL),
                                             OTHERS_IGNORED,
                                             END};

/* With one input fewer than the most, any may be left out. */
const tw_op_info tw_loop_ops[] = {
    {"Loop", TW_CLASS_UNKNOWN, 0, MANY - 1, loop, parameters, MANY},
    {"Scan", TW_CLASS_UNKNOWN, 0, MANY - 1, scan, parameters, MANY},
    {0},
};
