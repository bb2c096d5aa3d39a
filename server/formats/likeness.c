#include "server/formats/likeness.h"

#include <string.h>

#include "server/formats/json_write.h"

static size_t leading_ones(const tw_shape *shape)
{
    size_t count = 0;
    while (count < shape->rank && shape->dims[count] == 1)
        count++;
    return count;
}

static void put_values(tw_bytes *out, const tw_bound_graph *graph, const size_t *values, size_t count)
{
    tw_put_array(out, NULL);
    for (size_t i = 0; i < count; i++) {
        if (values[i] == TW_NONE) {
            tw_put_null(out, NULL);
            continue;
        }
        const tw_value *value = &graph->values[values[i]];
        const tw_shape *shape = &value->tensor.shape;
        size_t skipped = leading_ones(shape);
        tw_put_int(out, NULL, value->producer == TW_NONE ? -1 : (int64_t)value->producer);
        tw_put_ints(out, tw_dtype_name(value->tensor.dtype), shape->dims + skipped, shape->rank - skipped);
        tw_put_int(out, NULL, value->tensor.format);
    }
    tw_end_array(out);
}

static bool is_square(const tw_shape *shape)
{
    return shape->rank >= 2 && shape->dims[shape->rank - 1] == shape->dims[shape->rank - 2];
}

/* Those that the output's shape gives away are left out as well, since they may count axes of 1. */
static bool is_untold(const tw_bound_graph *graph, const tw_node *node, const tw_attr *attr)
{
    static const char *const names[] = {"starts", "ends", "steps", "shape", "repeats", "approximate"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(attr->name, names[i]) == 0)
            return true;
    }
    if (strcmp(attr->name, "transA") == 0 || strcmp(attr->name, "transB") == 0)
        return is_square(&tw_node_input(graph, node, attr->name[strlen("trans")] == 'B')->shape);
    return attr->kind == TW_ATTR_FLOAT || attr->kind == TW_ATTR_FLOATS;
}

static void put_attr(tw_bytes *out, const tw_bound_graph *graph, const tw_node *node, const tw_attr *attr)
{
    if (attr->kind == TW_ATTR_STRING) {
        tw_put_string(out, attr->name, attr->text);
        return;
    }
    bool names_axes =
        strcmp(attr->name, "axis") == 0 || strcmp(attr->name, "axes") == 0 || strcmp(attr->name, "perm") == 0;
    const tw_shape *shape = &tw_node_input(graph, node, 0)->shape;
    tw_put_array(out, attr->name);
    for (size_t i = 0; i < attr->count; i++) {
        if (!names_axes)
            tw_put_int(out, NULL, attr->ints[i]);
        else if (attr->ints[i] >= (int64_t)leading_ones(shape))
            tw_put_int(out, NULL, attr->ints[i] - (int64_t)shape->rank);
    }
    tw_end_array(out);
}

bool tw_workload_likeness(const tw_workload *workload, tw_digest *out_likeness)
{
    const tw_bound_graph *graph = &workload->graph;
    tw_bytes text = {0};
    for (const tw_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        tw_put_object(&text, node->op_name);
        put_values(&text, graph, node->inputs, node->input_count);
        put_values(&text, graph, node->outputs, node->output_count);
        for (size_t i = 0; i < node->attr_count && tw_node_has_input(node, 0); i++) {
            if (!is_untold(graph, node, &node->attrs[i]))
                put_attr(&text, graph, node, &node->attrs[i]);
        }
        tw_end_object(&text);
    }
    *out_likeness = tw_digest_of(text.data, text.size);
    bool is_whole = !text.failed;
    tw_bytes_deinit(&text);
    return is_whole;
}
