#include "tiling/plan/dataflow.h"

bool tw_node_is_view(const tw_node *node)
{
    return !node->unplannable && tw_op_class_of(node->op) == TW_CLASS_VIEW;
}

/* Counts each storage's readers, and lists them too once there is room for it. */
static void visit_readers(tw_dataflow *flow)
{
    for (size_t n = 0; n < flow->graph->node_count; n++) {
        const tw_node *node = &flow->graph->nodes[n];
        if (tw_node_is_view(node))
            continue;
        for (size_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i] == TW_NONE)
                continue;
            tw_value_uses *uses = &flow->values[flow->values[node->inputs[i]].storage];
            if (uses->readers)
                uses->readers[uses->reader_count] = n;
            uses->reader_count++;
        }
    }
}

tw_status tw_dataflow_init(tw_dataflow *flow, tw_arena *arena, const tw_bound_graph *graph, tw_error *err)
{
    tw_value_uses *values = TW_NEW(arena, tw_value_uses, graph->value_count);
    if (!values)
        return tw_fail_memory(err);
    *flow = (tw_dataflow){.graph = graph, .values = values};

    for (size_t v = 0; v < graph->value_count; v++)
        values[v].storage = v;
    for (size_t n = 0; n < graph->node_count; n++) {
        const tw_node *node = &graph->nodes[n];
        if (tw_node_is_view(node))
            values[node->outputs[0]].storage = values[node->inputs[0]].storage;
    }
    for (size_t i = 0; i < graph->output_count; i++)
        values[values[graph->outputs[i]].storage].is_output = true;

    visit_readers(flow);
    for (size_t v = 0; v < graph->value_count; v++) {
        values[v].readers = TW_NEW(arena, size_t, values[v].reader_count);
        if (!values[v].readers)
            return tw_fail_memory(err);
        values[v].reader_count = 0;
    }
    visit_readers(flow);
    return TW_OK;
}

size_t tw_dataflow_writer(const tw_dataflow *flow, size_t value)
{
    return value == TW_NONE ? TW_NONE : flow->graph->values[flow->values[value].storage].producer;
}

bool tw_dataflow_feeds_only(const tw_dataflow *flow, size_t node, size_t reader)
{
    const tw_node *producer = &flow->graph->nodes[node];
    for (size_t i = 0; i < producer->output_count; i++) {
        const tw_value_uses *uses = &flow->values[producer->outputs[i]];
        if (uses->is_output)
            return false;
        if (uses->reader_count && (uses->readers[0] != reader || uses->readers[uses->reader_count - 1] != reader))
            return false;
    }
    return true;
}

bool tw_dataflow_is_load(const tw_dataflow *flow, size_t value)
{
    if (value == TW_NONE)
        return false;
    const tw_value *operand = &flow->graph->values[value];
    return !operand->elements || tw_shape_elements(&operand->tensor.shape) != 1;
}
