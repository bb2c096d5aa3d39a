#include "tiling/graph/in_place.h"

#include <string.h>

static bool is_view(const tw_node *node)
{
    return node->op == TW_OP_RESHAPE && !node->unplannable;
}

/* For each value, the first that has the same bytes; and for each of those, the uses of its bytes. */
static void count_uses(const tw_bound_graph *graph, size_t *roots, size_t *uses)
{
    for (size_t value = 0; value < graph->value_count; value++)
        roots[value] = value;
    for (const tw_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (is_view(node))
            roots[node->outputs[0]] = roots[node->inputs[0]];
        for (size_t i = 0; !is_view(node) && i < node->input_count; i++) {
            if (node->inputs[i] != TW_NONE)
                uses[roots[node->inputs[i]]]++;
        }
    }
    for (size_t i = 0; i < graph->output_count; i++)
        uses[roots[graph->outputs[i]]]++;
}

static bool forbid(tw_arena *arena, tw_node *node)
{
    static const int64_t no = 0;
    tw_attr *attrs = TW_NEW(arena, tw_attr, node->attr_count + 1);
    if (!attrs)
        return false;
    memcpy(attrs, node->attrs, node->attr_count * sizeof *attrs);
    attrs[node->attr_count++] = (tw_attr){"in_place", TW_ATTR_INT, 1, &no};
    node->attrs = attrs;
    return true;
}

tw_status tw_settle_in_place(tw_arena *arena, tw_arena *scratch, const tw_bound_graph *graph, tw_node *nodes,
                             tw_error *err)
{
    size_t *roots = NULL, *uses = NULL;
    for (size_t n = 0; n < graph->node_count; n++) {
        tw_node *node = &nodes[n];
        if (!tw_node_is_in_place(node))
            continue;
        if (!roots) {
            roots = TW_NEW(scratch, size_t, graph->value_count);
            uses = TW_NEW(scratch, size_t, graph->value_count);
            if (!roots || !uses)
                return tw_fail_memory(err);
            count_uses(graph, roots, uses);
        }
        size_t data = roots[node->inputs[0]];
        if ((uses[data] > 1 || graph->values[data].is_constant) && !forbid(arena, node))
            return tw_fail_memory(err);
    }
    return TW_OK;
}
