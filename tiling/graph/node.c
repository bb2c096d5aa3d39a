#include "tiling/graph/node.h"

#include <string.h>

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

size_t tw_value_before_views(const tw_bound_graph *graph, size_t value)
{
    while (graph->values[value].producer != TW_NONE && graph->nodes[graph->values[value].producer].op == TW_OP_RESHAPE)
        value = graph->nodes[graph->values[value].producer].inputs[0];
    return value;
}
