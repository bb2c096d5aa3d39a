/* Appends steps to the group being lowered. */
#include <math.h>
#include <string.h>

#include "tiling/kernel/vector/lower/lowering.h"

size_t tw_add_step(tw_lowering *l, tw_step step)
{
    if (l->attempt != TW_ATTEMPT_GOING)
        return 0;
    step.sweep = 1;
    if (!tw_group_append(l->arena, &l->group, step))
        return tw_abandon(l, TW_ATTEMPT_NO_MEMORY);
    return l->group.steps.count - 1;
}

tw_step *tw_step_at(const tw_lowering *l, size_t step)
{
    return &l->group.steps.items[step];
}

tw_step tw_viewed_step(const tw_lowering *l, tw_step_kind kind, tw_dtype dtype, const tw_view *view)
{
    tw_step step = {.kind = kind, .dtype = dtype, .offset = view->offset};
    for (size_t a = 0; a < TW_MAX_AXES; a++) {
        step.extent[a] = a < l->nest.rank && view->stride[a] != 0 ? l->nest.axes[a].extent : 1;
        step.stride[a] = step.extent[a] > 1 ? view->stride[a] : 0;
    }
    return step;
}

size_t tw_add_scalar(tw_lowering *l, tw_dtype dtype, tw_scalar value)
{
    tw_step step = tw_viewed_step(l, TW_STEP_CONSTANT, dtype, &(tw_view){0});
    step.value = value;
    return tw_add_step(l, step);
}

static tw_scalar scalar_of(tw_dtype dtype, double number)
{
    if (tw_dtype_is_float(dtype))
        return (tw_scalar){.real = number};
    return (tw_scalar){.integer = fabs(number) < 0x1p63 ? (int64_t)number : number < 0 ? INT64_MIN : INT64_MAX};
}

size_t tw_add_number(tw_lowering *l, tw_dtype dtype, double number)
{
    return tw_add_scalar(l, dtype, scalar_of(dtype, number));
}

size_t tw_add_attr(tw_lowering *l, tw_dtype dtype, const tw_attr *attr)
{
    if (attr->kind == TW_ATTR_FLOAT)
        return tw_add_number(l, dtype, attr->floats[0]);
    if (tw_dtype_is_float(dtype))
        return tw_add_number(l, dtype, (double)attr->ints[0]);
    return tw_add_scalar(l, dtype, (tw_scalar){.integer = attr->ints[0]});
}

tw_dtype tw_index_dtype(int64_t largest)
{
    return largest <= INT32_MAX ? TW_INT32 : TW_INT64;
}

size_t tw_add_index(tw_lowering *l, tw_dtype dtype, const tw_view *view)
{
    return tw_add_step(l, tw_viewed_step(l, TW_STEP_INDEX, dtype, view));
}

size_t tw_add_broadcast(tw_lowering *l, size_t input, const int64_t extent[TW_MAX_AXES])
{
    tw_step step = tw_step_after(&l->group, TW_STEP_BROADCAST, input);
    if (memcmp(step.extent, extent, sizeof step.extent) == 0)
        return input;
    memcpy(step.extent, extent, sizeof step.extent);
    return tw_add_step(l, step);
}

size_t tw_add_compute(tw_lowering *l, tw_op op, tw_dtype dtype, const size_t *inputs, size_t count)
{
    tw_step step = {.kind = TW_STEP_COMPUTE, .dtype = dtype, .op = op, .input_count = count};
    for (size_t i = 0; i < count; i++)
        for (size_t a = 0; a < TW_MAX_AXES; a++)
            step.extent[a] = tw_max(step.extent[a], tw_step_at(l, inputs[i])->extent[a]);
    for (size_t i = 0; i < count; i++)
        step.inputs[i] = tw_add_broadcast(l, inputs[i], step.extent);
    return tw_add_step(l, step);
}

size_t tw_add_cast(tw_lowering *l, size_t input, tw_dtype dtype)
{
    return tw_step_at(l, input)->dtype == dtype ? input : tw_add_compute(l, TW_OP_CAST, dtype, &input, 1);
}

size_t tw_add_widened(tw_lowering *l, size_t input)
{
    tw_dtype dtype = tw_step_at(l, input)->dtype;
    return tw_dtype_is_float(dtype) && tw_dtype_bytes(dtype) < 4 ? tw_add_cast(l, input, TW_FLOAT32) : input;
}

size_t tw_add_unary(tw_lowering *l, tw_op op, size_t a)
{
    return tw_add_compute(l, op, tw_step_at(l, a)->dtype, &a, 1);
}

size_t tw_add_binary(tw_lowering *l, tw_op op, size_t a, size_t b)
{
    tw_dtype dtype = tw_op_compares(op) ? TW_BOOL : tw_step_at(l, a)->dtype;
    return tw_add_compute(l, op, dtype, (size_t[]){a, b}, 2);
}

size_t tw_add_with_number(tw_lowering *l, tw_op op, size_t a, double number)
{
    return tw_add_binary(l, op, a, tw_add_number(l, tw_step_at(l, a)->dtype, number));
}

size_t tw_add_where(tw_lowering *l, size_t condition, size_t a, size_t b)
{
    return tw_add_compute(l, TW_OP_WHERE, tw_step_at(l, a)->dtype, (size_t[]){condition, a, b}, 3);
}

tw_scalar tw_identity(tw_op op, tw_dtype dtype)
{
    if (op == TW_OP_ADD || op == TW_OP_MUL)
        return scalar_of(dtype, op == TW_OP_MUL);
    const tw_dtype_info *info = &tw_dtypes[dtype];
    if (info->kind == TW_KIND_FLOAT)
        return (tw_scalar){.real = op == TW_OP_MAX ? -INFINITY : INFINITY};
    bool is_signed = info->kind == TW_KIND_SIGNED;
    int value_bits = info->kind == TW_KIND_BOOL ? 1 : info->bits - is_signed;
    int64_t greatest = value_bits >= 63 ? INT64_MAX : (INT64_C(1) << value_bits) - 1;
    return (tw_scalar){.integer = op == TW_OP_MIN ? greatest : is_signed ? -greatest - 1 : 0};
}

size_t tw_add_reduce(tw_lowering *l, tw_op op, size_t input)
{
    tw_step step = tw_step_after(&l->group, TW_STEP_REDUCE, input);
    int64_t row[TW_MAX_AXES];
    memcpy(row, step.extent, sizeof row);
    bool has_rows = false;
    for (size_t a = 0; a < l->nest.rank; a++)
        if (l->nest.axes[a].is_reduced) {
            row[a] = l->nest.axes[a].extent;
            step.extent[a] = 1;
            has_rows = true;
        }
    if (!has_rows)
        return input;
    step.op = op;
    step.value = tw_identity(op, step.dtype);
    step.inputs[0] = tw_add_broadcast(l, input, row);
    return tw_add_step(l, step);
}
