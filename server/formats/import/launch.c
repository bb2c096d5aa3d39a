#include "server/formats/import/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/formats/graph_json.h"
#include "server/formats/import/table.h"
#include "tiling/core/arithmetic.h"

enum { MAX_TENSORS = 64 };

typedef struct {
    tw_tensor items[MAX_TENSORS];
    size_t count;
} tensor_list;

typedef struct {
    tensor_list inputs; /* A reading may drop those that are parameters. */
    tw_tensor output;   /* The first. */
} launch;

/* Copies the item at `*at` and moves past its ";". False at the end, or if it is too long. */
static bool next_item(const char **at, char *item, size_t capacity)
{
    if (!*at)
        return false;
    size_t length = strcspn(*at, ";");
    bool fits = (size_t)snprintf(item, capacity, "%.*s", (int)length, *at) < capacity;
    *at = (*at)[length] ? *at + length + 1 : NULL;
    return fits;
}

static bool read_shape(const char *text, tw_shape *shape)
{
    tw_error unused;
    for (text += strspn(text, "\" "); *text && shape->rank < TW_MAX_RANK; text += strspn(text, "\", ")) {
        char *end;
        shape->dims[shape->rank++] = strtoll(text, &end, 10);
        if (end == text)
            return false;
        text = end;
    }
    return *text == '\0' && tw_shape_check(shape, &unused) == TW_OK;
}

static bool read_tensors(const tw_launch_tensors *cells, tensor_list *list)
{
    const char *shapes = cells->shapes, *dtypes = cells->dtypes, *formats = cells->formats;
    char shape[200], dtype[40], format[40] = "ND";
    while (dtypes) {
        if (list->count == MAX_TENSORS || !next_item(&shapes, shape, sizeof shape) ||
            !next_item(&dtypes, dtype, sizeof dtype))
            return false;
        next_item(&formats, format, sizeof format);
        const char *name = dtype + (strncasecmp(dtype, "DT_", 3) == 0 ? 3 : 0);
        if (*name == '\0' || strcasecmp(name, "UNDEFINED") == 0) /* An optional input that is absent. */
            continue;
        tw_tensor *tensor = &list->items[list->count++];
        tw_error unused;
        bool is_row_major = tw_table_is_among(format + (strncasecmp(format, "FORMAT_", 7) == 0 ? 7 : 0),
                                              TW_KEYS("ND", "NCL", "NCHW", "NCDHW", "NHWC"));
        if (!is_row_major || !read_shape(shape, &tensor->shape) ||
            tw_dtype_parse(name, &tensor->dtype, &unused) != TW_OK)
            return false;
    }
    return list->count > 0;
}

static int64_t from_end(const tw_shape *shape, size_t steps)
{
    return shape->dims[shape->rank - steps];
}

static bool read_transposes(launch *call, tw_bytes *out)
{
    tensor_list *inputs = &call->inputs;
    if (inputs->count == 3 && inputs->items[2].shape.rank == 0) /* No bias. */
        inputs->count--;
    const tw_shape *a = &inputs->items[0].shape, *b = &inputs->items[1].shape, *c = &call->output.shape;
    if (a->rank < 2 || b->rank < 2 || c->rank < 2)
        return false;
    int readings = 0;
    for (size_t flips = 0; flips < 4; flips++) {
        size_t flip_a = flips & 1, flip_b = flips >> 1;
        if (from_end(a, 2 - flip_a) != from_end(c, 2) || from_end(b, 1 + flip_b) != from_end(c, 1) ||
            from_end(a, 1 + flip_a) != from_end(b, 2 - flip_b))
            continue;
        readings++;
        tw_put_int(out, "transA", (int64_t)flip_a);
        tw_put_int(out, "transB", (int64_t)flip_b);
    }
    return readings == 1;
}

static bool read_cast(launch *call, tw_bytes *out)
{
    tw_put_int(out, "to", tw_dtypes[call->output.dtype].onnx);
    return true;
}

static bool read_gelu(launch *call, tw_bytes *out)
{
    (void)call;
    tw_put_string(out, "approximate", "tanh"); /* CANN's Gelu; GeluV2 has an attribute that is not recorded. */
    return true;
}

static bool read_rms_norm(launch *call, tw_bytes *out)
{
    tw_put_int(out, "axis", -(int64_t)call->inputs.items[1].shape.rank);
    return call->inputs.count == 2;
}

/* The scale spans the normalized axes. LayerNormV4 also takes their extents, as its second input. */
static bool read_layer_norm(launch *call, tw_bytes *out)
{
    tensor_list *inputs = &call->inputs;
    if (inputs->count > 2 && !tw_dtype_is_float(inputs->items[1].dtype))
        memmove(inputs->items + 1, inputs->items + 2, (--inputs->count - 1) * sizeof *inputs->items);
    tw_put_int(out, "axis", -(int64_t)inputs->items[1].shape.rank);
    return inputs->count >= 2 && inputs->items[1].shape.rank > 0;
}

static bool read_concat(launch *call, tw_bytes *out)
{
    const tw_shape *first = &call->inputs.items[0].shape, *whole = &call->output.shape;
    for (size_t axis = 0; axis < whole->rank && first->rank == whole->rank; axis++) {
        if (first->dims[axis] != whole->dims[axis]) {
            tw_put_int(out, "axis", (int64_t)axis);
            return true;
        }
    }
    return false;
}

static bool read_permutation(launch *call, tw_bytes *out)
{
    call->inputs.count = 1;
    const tw_shape *from = &call->inputs.items[0].shape, *to = &call->output.shape;
    int64_t permutation[TW_MAX_RANK];
    for (size_t axis = 0; axis < to->rank; axis++) {
        int sources = 0;
        for (size_t source = 0; source < from->rank; source++) {
            if (from->dims[source] == to->dims[axis]) {
                permutation[axis] = (int64_t)source;
                sources++;
            }
        }
        if (sources != 1)
            return false;
    }
    tw_put_ints(out, "perm", permutation, to->rank);
    return true;
}

/* Reducing an axis of extent 1 is no work, so readings that differ only in those count as one. */
static bool read_reduction(launch *call, tw_bytes *out)
{
    call->inputs.count = 1;
    const tw_shape *from = &call->inputs.items[0].shape, *to = &call->output.shape;
    bool keeps_axes = from->rank == to->rank;
    unsigned found = 0, found_real = 0;
    for (unsigned reduced = 1; reduced < 1U << from->rank; reduced++) {
        tw_shape result = {0};
        unsigned real = 0;
        for (size_t axis = 0; axis < from->rank; axis++) {
            bool is_reduced = reduced >> axis & 1;
            real |= (unsigned)(is_reduced && from->dims[axis] != 1) << axis;
            if (!is_reduced || keeps_axes)
                result.dims[result.rank++] = is_reduced ? 1 : from->dims[axis];
        }
        if (!tw_shape_equal(&result, to) || (found && real == found_real))
            continue;
        if (found)
            return false;
        found = reduced;
        found_real = real;
    }
    tw_put_array(out, "axes");
    for (size_t axis = 0; axis < from->rank; axis++) {
        if (found >> axis & 1)
            tw_put_int(out, NULL, (int64_t)axis);
    }
    tw_end_array(out);
    tw_put_int(out, "keepdims", keeps_axes);
    return found != 0;
}

typedef struct {
    const char *op;
    const char *const *types; /* CANN's names. */
    /* Writes the attributes; false if the shapes leave them open. NULL where there are none. */
    bool (*read_attrs)(launch *call, tw_bytes *out);
} counterpart;

static const counterpart counterparts[] = {
    {"MatMul", TW_KEYS("MatMul", "MatMulV2", "MatMulV3", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"),
     read_transposes},
    {"Cast", TW_KEYS("Cast"), read_cast},
    {"Gelu", TW_KEYS("Gelu"), read_gelu},
    {"RMSNormalization", TW_KEYS("RmsNorm"), read_rms_norm},
    {"LayerNormalization", TW_KEYS("LayerNorm", "LayerNormV3", "LayerNormV4"), read_layer_norm},
    {"Concat", TW_KEYS("ConcatD", "ConcatV2D"), read_concat},
    {"Transpose", TW_KEYS("Transpose", "TransposeD"), read_permutation},
    {"ReduceSum", TW_KEYS("ReduceSum", "ReduceSumD"), read_reduction},
    {"ReduceMean", TW_KEYS("ReduceMean", "ReduceMeanD"), read_reduction},
    {"ReduceMax", TW_KEYS("ReduceMax", "ReduceMaxD"), read_reduction},
    {"ReduceMin", TW_KEYS("ReduceMin", "ReduceMinD"), read_reduction},
    {"ReduceProd", TW_KEYS("ReduceProd", "ReduceProdD"), read_reduction},
    {"Add", TW_KEYS("AddV2")},
    {"Div", TW_KEYS("RealDiv")},
    {"Max", TW_KEYS("Maximum")},
    {"Min", TW_KEYS("Minimum")},
    {"Pow", TW_KEYS("Pows")},
    {"And", TW_KEYS("LogicalAnd")},
    {"Or", TW_KEYS("LogicalOr")},
    {"Not", TW_KEYS("LogicalNot")},
    {"GreaterOrEqual", TW_KEYS("GreaterEqual")},
    {"LessOrEqual", TW_KEYS("LessEqual")},
    {"Where", TW_KEYS("Select", "SelectV2")},
};

static const char *const same_in_onnx[] = {"Abs",        "Add",     "Ceil",    "Cos",  "Div",  "Equal", "Erf", "Exp",
                                           "Floor",      "Greater", "Less",    "Log",  "Mish", "Mul",   "Neg", "Pow",
                                           "Reciprocal", "Relu",    "Sigmoid", "Sign", "Sin",  "Sqrt",  "Sub", "Tanh"};

static counterpart counterpart_of(const char *type)
{
    for (size_t i = 0; i < TW_COUNT(counterparts); i++) {
        if (tw_table_is_among(type, counterparts[i].types))
            return counterparts[i];
    }
    for (size_t i = 0; i < TW_COUNT(same_in_onnx); i++) {
        if (strcasecmp(type, same_in_onnx[i]) == 0)
            return (counterpart){same_in_onnx[i]};
    }
    return (counterpart){NULL};
}

static void put_tensors(tw_bytes *out, const char *key, const tw_tensor *tensors, size_t count)
{
    tw_put_array(out, key);
    for (size_t i = 0; i < count; i++) {
        tw_put_object(out, NULL);
        tw_put_tensor_fields(out, &tensors[i]);
        tw_end_object(out);
    }
    tw_end_array(out);
}

bool tw_launch_operator(const char *type, const tw_launch_tensors *inputs, const tw_launch_tensors *outputs,
                        tw_bytes *out)
{
    counterpart match = counterpart_of(type);
    launch call = {0};
    tensor_list results = {0};
    if (!match.op || !read_tensors(inputs, &call.inputs) || !read_tensors(outputs, &results))
        return false;
    call.output = results.items[0];
    tw_put_object(out, NULL);
    tw_put_string(out, "op", match.op);
    tw_put_object(out, "attrs");
    if (match.read_attrs && !match.read_attrs(&call, out)) {
        tw_bytes_deinit(out);
        return false;
    }
    tw_end_object(out);
    put_tensors(out, "inputs", call.inputs.items, call.inputs.count);
    put_tensors(out, "outputs", &call.output, 1);
    tw_end_object(out);
    return true;
}
