#include "tiling/graph/matmul_form.h"

#include "tiling/core/arithmetic.h"

bool tw_node_swaps_last_axes(const tw_node *node)
{
    const tw_attr *perm = node->op == TW_OP_TRANSPOSE && !node->unplannable ? tw_node_attr(node, "perm") : NULL;
    if (!perm || perm->count < 2)
        return false;
    for (size_t axis = 0; axis < perm->count - 2; axis++) {
        if (perm->ints[axis] != (int64_t)axis)
            return false;
    }
    return perm->ints[perm->count - 2] > perm->ints[perm->count - 1];
}

static bool is_bias(const tw_bound_graph *graph, const tw_node *matmul, size_t value)
{
    const tw_shape *bias = &graph->values[value].tensor.shape, *product = &tw_node_output(graph, matmul, 0)->shape;
    if (tw_node_input(graph, matmul, 1)->shape.rank < 2 || bias->rank == 0 || bias->rank > product->rank)
        return false;
    int64_t columns = product->dims[product->rank - 1];
    return bias->dims[bias->rank - 1] == columns && tw_shape_product(bias, 0, bias->rank - 1) == 1;
}

bool tw_is_plain_matmul(const tw_bound_graph *graph, const tw_node *node)
{
    if (tw_op_class_of(node->op) != TW_CLASS_MATMUL || node->unplannable || tw_node_float(node, "alpha", 1) != 1)
        return false;
    return node->input_count == 2 || (node->op != TW_OP_MATMUL_INTEGER && tw_node_float(node, "beta", 1) == 1 &&
                                      is_bias(graph, node, node->inputs[2]));
}

bool tw_node_adds_bias(const tw_bound_graph *graph, const tw_node *matmul, const tw_node *add)
{
    if (add->op != TW_OP_ADD || add->unplannable || matmul->input_count != 2 || !tw_is_plain_matmul(graph, matmul))
        return false;
    size_t product = matmul->outputs[0], other = add->inputs[add->inputs[0] == product];
    return other != product && graph->values[product].tensor.format == TW_FORMAT_ND && is_bias(graph, matmul, other);
}

void tw_make_matmul(tw_node *node, bool transposes_a, bool transposes_b)
{
    static const int64_t no = 0, yes = 1;
#define FORM(a, b)                                                          \
    {                                                                       \
        {"transA", TW_ATTR_INT, 1, &(a)}, {"transB", TW_ATTR_INT, 1, &(b)}, \
        {                                                                   \
            "hf32", TW_ATTR_INT, 1, &yes                                    \
        }                                                                   \
    }
    static const tw_attr forms[2][2][3] = {{FORM(no, no), FORM(no, yes)}, {FORM(yes, no), FORM(yes, yes)}};
#undef FORM
    node->attr_count = tw_node_int(node, "hf32", 0) ? 3 : 2;
    node->attrs = forms[transposes_a][transposes_b];
    node->op = TW_OP_MATMUL;
    node->op_name = tw_op_name(TW_OP_MATMUL);
}

static int64_t count_matrices(const tw_shape *operand)
{
    return operand->rank > 2 ? tw_shape_product(operand, 0, operand->rank - 2) : 1;
}

tw_matmul tw_describe_product(const tw_bound_graph *graph, const tw_node *node)
{
    const tw_tensor *a = tw_node_input(graph, node, 0), *b = tw_node_input(graph, node, 1);
    const tw_tensor *product = tw_node_output(graph, node, 0);
    size_t a_rank = a->shape.rank, b_rank = b->shape.rank;
    bool transposes_a = tw_node_int(node, "transA", 0), transposes_b = tw_node_int(node, "transB", 0);
    tw_matmul matmul = {
        .batch = tw_shape_product(&product->shape, 0, product->shape.rank - (a_rank > 1) - (b_rank > 1)),
        .m = a_rank > 1 ? a->shape.dims[a_rank - 2 + transposes_a] : 1,
        .k = a->shape.dims[a_rank - 1 - transposes_a],
        .n = b_rank > 1 ? b->shape.dims[b_rank - 1 - transposes_b] : 1,
        .a_batch = count_matrices(&a->shape),
        .b_batch = count_matrices(&b->shape),
        .rank = (size_t)tw_max(2, tw_max((int64_t)a_rank, (int64_t)b_rank)),
        .dtype = a->dtype,
        .out_dtype = product->dtype,
        .transpose_a = transposes_a,
        .transpose_b = transposes_b,
        .a_format = a->format,
        .b_format = b->format,
        .out_format = product->format,
        .has_bias = node->op != TW_OP_MATMUL_INTEGER && tw_node_has_input(node, 2),
        .is_hf32 = tw_node_int(node, "hf32", 0),
    };
    matmul.b_dtype = b->dtype;
    matmul.bias_dtype = matmul.has_bias ? tw_node_input(graph, node, 2)->dtype : TW_DTYPE_UNSET;
    /* Matrices that share one B are rows of a taller A. */
    bool is_row_major = !a->format && !b->format && !product->format && !transposes_a;
    if (is_row_major && matmul.b_batch == 1 && matmul.batch * matmul.m <= TW_MAX_EXTENT) {
        matmul.m *= matmul.batch;
        matmul.batch = matmul.a_batch = 1;
        matmul.rank = 2;
    }
    return matmul;
}

bool tw_workload_matmul(const tw_workload *workload, tw_matmul *out_matmul)
{
    if (tw_op_class_of(tw_workload_lead(workload)->op) != TW_CLASS_MATMUL)
        return false;
    *out_matmul = tw_describe_product(&workload->graph, tw_workload_lead(workload));
    return true;
}

static tw_shape stack_of(int64_t count, int64_t rows, int64_t columns, bool is_transposed)
{
    tw_shape shape = {0};
    if (count != 1)
        shape.dims[shape.rank++] = count;
    shape.dims[shape.rank++] = is_transposed ? columns : rows;
    shape.dims[shape.rank++] = is_transposed ? rows : columns;
    return shape;
}

/* Batch axes merge unless each operand is broadcast along some of them, or PyPTO needs them for a fractal layout. */
static void simplify_shapes(const tw_matmul *mm, tw_value *values, size_t output)
{
    if (mm->has_bias)
        values[2].tensor.shape = (tw_shape){1, {mm->n}};
    bool is_whole = (mm->a_batch == 1 || mm->a_batch == mm->batch) && (mm->b_batch == 1 || mm->b_batch == mm->batch);
    if (!is_whole || mm->batch > TW_MAX_EXTENT || mm->a_format || mm->b_format || mm->out_format)
        return;
    values[0].tensor.shape = stack_of(mm->a_batch, mm->m, mm->k, mm->transpose_a);
    values[1].tensor.shape = stack_of(mm->b_batch, mm->k, mm->n, mm->transpose_b);
    values[output].tensor.shape = stack_of(mm->batch, mm->m, mm->n, false);
}

static bool is_alone_among_views(const tw_workload *workload)
{
    const tw_bound_graph *graph = &workload->graph;
    for (size_t i = 0; i < graph->node_count; i++) {
        if (i != workload->lead && graph->nodes[i].op != TW_OP_RESHAPE)
            return false;
    }
    return graph->output_count == 1 && tw_workload_lead(workload)->output_count == 1;
}

tw_status tw_simplify_lone_product(tw_arena *arena, tw_workload *workload, tw_error *err)
{
    const tw_bound_graph *graph = &workload->graph;
    const tw_node *lead = tw_workload_lead(workload);
    bool is_plain = tw_is_plain_matmul(graph, lead);
    bool is_scaled = lead->op == TW_OP_QUANT_MATMUL || lead->op == TW_OP_GROUPED_MATMUL;
    if (!(is_plain || is_scaled) || !is_alone_among_views(workload))
        return TW_OK;
    size_t most = lead->input_count + 1, output = 0;
    tw_value *values = TW_NEW(arena, tw_value, most);
    size_t *origins = TW_NEW(arena, size_t, most), *numbers = TW_NEW(arena, size_t, most);
    tw_node *node = tw_arena_copy(arena, lead, 1, sizeof *lead);
    if (!values || !origins || !numbers || !node)
        return tw_fail_memory(err);
    for (size_t i = 0; i < lead->input_count; i++) {
        numbers[i] = tw_node_has_input(lead, i) ? output++ : TW_NONE;
        if (numbers[i] == TW_NONE)
            continue;
        values[numbers[i]] = (tw_value){"", *tw_node_input(graph, lead, i), .producer = TW_NONE};
        origins[numbers[i]] = workload->origins[tw_value_before_views(graph, lead->inputs[i])];
    }
    numbers[lead->input_count] = output;
    values[output] = (tw_value){"", *tw_node_output(graph, lead, 0)};
    origins[output] = workload->origins[graph->outputs[0]];
    if (is_plain) {
        tw_matmul matmul = tw_describe_product(graph, lead);
        simplify_shapes(&matmul, values, output);
    }
    node->inputs = numbers;
    node->outputs = &numbers[lead->input_count];
    *workload = (tw_workload){{values, output + 1, node, 1, node->outputs, 1}, .origins = origins};
    return TW_OK;
}
