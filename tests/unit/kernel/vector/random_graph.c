#include "tests/unit/kernel/vector/random_graph.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/unit/support/graphs.h"
#include "tests/unit/support/test.h"

#define TEXT(...) tw_arena_printf(test_arena, __VA_ARGS__)
#define ONE_OF(b, ...) \
    ((const char *[]){__VA_ARGS__})[between((b), 0, (int64_t)TW_COUNT(((const char *[]){__VA_ARGS__})) - 1)]

enum { MAX_FIRST_ELEMENTS = 600, MAX_ELEMENTS = 2000, MAX_RANK = 5, MAX_TENSORS = 128 };

typedef struct {
    const char *name; /* Quoted. */
    tw_shape shape;
    bool is_read;
} tensor;

/* Every tensor on the list is of type `dtype`: a recipe that makes another type casts it back. */
typedef struct {
    tw_random *random;
    const char *dtype;
    const char *inputs, *constants, *nodes;
    int names;
    tensor tensors[MAX_TENSORS];
    int64_t count;
} builder;

static int64_t between(builder *b, int64_t low, int64_t high)
{
    return tw_random_int(b->random, low, high);
}

static bool one_in(builder *b, int64_t n)
{
    return between(b, 1, n) == 1;
}

static int64_t any_axis(builder *b, const tensor *x)
{
    return between(b, 0, (int64_t)x->shape.rank - 1);
}

static void append(const char **list, const char *item)
{
    *list = **list ? TEXT("%s,%s", *list, item) : item;
}

static void append_number(const char **list, int64_t number)
{
    append(list, TEXT("%" PRId64, number));
}

static const char *new_name(builder *b)
{
    return TEXT("'t%d'", b->names++);
}

static const char *typed_input(builder *b, const tw_shape *shape, const char *dtype)
{
    const char *name = new_name(b);
    append(&b->inputs, TEXT("{'name':%s,'shape':%s,'dtype':'%s'}", name, tw_shape_text(shape).text, dtype));
    return name;
}

static const char *input(builder *b, const tw_shape *shape)
{
    return typed_input(b, shape, b->dtype);
}

static const char *constant(builder *b, const tw_shape *shape, const char *dtype, const char *elements)
{
    const char *name = new_name(b);
    append(&b->constants,
           TEXT("{'name':%s,'shape':%s,'dtype':'%s','values':[%s]}", name, tw_shape_text(shape).text, dtype, elements));
    return name;
}

static const char *scalar(builder *b, const char *number)
{
    return constant(b, &(tw_shape){0}, b->dtype, number);
}

static const char *node_to(builder *b, const char *op, const char *inputs, const char *attrs, const char *outputs)
{
    append(&b->nodes, TEXT("{'op':'%s','inputs':[%s],'outputs':[%s],'attrs':{%s}}", op, inputs, outputs, attrs));
    return outputs;
}

static const char *node(builder *b, const char *op, const char *inputs, const char *attrs)
{
    return node_to(b, op, inputs, attrs, new_name(b));
}

static const char *pair(const char *first, const char *second)
{
    return TEXT("%s,%s", first, second);
}

static const char *axis_attr(int64_t axis)
{
    return TEXT("'axis':%" PRId64, axis);
}

static const char *cast(builder *b, const char *x, const char *dtype)
{
    return node(b, "Cast", x, TEXT("'to':'%s'", dtype));
}

static int64_t any_extent(builder *b)
{
    static const int64_t extents[] = {1, 2, 2, 3, 3, 4, 5, 7, 8, 8, 12, 16, 17, 32, 33, 64, 100, 300};
    return one_in(b, 80) ? 0 : extents[between(b, 0, TW_COUNT(extents) - 1)];
}

/* An earlier tensor of the same shape, a scalar, or a new input that broadcasts to `x`. */
static const char *partner(builder *b, const tensor *x)
{
    for (tensor *other = b->tensors; other < b->tensors + b->count; other++)
        if (other != x && tw_shape_equal(&other->shape, &x->shape) && one_in(b, 2))
            return other->name;
    if (one_in(b, 6))
        return scalar(b, ONE_OF(b, "0.5", "-2", "1", "0"));
    tw_shape shape = x->shape;
    for (size_t a = 0; a < shape.rank; a++)
        shape.dims[a] = one_in(b, 3) ? 1 : shape.dims[a];
    return input(b, &shape);
}

/* A recipe adds nodes that read `x`, and gives the names of their results; NULL if it does not suit `x`. */
typedef const char *recipe(builder *b, const tensor *x);

static const char *unary(builder *b, const tensor *x)
{
    return node(b,
                ONE_OF(b, "Abs", "Neg", "Relu", "Sigmoid", "Tanh", "Erf", "Gelu", "Sin", "Cos", "Softplus", "HardSwish",
                       "HardSigmoid", "LeakyRelu", "Identity"),
                x->name, "");
}

static const char *of_positive(builder *b, const tensor *x)
{
    const char *size = node(b, "Sigmoid", x->name, "");
    const char *positive = node(b, "Add", pair(size, scalar(b, "0.5")), "");
    if (one_in(b, 2))
        return node(b, ONE_OF(b, "Sqrt", "Log", "Reciprocal", "Exp"), positive, "");
    if (one_in(b, 2))
        return node(b, "Pow", pair(positive, scalar(b, ONE_OF(b, "2", "3", "0.5", "-1", "-0.5", "1", "0", "1.5"))), "");
    return node(b, "Div", pair(partner(b, x), positive), "");
}

static const char *binary(builder *b, const tensor *x)
{
    const char *other = partner(b, x), *operands = one_in(b, 2) ? pair(x->name, other) : pair(other, x->name);
    return node(b, ONE_OF(b, "Add", "Add", "Sub", "Mul", "Mul", "Max", "Min"), operands, "");
}

/* Conditions are on fresh inputs, since a computed value that sits on a threshold could fall either way. */
static const char *choose(builder *b, const tensor *x)
{
    const char *fresh = input(b, &x->shape), *operands = pair(fresh, partner(b, x));
    const char *condition = node(b, ONE_OF(b, "Greater", "LessOrEqual"), operands, "");
    if (one_in(b, 3))
        condition = node(b, "And", pair(condition, typed_input(b, &x->shape, "bool")), "");
    return node(b, "Where", pair(pair(condition, x->name), partner(b, x)), "");
}

static const char *integers(builder *b, const tensor *x)
{
    const char *type = ONE_OF(b, "int8", "int32", "int64"), *bits = typed_input(b, &x->shape, type);
    const char *number = node(b, "Sub", pair(bits, constant(b, &(tw_shape){0}, type, "8")), "");
    number = node(b, ONE_OF(b, "Mul", "Div", "Mod", "Min"), pair(number, constant(b, &(tw_shape){0}, type, "3")), "");
    if (one_in(b, 2))
        number = node(b, ONE_OF(b, "ReduceSum", "ReduceMax"), number, TEXT("'axes':[%" PRId64 "]", any_axis(b, x)));
    return node(b, "Add", pair(x->name, cast(b, number, b->dtype)), "");
}

/* Each input is read early and again late, and the steps between are results: more than there are queues for. */
static const char *crowd(builder *b, const tensor *x)
{
    enum { MOST = 18 };
    const char *inputs[MOST], *sum = x->name, *results = "";
    int64_t count = between(b, 5, MOST);
    if (tw_shape_elements(&x->shape) > MAX_ELEMENTS / MOST)
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        inputs[i] = input(b, &x->shape);
        sum = node(b, "Add", pair(sum, inputs[i]), "");
        if (one_in(b, 2))
            append(&results, sum);
    }
    for (int64_t i = 0; i < count; i++)
        sum = node(b, "Max", pair(sum, inputs[i]), "");
    append(&results, sum);
    return results;
}

static const char *special(builder *b, const tensor *x)
{
    if (one_in(b, 3))
        return node(b, "Clip", x->name, "'min':-0.25,'max':0.5");
    if (x->shape.rank < 2 || one_in(b, 2))
        return cast(b, node(b, "Neg", cast(b, x->name, ONE_OF(b, "float16", "float32")), ""), b->dtype);
    int64_t upper = between(b, 0, 1);
    return node(b, "Trilu", x->name, TEXT("'upper':%" PRId64 ",'k':%" PRId64, upper, between(b, -2, 2)));
}

static const char *reshape(builder *b, const tensor *x)
{
    tw_shape shape = {0};
    int64_t left = tw_shape_elements(&x->shape);
    if (left == 0)
        return NULL;
    for (int64_t axes = between(b, 0, 3); axes > 0; axes--) {
        int64_t extent = between(b, 1, tw_min(left, 12));
        while (left % extent != 0)
            extent--;
        shape.dims[shape.rank++] = extent;
        left /= extent;
    }
    shape.dims[shape.rank++] = left;
    return node(b, "Reshape", x->name, TEXT("'shape':%s", tw_shape_text(&shape).text));
}

static const char *broadcast(builder *b, const tensor *x)
{
    bool tiles = one_in(b, 3);
    tw_shape shape = {.rank = tiles ? 0 : 1, .dims = {one_in(b, 6) ? 300 : between(b, 1, 4)}};
    for (size_t a = 0; a < x->shape.rank; a++)
        shape.dims[shape.rank++] = tiles || x->shape.dims[a] == 1 ? between(b, 1, 3) : 1;
    return node(b, tiles ? "Tile" : "Expand", x->name,
                TEXT("'%s':%s", tiles ? "repeats" : "shape", tw_shape_text(&shape).text));
}

static const char *reduce(builder *b, const tensor *x)
{
    if (tw_shape_elements(&x->shape) == 0)
        return node(b, "ReduceSum", x->name, "");
    const char *axes = "";
    for (int64_t a = 0, sure = any_axis(b, x); a < (int64_t)x->shape.rank; a++)
        if (a == sure || one_in(b, 3))
            append_number(&axes, a);
    const char *attrs = TEXT("'axes':[%s],'keepdims':%d", axes, !one_in(b, 3));
    if (one_in(b, 10))
        return node(b, "ReduceProd", node(b, "Cos", x->name, ""), attrs);
    return node(b, ONE_OF(b, "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"), x->name, attrs);
}

static const char *centre(builder *b, const tensor *x)
{
    if (tw_shape_elements(&x->shape) == 0)
        return NULL;
    const char *attrs = TEXT("'axes':[%" PRId64 "]", any_axis(b, x));
    return node(b, "Sub", pair(x->name, node(b, ONE_OF(b, "ReduceMean", "ReduceMax"), x->name, attrs)), "");
}

static const char *extreme(builder *b, const tensor *x)
{
    if (tw_shape_elements(&x->shape) == 0)
        return NULL;
    const char *untied = node(b, "Add", pair(x->name, input(b, &x->shape)), ""), *axis = axis_attr(any_axis(b, x));
    const char *attrs = TEXT("%s,'select_last_index':%d", axis, one_in(b, 2));
    return cast(b, node(b, ONE_OF(b, "ArgMax", "ArgMin"), untied, attrs), b->dtype);
}

static const char *normalize(builder *b, const tensor *x)
{
    int64_t axis = any_axis(b, x);
    if (one_in(b, 2))
        return node(b, ONE_OF(b, "Softmax", "Softmax", "LogSoftmax"), x->name, axis_attr(axis));
    tw_shape row = {.rank = x->shape.rank - (size_t)axis};
    memcpy(row.dims, x->shape.dims + axis, row.rank * sizeof *row.dims);
    const char *scaled = pair(x->name, input(b, &row));
    if (one_in(b, 2))
        return node(b, "RMSNormalization", scaled, axis_attr(axis));
    return node(b, "LayerNormalization", pair(scaled, input(b, &row)), axis_attr(axis));
}

static const char *normalize_channels(builder *b, const tensor *x)
{
    if (x->shape.rank < 3 || x->shape.dims[1] == 0)
        return NULL;
    tw_shape channels = {1, {x->shape.dims[1]}};
    const char *inputs = x->name;
    append(&inputs, input(b, &channels));
    append(&inputs, input(b, &channels));
    if (one_in(b, 2))
        return node(b, "GroupNormalization", inputs, TEXT("'num_groups':%d", channels.dims[0] % 2 ? 1 : 2));
    append(&inputs, input(b, &channels));
    append(&inputs, node(b, "Abs", input(b, &channels), ""));
    return node(b, "BatchNormalization", inputs, "");
}

static const char *transpose(builder *b, const tensor *x)
{
    tw_shape perm = {.rank = x->shape.rank};
    for (int64_t a = 0; a < (int64_t)perm.rank; a++) {
        int64_t other = between(b, 0, a);
        perm.dims[a] = perm.dims[other];
        perm.dims[other] = a;
    }
    return node(b, "Transpose", x->name, TEXT("'perm':%s", tw_shape_text(&perm).text));
}

static const char *slice(builder *b, const tensor *x)
{
    int64_t axis = any_axis(b, x), extent = x->shape.dims[axis], low = between(b, 0, extent / 2);
    int64_t high = between(b, extent / 2, extent), step = one_in(b, 2) ? 1 : between(b, 1, 3);
    bool goes_back = one_in(b, 4);
    return node(b, "Slice", x->name,
                TEXT("'axes':[%" PRId64 "],'starts':[%" PRId64 "],'ends':[%" PRId64 "],'steps':[%" PRId64 "]", axis,
                     goes_back ? high : low, goes_back ? low : high, goes_back ? -step : step));
}

static const char *split(builder *b, const tensor *x)
{
    int64_t axis = any_axis(b, x), left = x->shape.dims[axis];
    const char *sizes = "", *outputs = "";
    for (int64_t pieces = between(b, 2, 4); pieces > 0; pieces--) {
        int64_t size = pieces == 1 ? left : between(b, left > 1, (left + 1) / 2);
        append_number(&sizes, size);
        append(&outputs, new_name(b));
        left -= size;
    }
    return node_to(b, "Split", x->name, TEXT("%s,'split':[%s]", axis_attr(axis), sizes), outputs);
}

static const char *concat(builder *b, const tensor *x)
{
    int64_t axis = any_axis(b, x), pieces = one_in(b, 5) ? between(b, 5, 40) : between(b, 2, 4);
    const char *inputs = "";
    for (int64_t i = 0, own = between(b, 0, pieces - 1); i < pieces; i++) {
        tw_shape shape = x->shape;
        shape.dims[axis] = pieces > 4 ? between(b, 1, 3) : tw_min(any_extent(b), 16);
        const char *piece = i == own || one_in(b, 2 * pieces) ? x->name : input(b, &shape);
        append(&inputs, one_in(b, pieces) ? node(b, "Neg", piece, "") : piece);
    }
    return node(b, "Concat", inputs, axis_attr(axis));
}

static const char *pad(builder *b, const tensor *x)
{
    const char *pads = "";
    for (size_t i = 0; i < 2 * x->shape.rank; i++)
        append_number(&pads, one_in(b, 2) ? 0 : between(b, x->shape.dims[i % x->shape.rank] > 2 ? -1 : 0, 2));
    const char *mode = tw_shape_elements(&x->shape) && one_in(b, 2) ? ONE_OF(b, "edge", "reflect", "wrap") : "constant";
    return node(b, "Pad", x->name, TEXT("'pads':[%s],'mode':'%s','value':0.5", pads, mode));
}

/* Indices into `extent`, some of them negative. None repeats until all are used. */
static const char *indices(builder *b, const tw_shape *shape, int64_t extent)
{
    const char *elements = "";
    for (int64_t i = 0, first = between(b, 0, extent); i < tw_shape_elements(shape); i++)
        append_number(&elements, (first + i * (extent - 1)) % extent - (one_in(b, 4) ? extent : 0));
    return constant(b, shape, "int64", elements);
}

static const char *gather(builder *b, const tensor *x)
{
    int64_t axis = any_axis(b, x), extent = x->shape.dims[axis];
    bool by_element = one_in(b, 3);
    tw_shape shape = {(size_t)between(b, 0, 2), {between(b, 1, 9), 2}};
    if (extent < 2)
        return NULL;
    if (by_element) {
        shape = x->shape;
        shape.dims[axis] = between(b, 1, 3);
    }
    bool is_input = tw_shape_elements(&shape) > 40 || one_in(b, 3);
    const char *index = is_input ? typed_input(b, &shape, "int32") : indices(b, &shape, extent);
    return node(b, by_element ? "GatherElements" : "Gather", pair(x->name, index), axis_attr(axis));
}

static const char *scatter(builder *b, const tensor *x)
{
    int64_t extent = x->shape.dims[0];
    if (extent == 0)
        return NULL;
    const char *fold = ONE_OF(b, "none", "add", "mul", "max");
    tw_shape updates = x->shape;
    updates.dims[0] = between(b, 1, strcmp(fold, "none") == 0 ? tw_min(extent, 9) : 9);
    const char *inputs = pair(x->name, indices(b, &(tw_shape){2, {updates.dims[0], 1}}, extent));
    return node(b, "ScatterND", pair(inputs, input(b, &updates)), TEXT("'reduction':'%s'", fold));
}

static const char *scan(builder *b, const tensor *x)
{
    const char *attrs = axis_attr(any_axis(b, x));
    append(&attrs, TEXT("'exclusive':%d", one_in(b, 2)));
    append(&attrs, TEXT("'reverse':%d", one_in(b, 2)));
    return node(b, "CumSum", x->name, attrs);
}

static const char *pool(builder *b, const tensor *x)
{
    if (x->shape.rank < 3 || tw_shape_elements(&x->shape) == 0)
        return NULL;
    if (one_in(b, 6))
        return node(b, "GlobalAveragePool", x->name, "");
    const char *sizes = "", *strides = "", *dilations = "", *pads = "";
    for (size_t a = 2; a < x->shape.rank; a++) {
        int64_t extent = x->shape.dims[a], size = between(b, 1, tw_min(extent, one_in(b, 5) ? 300 : 3));
        append_number(&sizes, size);
        append_number(&strides, between(b, 1, 3));
        append_number(&dilations, 2 * size <= extent ? between(b, 1, 2) : 1);
        append_number(&pads, between(b, 0, size > 1));
    }
    const char *attrs = TEXT("'kernel_shape':[%s],'strides':[%s],'dilations':[%s],'pads':[%s,%s]", sizes, strides,
                             dilations, pads, pads);
    if (one_in(b, 2))
        return node(b, "MaxPool", x->name, attrs);
    return node(b, "AveragePool", x->name, TEXT("%s,'count_include_pad':%d", attrs, one_in(b, 2)));
}

static const char *matmul(builder *b, const tensor *x)
{
    if (x->shape.rank < 2)
        return NULL;
    tw_shape weight = {2, {x->shape.dims[x->shape.rank - 1], between(b, 1, 40)}};
    return node(b, "MatMul", pair(x->name, input(b, &weight)), "");
}

/* A recipe that is listed twice is used twice as often. The matmuls come last. */
enum { MATMUL_RECIPES = 5 };
/* clang-format off */
static recipe *const recipes[] = {
    unary, unary, unary, of_positive, binary, binary, binary, binary, choose, integers, crowd, special,
    reshape, reshape, broadcast, transpose, transpose, slice, split, concat, concat, pad, gather, scatter,
    reduce, reduce, centre, extreme, normalize, normalize, normalize_channels, scan, pool, pool,
    matmul, matmul, matmul, matmul, matmul,
};
/* clang-format on */

static const char *graph_text(const builder *b, const char *outputs)
{
    return TEXT("{'inputs':[%s],'constants':[%s],'nodes':[%s],'outputs':[%s]}", b->inputs, b->constants, b->nodes,
                outputs);
}

/* Lists the results under their inferred shapes. False if one is too large. */
static bool add_results(builder *b, const char *names)
{
    const tw_bound_graph *graph = test_bound_graph("%s", graph_text(b, names));
    for (size_t o = 0; o < graph->output_count; o++) {
        const tw_shape *shape = &graph->values[graph->outputs[o]].tensor.shape;
        size_t length = strcspn(names, ",");
        if (tw_shape_elements(shape) > MAX_ELEMENTS || shape->rank > MAX_RANK || b->count == MAX_TENSORS)
            return false;
        b->tensors[b->count++] = (tensor){tw_arena_strndup(test_arena, names, length), *shape, false};
        names += length + 1;
    }
    return true;
}

static bool grow(builder *b, bool with_matmuls)
{
    builder grown = *b;
    tensor *x = &grown.tensors[one_in(b, 4) ? between(b, 0, b->count - 1) : b->count - 1];
    recipe *add = recipes[between(b, 0, (int64_t)TW_COUNT(recipes) - 1 - (with_matmuls ? 0 : MATMUL_RECIPES))];
    const char *results = (x->shape.rank == 0 ? binary : add)(&grown, x);
    x->is_read = true;
    if (!results || !add_results(&grown, results))
        return false;
    *b = grown;
    return true;
}

const char *test_random_graph(tw_random *random, int operators, bool with_matmuls)
{
    builder b = {.random = random, .inputs = "", .constants = "", .nodes = ""};
    b.dtype = ONE_OF(&b, "float16", "float32", "bfloat16");
    tw_shape shape = {.rank = (size_t)between(&b, 1, 4)};
    do {
        for (size_t a = 0; a < shape.rank; a++)
            shape.dims[a] = any_extent(&b);
    } while (tw_shape_elements(&shape) > MAX_FIRST_ELEMENTS);
    b.tensors[b.count++] = (tensor){input(&b, &shape), shape, true};
    while (operators > 0)
        operators -= grow(&b, with_matmuls);
    const char *outputs = "";
    for (int64_t t = 1; t < b.count; t++)
        if (!b.tensors[t].is_read || one_in(&b, 8))
            append(&outputs, b.tensors[t].name);
    return graph_text(&b, outputs);
}

int test_rounds(int usual)
{
    const char *factor = getenv("TILEWRIGHT_TEST_ROUNDS");
    return usual * (factor ? (int)tw_max(1, strtol(factor, NULL, 10)) : 1);
}
