/* The vendor's vector operators, as graphs of ours. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "server/formats/workload_json.h"
#include "tests/common/timings_row.h"
#include "tiling/core/arithmetic.h"

#define MAX_INPUTS 4
#define MAX_STEPS 6

/*
 * A step is an ONNX operator and its inputs, one letter each: `a` to `d` are the row's inputs, a digit is an earlier
 * step, `k` a scalar, `x` the reduced axes and `s` the output's shape.
 */
typedef struct {
    const char *op;
    const char *steps[MAX_STEPS][2];
    const char *also; /* Further outputs, as JSON. */
} recipe;

static const recipe recipes[] = {
    {"AddRmsNormDynamicQuant", {{"Add", "ab"}, {"RMSNormalization", "0c"}, {"DynamicQuant", "1"}}, "\"0\","},
    {"ArgMaxWithValue", {{"ArgMax", "a"}}},
    {"ConcatD", {{"Concat", "abc"}}},
    {"DequantSwigluQuant", {{"SwiGlu", "a"}, {"DynamicQuant", "0b"}}},
    {"DynamicQuant", {{"DynamicQuant", "a"}}},
    {"FloorMod", {{"Mod", "ab"}}},
    {"GreaterEqual", {{"GreaterOrEqual", "ab"}}},
    {"GroupNorm", {{"GroupNormalization", "abc"}}},
    {"LogSoftmaxV2", {{"LogSoftmax", "a"}}},
    {"LogicalNot", {{"Not", "a"}}},
    {"LogicalOr", {{"Or", "ab"}}},
    {"LpNormReduceV2", {{"Mul", "aa"}, {"ReduceSum", "0x"}}},
    {"LpNormV2", {{"Mul", "aa"}, {"ReduceSum", "0x"}}},
    {"Maximum", {{"Max", "ab"}}},
    {"Muls", {{"Mul", "ak"}}},
    {"Pows", {{"Pow", "ab"}}},
    {"RealDiv", {{"Div", "ab"}}},
    {"ReduceSum", {{"ReduceSum", "ax"}}},
    {"ReduceSumD", {{"ReduceSum", "ax"}}},
    {"ReluGrad", {{"Greater", "bk"}, {"Where", "0ak"}}},
    {"RmsNorm", {{"RMSNormalization", "ab"}}},
    {"RmsNormGrad", {{NULL}}},
    {"SoftmaxV2", {{"Softmax", "a"}}},
    {"Square", {{"Mul", "aa"}}},
    {"SwiGlu", {{"Sigmoid", "a"}, {"Mul", "0a"}, {"Mul", "1b"}}},
    {"TensorMove", {{"Abs", "a"}}}, /* A graph has no plain copy; this is the cheapest kernel with the same traffic. */
    {"ZerosLike", {{"Expand", "ks"}}},
};
static const recipe scaled_exp = {"Exp", {{"Mul", "ak"}, {"Add", "0k"}, {"Exp", "1"}}};
static const recipe scaled_swiglu = {
    "DequantSwigluQuant", {{"DequantizeLinear", "ab"}, {"Mul", "0c"}, {"SwiGlu", "1"}, {"DynamicQuant", "2d"}}};
static const recipe widening_add = {"Add", {{"Cast", "b"}, {"Add", "a0"}}};

typedef struct {
    tw_arena *arena;
    const timings_row *row;
    tw_tensor inputs[MAX_INPUTS], output;
    size_t input_count;
    tw_bytes json;
} builder;

/* Reads "2x3;4" into tensors, and gives their count. */
static size_t read_shapes(const char *text, tw_tensor *tensors, size_t capacity)
{
    size_t count = 0;

    for (char *end; *text && count < capacity; text = *end ? end + 1 : end) {
        tw_shape *shape = &tensors[count].shape;
        shape->dims[shape->rank++] = strtoll(text, &end, 10);
        count += *end != 'x';
    }
    return count;
}

static void read_tensors(builder *b)
{
    const char *in_dtypes = timings_attr(b->arena, b->row, "in_dtypes");
    const char *out_dtypes = timings_attr(b->arena, b->row, "out_dtypes");
    tw_dtype dtype = timings_dtype(timings_cell(b->row, "dtype"));

    b->input_count = read_shapes(timings_cell(b->row, "input_shapes"), b->inputs, MAX_INPUTS);
    (void)read_shapes(timings_cell(b->row, "output_shapes"), &b->output, 1);
    b->output.dtype = out_dtypes ? timings_dtype(out_dtypes) : dtype;
    for (size_t i = 0; i < b->input_count; i++)
        b->inputs[i].dtype = i > 0 && in_dtypes ? timings_dtype(strchr(in_dtypes, ';') + 1) : dtype;
    if (strcmp(timings_cell(b->row, "op"), "DequantSwigluQuant") == 0 && dtype == TW_INT32) {
        b->inputs[1].shape = (tw_shape){1, {b->inputs[0].shape.dims[1]}};
        b->inputs[2].shape = (tw_shape){2, {b->inputs[0].shape.dims[0], 1}};
    }
    if (strcmp(timings_cell(b->row, "op"), "SwiGlu") == 0) {
        b->inputs[0] = b->inputs[1] = b->output;
        b->input_count = 2;
    }
}

static void put_numbers(builder *b, const tw_shape *numbers)
{
    tw_bytes_puts(&b->json, "[");
    for (size_t i = 0; i < numbers->rank; i++)
        tw_bytes_printf(&b->json, "%s%" PRId64, i ? "," : "", numbers->dims[i]);
    tw_bytes_puts(&b->json, "]");
}

/* Profiles record no axes. These are the input's axes that the output, read from the left, does not keep. */
static tw_shape reduced_axes(const builder *b)
{
    const tw_shape *in = &b->inputs[0].shape, *out = &b->output.shape;
    tw_shape axes = {0};
    size_t kept = 0;

    for (size_t i = 0; i < in->rank; i++) {
        while (kept < out->rank && out->dims[kept] == 1 && in->dims[i] != 1)
            kept++;
        if (kept < out->rank && out->dims[kept] == in->dims[i])
            kept++;
        else
            axes.dims[axes.rank++] = (int64_t)i;
    }
    return axes.rank ? axes : (tw_shape){.rank = 1, .dims = {(int64_t)in->rank - 1}};
}

/* As given; else each output axis is the first unused input axis of its extent. */
static tw_shape permutation(const builder *b)
{
    const char *given = timings_attr(b->arena, b->row, "perm");
    tw_shape unused = b->inputs[0].shape, perm = {.rank = unused.rank};

    for (size_t i = 0; i < perm.rank; i++) {
        if (given) {
            perm.dims[i] = given[2 * i] - '0';
            continue;
        }
        while (unused.dims[perm.dims[i]] != b->output.shape.dims[i])
            perm.dims[i]++;
        unused.dims[perm.dims[i]] = 0;
    }
    return perm;
}

static void put_attrs(builder *b, const char *op)
{
    const char *dim = timings_attr(b->arena, b->row, "dim"), *groups = timings_attr(b->arena, b->row, "num_groups");
    const char *approximate = timings_attr(b->arena, b->row, "approximate");

    if (strcmp(op, "Cast") == 0) {
        tw_bytes_printf(&b->json, "\"to\":%d", tw_dtypes[b->output.dtype].onnx);
    } else if (strcmp(op, "Transpose") == 0) {
        tw_shape perm = permutation(b);
        tw_bytes_puts(&b->json, "\"perm\":");
        put_numbers(b, &perm);
    } else if (strcmp(op, "Concat") == 0 || strcmp(op, "ArgMax") == 0 || strstr(op, "Softmax")) {
        tw_bytes_printf(&b->json, "\"axis\":%s", dim ? dim : "-1");
    } else if (groups) {
        tw_bytes_printf(&b->json, "\"num_groups\":%s", groups);
    } else if (approximate) {
        tw_bytes_printf(&b->json, "\"approximate\":\"%s\"", approximate);
    }
}

static void put_list_constant(builder *b, const char *name, const tw_shape *values)
{
    tw_bytes_printf(&b->json, ",{\"name\":\"%s\",\"shape\":[%zu],\"dtype\":\"int64\",\"values\":", name, values->rank);
    put_numbers(b, values);
    tw_bytes_puts(&b->json, "}");
}

static void put_sources(builder *b, bool is_fill)
{
    tw_shape axes = reduced_axes(b);

    tw_bytes_puts(&b->json, "\"inputs\":[");
    for (size_t i = 0; i < b->input_count; i++) {
        tw_bytes_printf(&b->json, "%s{\"name\":\"%c\",\"dtype\":\"%s\",\"shape\":", i ? "," : "", (int)('a' + i),
                        tw_dtype_name(b->inputs[i].dtype));
        put_numbers(b, &b->inputs[i].shape);
        tw_bytes_puts(&b->json, "}");
    }
    /* A fill of a constant would be folded away, so its scalar is an input. */
    tw_bytes_printf(&b->json, "%s{\"name\":\"k\",\"shape\":[],\"dtype\":\"%s\"%s", is_fill ? "," : "],\"constants\":[",
                    tw_dtype_name(b->inputs[0].dtype),
                    is_fill ? "}],\"constants\":[{\"name\":\"unused\",\"shape\":[],\"dtype\":\"int64\",\"values\":[0]}"
                            : ",\"values\":[1]}");
    put_list_constant(b, "x", &axes);
    put_list_constant(b, "s", &b->output.shape);
    tw_bytes_puts(&b->json, "]");
}

static void put_graph(builder *b, const recipe *r)
{
    const char *scale = "";
    size_t step = 0;

    tw_bytes_puts(&b->json, "{");
    put_sources(b, strcmp(r->steps[0][0], "Expand") == 0);
    tw_bytes_puts(&b->json, ",\"nodes\":[");
    for (; step < MAX_STEPS && r->steps[step][0]; step++) {
        const char *op = r->steps[step][0], *inputs = r->steps[step][1];
        scale = strcmp(op, "DynamicQuant") == 0 ? ",\"scale\"" : "";
        tw_bytes_printf(&b->json, "%s{\"op\":\"%s\",\"outputs\":[\"%zu\"%s],\"inputs\":[", step ? "," : "", op, step,
                        scale);
        for (const char *input = inputs; *input; input++) {
            if (*input < 'a' + (int)b->input_count || *input > 'd')
                tw_bytes_printf(&b->json, "%s\"%c\"", input == inputs ? "" : ",", *input);
        }
        tw_bytes_puts(&b->json, "],\"attrs\":{");
        put_attrs(b, op);
        tw_bytes_puts(&b->json, "}}");
    }
    tw_bytes_printf(&b->json, "],\"outputs\":[%s\"%zu\"%s]}", r->also ? r->also : "", step - 1, scale);
}

static recipe recipe_of(const builder *b)
{
    const char *op = timings_cell(b->row, "op");

    if (timings_attr(b->arena, b->row, "shift"))
        return scaled_exp;
    if (strcmp(op, scaled_swiglu.op) == 0 && b->inputs[0].dtype == TW_INT32)
        return scaled_swiglu;
    if (strcmp(op, "Add") == 0 && b->inputs[1].dtype != b->inputs[0].dtype)
        return widening_add;
    for (size_t i = 0; i < TW_COUNT(recipes); i++) {
        if (strcmp(op, recipes[i].op) == 0)
            return recipes[i];
    }
    return (recipe){op, {{op, "ab"}}};
}

tw_status timings_vector_workload(tw_arena *arena, const timings_row *row, tw_workload *out_workload, tw_error *err)
{
    builder b = {.arena = arena, .row = row};
    const cJSON *json;

    read_tensors(&b);
    recipe r = recipe_of(&b);
    if (!r.steps[0][0])
        return TW_UNSUPPORTED;
    put_graph(&b, &r);
    const char *text = tw_bytes_finish(&b.json, arena);
    TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    return tw_workload_read(arena, json, out_workload, err);
}
