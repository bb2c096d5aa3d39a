/* Names a workload for people. */
#include "tiling/core/bytes.h"
#include "tiling/graph/workload.h"

enum { MAX_NAMED_OPERATORS = 4 };

static void put_operators(tw_bytes *out, const tw_workload *workload)
{
    const tw_bound_graph *graph = &workload->graph;
    size_t count = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        if (graph->nodes[i].op == TW_OP_RESHAPE && i != workload->lead)
            continue;
        /* The lead is always named. */
        if (count < MAX_NAMED_OPERATORS - (i < workload->lead) || i == workload->lead)
            tw_bytes_printf(out, "%s%s", count > 0 ? "+" : "", graph->nodes[i].op_name);
        count++;
    }
    if (count > MAX_NAMED_OPERATORS)
        tw_bytes_printf(out, " (%zu ops)", count);
}

static void put_shape(tw_bytes *out, const tw_shape *shape)
{
    for (size_t axis = 0; axis < shape->rank; axis++)
        tw_bytes_printf(out, "%s%lld", axis > 0 ? "×" : " ", (long long)shape->dims[axis]);
}

/* What tells apart two matmuls of one size. */
static void put_matmul_traits(tw_bytes *out, const tw_matmul *matmul)
{
    const struct {
        bool holds;
        const char *text;
    } traits[] = {
        {matmul->transpose_a, "transA"},
        {matmul->transpose_b, "transB"},
        {matmul->has_bias, "bias"},
        {matmul->a_format == TW_FORMAT_NZ || matmul->b_format == TW_FORMAT_NZ, "NZ"},
    };
    for (size_t i = 0; i < sizeof traits / sizeof traits[0]; i++) {
        if (traits[i].holds)
            tw_bytes_printf(out, ", %s", traits[i].text);
    }
}

const char *tw_workload_title(tw_arena *arena, const tw_workload *workload)
{
    const tw_bound_graph *graph = &workload->graph;
    const tw_node *lead = tw_workload_lead(workload);
    tw_op_class class = tw_op_class_of(lead->op);
    bool shows_input = class == TW_CLASS_REDUCE || class == TW_CLASS_SPLIT || class == TW_CLASS_POOL ||
                       class == TW_CLASS_MATMUL || class == TW_CLASS_CONV || class == TW_CLASS_COLLECTIVE;
    const tw_tensor *tensor = shows_input ? tw_node_input(graph, lead, 0) : tw_node_output(graph, lead, 0);
    tw_bytes out = {0};
    tw_matmul mm;
    put_operators(&out, workload);
    if (tw_workload_matmul(workload, &mm))
        put_shape(&out,
                  mm.batch == 1 ? &(tw_shape){3, {mm.m, mm.k, mm.n}} : &(tw_shape){4, {mm.batch, mm.m, mm.k, mm.n}});
    else
        put_shape(&out, &tensor->shape);
    if (class == TW_CLASS_CONV) {
        tw_bytes_puts(&out, " by");
        put_shape(&out, &tw_node_input(graph, lead, 1)->shape);
    }
    tw_bytes_printf(&out, " %s", tw_dtype_name(tensor->dtype));
    if (tw_workload_matmul(workload, &mm))
        put_matmul_traits(&out, &mm);
    return tw_bytes_finish(&out, arena);
}
