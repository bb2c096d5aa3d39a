#include "tiling/graph/fold.h"

#include <math.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

/* One output being computed. */
typedef struct {
    const tw_value *values;
    const tw_node *node;
    const tw_value *input; /* The first. */
    const tw_shape *shape;
    tw_dtype dtype; /* What results are rounded to. */
    tw_scalar *out;
    int64_t count;
    int64_t start; /* Where this output of a Split begins. */
} folding;

tw_position tw_position_of(const tw_shape *shape, int64_t offset)
{
    tw_position position = {0};
    for (size_t axis = shape->rank; axis-- > 0 && offset > 0; offset /= shape->dims[axis])
        position.at[axis] = offset % shape->dims[axis];
    return position;
}

int64_t tw_broadcast_offset(const tw_shape *shape, const tw_position *position, size_t rank)
{
    int64_t offset = 0;
    for (size_t axis = 0; axis < shape->rank; axis++)
        offset = offset * shape->dims[axis] + (shape->dims[axis] == 1 ? 0 : position->at[rank - shape->rank + axis]);
    return offset;
}

int64_t tw_offset_of(const tw_shape *shape, const tw_position *position)
{
    return tw_broadcast_offset(shape, position, shape->rank);
}

static const tw_value *operand(const folding *f, size_t index)
{
    return &f->values[f->node->inputs[index]];
}

static const int64_t *ints(const folding *f, const char *name)
{
    return tw_node_attr(f->node, name)->ints;
}

static tw_scalar broadcast_element(const folding *f, size_t index, const tw_position *position)
{
    const tw_value *value = operand(f, index);
    return value->elements[tw_broadcast_offset(&value->tensor.shape, position, f->shape->rank)];
}

static tw_scalar combine(const folding *f, tw_op op, tw_scalar a, tw_scalar b, tw_dtype b_dtype)
{
    bool a_is_real = tw_dtype_is_float(f->input->tensor.dtype), b_is_real = tw_dtype_is_float(b_dtype);
    int64_t result;
    if (!a_is_real && !b_is_real && tw_element_integer(op, f->node, a.integer, b.integer, &result))
        return tw_scalar_of_integer(result, f->dtype);
    double x = a_is_real ? a.real : (double)a.integer, y = b_is_real ? b.real : (double)b.integer;
    return tw_scalar_of_real(tw_element_real(op, f->node, x, y), f->dtype);
}

static tw_scalar elementwise(const folding *f, int64_t offset)
{
    tw_position position = tw_position_of(f->shape, offset);
    tw_scalar a = broadcast_element(f, 0, &position);
    size_t last = f->node->input_count - 1;
    if (f->node->op == TW_OP_WHERE)
        return broadcast_element(f, a.integer ? 1 : 2, &position);
    if (f->node->op == TW_OP_TRILU) {
        int64_t above = position.at[f->shape->rank - 1] - position.at[f->shape->rank - 2] - ints(f, "k")[0];
        return (ints(f, "upper")[0] ? above >= 0 : above <= 0) ? a : (tw_scalar){0};
    }
    return combine(f, f->node->op, a, broadcast_element(f, last, &position), operand(f, last)->tensor.dtype);
}

/* Where a padded position reads on one axis, or -1 for the constant. */
static int64_t unpad(const char *mode, int64_t at, int64_t extent)
{
    if (at >= 0 && at < extent)
        return at;
    if (strcmp(mode, "constant") == 0)
        return -1;
    if (strcmp(mode, "edge") == 0 || extent == 1)
        return at < 0 ? 0 : extent - 1;
    int64_t period = strcmp(mode, "wrap") == 0 ? extent : 2 * extent - 2;
    at = (at % period + period) % period;
    return at < extent ? at : period - at;
}

/* The same for a position in the result. Negative pads crop first, so what they remove is never repeated. */
static int64_t unpad_cropped(const char *mode, int64_t at, int64_t extent, int64_t before, int64_t after)
{
    int64_t kept = extent + tw_min(before, 0) + tw_min(after, 0);
    int64_t source = kept > 0 ? unpad(mode, at - tw_max(before, 0), kept) : -1;
    return source < 0 ? -1 : source - tw_min(before, 0);
}

/* An element of an operator that only moves the elements of its first input. */
static tw_scalar moved(const folding *f, int64_t offset)
{
    const tw_shape *from = &f->input->tensor.shape;
    tw_position to = tw_position_of(f->shape, offset), source = to;
    for (size_t axis = 0; axis < from->rank; axis++) {
        int64_t *at = &source.at[axis];
        switch (f->node->op) {
        case TW_OP_TRANSPOSE:
            source.at[ints(f, "perm")[axis]] = to.at[axis];
            break;
        case TW_OP_SLICE:
            *at = ints(f, "starts")[axis] + *at * ints(f, "steps")[axis];
            break;
        case TW_OP_SPLIT:
            *at += (int64_t)axis == ints(f, "axis")[0] ? f->start : 0;
            break;
        case TW_OP_TILE:
            *at %= from->dims[axis];
            break;
        case TW_OP_PAD:
            *at = unpad_cropped(tw_node_attr(f->node, "mode")->text, *at, from->dims[axis], ints(f, "pads")[axis],
                                ints(f, "pads")[from->rank + axis]);
            if (*at < 0)
                return tw_scalar_of_real(tw_node_float(f->node, "value", 0), f->dtype);
            break;
        default:
            break;
        }
    }
    return broadcast_element(f, 0, &source);
}

static void concatenate(const folding *f)
{
    size_t axis = (size_t)ints(f, "axis")[0];
    int64_t row = tw_shape_product(f->shape, axis, f->shape->rank), start = 0;
    for (size_t i = 0; i < f->node->input_count; i++) {
        const tw_shape *shape = &operand(f, i)->tensor.shape;
        int64_t run = tw_shape_product(shape, axis, shape->rank);
        for (int64_t j = 0, count = tw_shape_elements(shape); j < count; j++)
            f->out[j / run * row + start + j % run] = operand(f, i)->elements[j];
        start += run;
    }
}

static tw_status read_index(const folding *f, int64_t offset, size_t axis, int64_t *out_index, tw_error *err)
{
    int64_t index = operand(f, 1)->elements[offset].integer, extent = f->input->tensor.shape.dims[axis];
    if (index < -extent || index >= extent)
        return tw_fail(err, TW_INVALID, "the index %lld is out of range for an axis of %lld", (long long)index,
                       (long long)extent);
    *out_index = index < 0 ? index + extent : index;
    return TW_OK;
}

static tw_status gather(const folding *f, tw_error *err)
{
    const tw_shape *from = &f->input->tensor.shape;
    size_t axis = (size_t)ints(f, "axis")[0];
    int64_t inner = tw_shape_product(from, axis + 1, from->rank),
            picks = tw_shape_elements(&operand(f, 1)->tensor.shape);
    for (int64_t i = 0, index; i < f->count; i++) {
        if (f->node->op == TW_OP_GATHER) {
            TW_TRY(read_index(f, i / inner % picks, axis, &index, err));
            f->out[i] = f->input->elements[(i / inner / picks * from->dims[axis] + index) * inner + i % inner];
        } else {
            tw_position position = tw_position_of(f->shape, i);
            TW_TRY(read_index(f, i, axis, &position.at[axis], err));
            f->out[i] = f->input->elements[tw_offset_of(from, &position)];
        }
    }
    return TW_OK;
}

static tw_status scatter(const folding *f, tw_error *err)
{
    const char *reduction = tw_node_attr(f->node, "reduction")->text;
    tw_op op = TW_OP_UNKNOWN;
    static const tw_op reducers[] = {TW_OP_ADD, TW_OP_MUL, TW_OP_MAX, TW_OP_MIN};
    for (size_t i = 0; i < TW_COUNT(reducers); i++)
        op = strcasecmp(reduction, tw_op_name(reducers[i])) == 0 ? reducers[i] : op;
    const tw_shape *indices = &operand(f, 1)->tensor.shape;
    const tw_value *updates = operand(f, 2);
    size_t depth = (size_t)indices->dims[indices->rank - 1];
    int64_t run = tw_shape_product(f->shape, depth, f->shape->rank);
    memcpy(f->out, f->input->elements, (size_t)f->count * sizeof *f->out);
    for (int64_t i = 0, count = tw_shape_elements(&updates->tensor.shape); i < count; i++) {
        tw_position position = {0};
        for (size_t axis = 0; axis < depth; axis++)
            TW_TRY(read_index(f, i / run * (int64_t)depth + (int64_t)axis, axis, &position.at[axis], err));
        tw_scalar *target = &f->out[tw_offset_of(f->shape, &position) + i % run];
        *target = op ? combine(f, op, *target, updates->elements[i], f->dtype) : updates->elements[i];
    }
    return TW_OK;
}

static void scan(const folding *f)
{
    size_t axis = (size_t)ints(f, "axis")[0];
    int64_t extent = f->shape->dims[axis], inner = tw_shape_product(f->shape, axis + 1, f->shape->rank);
    for (int64_t line = 0; line * extent < f->count; line++) {
        tw_scalar sum = {0};
        for (int64_t step = 0; step < extent; step++) {
            int64_t i =
                (line / inner * extent + (ints(f, "reverse")[0] ? extent - 1 - step : step)) * inner + line % inner;
            tw_scalar next = combine(f, TW_OP_ADD, sum, f->input->elements[i], f->dtype);
            f->out[i] = ints(f, "exclusive")[0] ? sum : next;
            sum = next;
        }
    }
}

static void find_extremes(const folding *f)
{
    const tw_shape *from = &f->input->tensor.shape;
    size_t axis = (size_t)ints(f, "axis")[0];
    int64_t extent = from->dims[axis], inner = tw_shape_product(from, axis + 1, from->rank);
    double sign = f->node->op == TW_OP_ARG_MAX ? 1 : -1;
    for (int64_t i = 0; i < f->count; i++) {
        double best = -INFINITY;
        for (int64_t at = 0; at < extent; at++) {
            double value = sign * tw_value_real(f->input, (i / inner * extent + at) * inner + i % inner);
            if (value > best || (value == best && ints(f, "select_last_index")[0])) {
                best = value;
                f->out[i].integer = at;
            }
        }
    }
}

static void reduce(const folding *f)
{
    tw_op op = f->node->op, step = tw_reduction_step(op);
    double empty = step == TW_OP_MAX ? -INFINITY : step == TW_OP_MIN ? INFINITY : step == TW_OP_MUL ? 1.0 : 0.0;
    const tw_shape *from = &f->input->tensor.shape;
    const tw_attr *axes = tw_node_attr(f->node, "axes");
    tw_shape kept = axes ? *from : *f->shape;
    for (size_t i = 0; axes && i < axes->count; i++)
        kept.dims[axes->ints[i]] = 1;
    int64_t total = tw_shape_elements(from);
    for (int64_t i = 0; i < f->count; i++) {
        tw_position first = tw_position_of(&kept, i);
        bool starts_from_input = isinf(empty) && total > 0;
        f->out[i] =
            starts_from_input ? f->input->elements[tw_offset_of(from, &first)] : tw_scalar_of_real(empty, f->dtype);
    }
    for (int64_t i = 0; i < total; i++) {
        tw_position position = tw_position_of(from, i);
        tw_scalar *result = &f->out[tw_offset_of(&kept, &position)];
        *result = combine(f, step, *result, f->input->elements[i], f->dtype);
    }
    for (int64_t i = 0; (op == TW_OP_REDUCE_MEAN || op == TW_OP_GLOBAL_AVERAGE_POOL) && i < f->count; i++)
        f->out[i] = combine(f, TW_OP_DIV, f->out[i], tw_scalar_of_integer(total / f->count, f->dtype), f->dtype);
}

typedef enum { NOT_FOLDED, COPY, MAP, MOVE, CONCATENATE, GATHER, SCATTER, SCAN, FIND_EXTREMES, REDUCE } method;

/* By operator and not by class, so that a new operator is never computed as its neighbour is. */
static method method_of(tw_op op)
{
    static const method methods[TW_OP_COUNT] = {
        [TW_OP_ARG_MAX] = FIND_EXTREMES,
        [TW_OP_ARG_MIN] = FIND_EXTREMES,
        [TW_OP_CONCAT] = CONCATENATE,
        [TW_OP_CUM_SUM] = SCAN,
        [TW_OP_EXPAND] = MOVE,
        [TW_OP_GATHER] = GATHER,
        [TW_OP_GATHER_ELEMENTS] = GATHER,
        [TW_OP_GLOBAL_AVERAGE_POOL] = REDUCE,
        [TW_OP_PAD] = MOVE,
        [TW_OP_REDUCE_MAX] = REDUCE,
        [TW_OP_REDUCE_MEAN] = REDUCE,
        [TW_OP_REDUCE_MIN] = REDUCE,
        [TW_OP_REDUCE_PROD] = REDUCE,
        [TW_OP_REDUCE_SUM] = REDUCE,
        [TW_OP_SCATTER_ND] = SCATTER,
        [TW_OP_SLICE] = MOVE,
        [TW_OP_SPLIT] = MOVE,
        [TW_OP_TILE] = MOVE,
        [TW_OP_TRANSPOSE] = MOVE,
    };
    if (tw_op_class_of(op) == TW_CLASS_VIEW)
        return COPY;
    bool has_parameters =
        op == TW_OP_BATCH_NORMALIZATION || op == TW_OP_QUANTIZE_LINEAR || op == TW_OP_DEQUANTIZE_LINEAR;
    return tw_op_class_of(op) == TW_CLASS_ELEMENTWISE && !has_parameters ? MAP : methods[op];
}

static tw_status compute(const folding *f, tw_error *err)
{
    method how = method_of(f->node->op);
    if (how == GATHER)
        return gather(f, err);
    if (how == SCATTER)
        return scatter(f, err);
    if (how == COPY) {
        memcpy(f->out, f->input->elements, (size_t)f->count * sizeof *f->out);
    } else if (how == CONCATENATE) {
        concatenate(f);
    } else if (how == SCAN) {
        scan(f);
    } else if (how == FIND_EXTREMES) {
        find_extremes(f);
    } else if (how == REDUCE) {
        reduce(f);
    } else {
        for (int64_t i = 0; i < f->count; i++)
            f->out[i] = how == MAP ? elementwise(f, i) : moved(f, i);
    }
    return TW_OK;
}

bool tw_can_fold(tw_op op)
{
    return method_of(op) != NOT_FOLDED;
}

tw_status tw_fold(tw_arena *arena, tw_value *values, const tw_node *node, tw_rounding rounding, tw_error *err)
{
    assert(tw_can_fold(node->op));
    folding f = {values, node, &values[node->inputs[0]]};
    for (size_t i = 0; i < node->output_count; i++) {
        tw_value *output = &values[node->outputs[i]];
        f.shape = &output->tensor.shape;
        f.dtype =
            rounding == TW_KEEP_DOUBLES && tw_dtype_is_float(output->tensor.dtype) ? TW_FLOAT64 : output->tensor.dtype;
        f.count = tw_shape_elements(f.shape);
        f.out = TW_NEW(arena, tw_scalar, (size_t)f.count);
        if (!f.out)
            return tw_fail_memory(err);
        TW_TRY(compute(&f, err));
        output->elements = f.out;
        f.start += node->op == TW_OP_SPLIT ? ints(&f, "split")[i] : 0;
    }
    return TW_OK;
}
