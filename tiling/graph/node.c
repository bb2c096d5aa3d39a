#include "tiling/graph/node.h"

#include <string.h>

#include "tiling/graph/attention.h"

const tw_attr *tw_node_attr(const tw_node *node, const char *name)
{
    for (size_t i = 0; i < node->attr_count; i++) {
        if (strcmp(node->attrs[i].name, name) == 0)
            return &node->attrs[i];
    }
    return NULL;
}

int64_t tw_node_int(const tw_node *node, const char *name, int64_t fallback)
{
    const tw_attr *attr = tw_node_attr(node, name);
    return attr && attr->kind == TW_ATTR_INT ? attr->ints[0] : fallback;
}

double tw_node_float(const tw_node *node, const char *name, double fallback)
{
    const tw_attr *attr = tw_node_attr(node, name);
    return attr && attr->kind == TW_ATTR_FLOAT ? attr->floats[0] : fallback;
}

bool tw_node_is(const tw_node *node, const char *name, const char *word)
{
    const tw_attr *attr = tw_node_attr(node, name);
    return attr && attr->kind == TW_ATTR_STRING && strcmp(attr->text, word) == 0;
}

double tw_node_macs(const tw_bound_graph *graph, const tw_node *node)
{
    tw_op_class class = tw_op_class_of(node->op);
    if (class == TW_CLASS_ATTENTION && !node->unplannable) {
        tw_attention attention = tw_attention_of(graph, node);
        return tw_attention_pairs(&attention) * tw_attention_pair_macs(&attention);
    }
    if (node->unplannable || (!tw_op_is_product(node->op) && class != TW_CLASS_CONV))
        return 0;
    double results = (double)tw_shape_elements(&tw_node_output(graph, node, 0)->shape);
    if (class == TW_CLASS_CONV) {
        const tw_shape *weight = &tw_node_input(graph, node, 1)->shape;
        return results * (double)tw_shape_product(weight, 1, weight->rank);
    }
    if (tw_node_is(node, "activation", "swiglu"))
        results *= 2;
    const tw_shape *a = &tw_node_input(graph, node, 0)->shape;
    return results * (double)a->dims[a->rank - (tw_node_int(node, "transA", 0) ? 2 : 1)];
}

size_t tw_value_before_views(const tw_bound_graph *graph, size_t value)
{
    while (graph->values[value].producer != TW_NONE && graph->nodes[graph->values[value].producer].op == TW_OP_RESHAPE)
        value = graph->nodes[graph->values[value].producer].inputs[0];
    return value;
}
