#include "tiling/graph/operator.h"

#include <string.h>

#include "tiling/graph/bind.h"
#include "tiling/graph/inference.h"

#define NODE_PATH "/nodes/0"

tw_status tw_op_check_name(tw_arena *arena, const char *name, tw_error *err)
{
    if (tw_op_info_find(name))
        return TW_OK;
    const char *reason = tw_op_unknown_reason(arena, name);
    return reason ? tw_fail(err, TW_INVALID, "%s", reason) : tw_fail_memory(err);
}

/* A Split says through its parameters how many outputs it has. */
static size_t count_outputs(const tw_operator *source)
{
    tw_node node = {.attrs = source->attrs, .attr_count = source->attr_count};
    const tw_op_info *info = tw_op_info_find(source->op);
    if (source->output_count > 0)
        return source->output_count;
    if (tw_op_of_info(info) != TW_OP_SPLIT)
        return info && info->usual_outputs ? info->usual_outputs : 1;
    const tw_attr *sizes = tw_node_attr(&node, "split");
    int64_t count = sizes ? (int64_t)sizes->count : tw_node_int(&node, "num_outputs", 1);
    if (source->input_count > 1 && source->inputs[1].elements)
        count = tw_shape_elements(&source->inputs[1].tensor.shape);
    return (size_t)tw_max(1, tw_min(count, TW_MAX_TENSORS));
}

static bool make_graph(tw_arena *arena, const tw_operator *source, tw_graph *out_graph)
{
    size_t output_count = count_outputs(source);
    const char **inputs = TW_NEW(arena, const char *, source->input_count);
    tw_declared *outputs = TW_NEW(arena, tw_declared, output_count);
    tw_graph_node *node = TW_PUSH(arena, &out_graph->nodes);
    if (!inputs || !outputs || !node)
        return false;
    *node = (tw_graph_node){source->op,   NULL,          source->op,        inputs, source->input_count, outputs,
                            output_count, source->attrs, source->attr_count};
    for (size_t i = 0; i < source->input_count; i++) {
        inputs[i] = "";
        if (source->inputs[i].tensor.dtype == TW_DTYPE_UNSET)
            continue;
        tw_declarations *list = source->inputs[i].elements ? &out_graph->constants : &out_graph->inputs;
        tw_declared *input = TW_PUSH(arena, list);
        if (!input || !(inputs[i] = tw_arena_printf(arena, "input %zu", i)))
            return false;
        *input = source->inputs[i];
        input->name = inputs[i];
    }
    for (size_t i = 0; i < output_count; i++) {
        const char **name = TW_PUSH(arena, &out_graph->outputs);
        if (!name || !(*name = tw_arena_printf(arena, "output %zu", i)))
            return false;
        outputs[i] = i < source->output_count ? source->outputs[i] : (tw_declared){0};
        outputs[i].name = *name;
    }
    return true;
}

tw_status tw_workload_of_operator(tw_arena *arena, const tw_operator *source, tw_workload *out_workload, tw_error *err)
{
    tw_graph graph = {0};
    tw_bound_graph bound;
    if (!make_graph(arena, source, &graph))
        return tw_fail_memory(err);
    tw_status status = tw_graph_bind(arena, &graph, NULL, &bound, err);
    if (status == TW_OK)
        return tw_workload_of_graph(arena, &bound, out_workload, err);
    size_t length = strlen(NODE_PATH);
    if (strncmp(err->path, NODE_PATH, length) == 0)
        memmove(err->path, err->path + length, strlen(err->path + length) + 1);
    return status;
}

tw_status tw_workload_of_source(tw_arena *arena, const tw_graph *graph, tw_workload *out_workload, tw_error *err)
{
    tw_bound_graph bound;
    TW_TRY(tw_graph_bind(arena, graph, NULL, &bound, err));
    for (size_t i = 0; i < bound.node_count; i++) {
        if (bound.nodes[i].unplannable)
            return tw_fail(err, TW_INVALID, "node \"%.200s\": %s", bound.nodes[i].name, bound.nodes[i].unplannable);
    }
    return tw_workload_of_graph(arena, &bound, out_workload, err);
}
