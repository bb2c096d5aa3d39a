#include "server/formats/workload_json.h"

#include <stdio.h>

#include "server/formats/graph_json.h"
#include "tiling/graph/operator.h"

tw_status tw_operator_read(tw_arena *arena, const cJSON *json, tw_workload *out_workload, tw_error *err)
{
    tw_operator source = {0};
    tw_declarations inputs, outputs;
    const cJSON *given;
    TW_TRY(tw_json_field_string(json, "op", TW_REQUIRED, TW_MAX_NAME_BYTES, &source.op, err));
    TW_TRY(tw_at_key(tw_op_check_name(arena, source.op, err), "op", err));
    TW_TRY(tw_json_field(json, "inputs", &given, err));
    TW_TRY(tw_tensors_read(arena, json, "inputs", TW_TENSOR_OPERAND, &inputs, err));
    TW_TRY(tw_tensors_read(arena, json, "outputs", TW_TENSOR_RESULT, &outputs, err));
    TW_TRY(tw_attrs_read(arena, json, &source.attrs, &source.attr_count, err));
    source.inputs = inputs.items;
    source.input_count = inputs.count;
    source.outputs = outputs.items;
    source.output_count = outputs.count;
    return tw_workload_of_operator(arena, &source, out_workload, err);
}

tw_status tw_workload_read(tw_arena *arena, const cJSON *json, tw_workload *out_workload, tw_error *err)
{
    if (cJSON_IsObject(json) && tw_json_get(json, "nodes")) {
        const tw_graph *graph;
        TW_TRY(tw_graph_read(arena, json, &graph, err));
        return tw_workload_of_source(arena, graph, out_workload, err);
    }
    TW_TRY(tw_json_object(json, TW_KEYS("op", "inputs", "outputs", "attrs"), err));
    return tw_operator_read(arena, json, out_workload, err);
}

typedef struct {
    char text[24];
} value_name;

static value_name name_of(size_t value)
{
    value_name name = {""};
    if (value != TW_NONE)
        (void)snprintf(name.text, sizeof name.text, "t%zu", value);
    return name;
}

static void put_value(tw_bytes *out, const tw_bound_graph *graph, size_t index, bool is_named)
{
    const tw_value *value = &graph->values[index];
    tw_put_declared(
        out, &(tw_declared){is_named ? name_of(index).text : NULL, value->tensor, true, .elements = value->elements});
}

static void put_values(tw_bytes *out, const char *key, const tw_bound_graph *graph, const size_t *values, size_t count,
                       bool are_named)
{
    tw_put_array(out, key);
    for (size_t i = 0; i < count; i++)
        put_value(out, graph, values[i], are_named);
    tw_end_array(out);
}

static void put_names(tw_bytes *out, const char *key, const size_t *values, size_t count)
{
    tw_put_array(out, key);
    for (size_t i = 0; i < count; i++)
        tw_put_string(out, NULL, name_of(values[i]).text);
    tw_end_array(out);
}

static void put_sources(tw_bytes *out, const char *key, const tw_bound_graph *graph, bool are_constants)
{
    tw_put_array(out, key);
    for (size_t i = 0; i < graph->value_count; i++) {
        if (graph->values[i].producer == TW_NONE && (graph->values[i].elements != NULL) == are_constants)
            put_value(out, graph, i, true);
    }
    tw_end_array(out);
}

/* The operator form has no names, so it cannot say that an input is read twice or that an output is unused. */
static bool is_one_operator(const tw_bound_graph *graph)
{
    const tw_node *node = graph->nodes;
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != i)
            return false;
    }
    return graph->node_count == 1 && graph->output_count == node->output_count;
}

void tw_put_workload(tw_bytes *out, const char *key, const tw_workload *workload)
{
    const tw_bound_graph *graph = &workload->graph;
    const tw_node *node = graph->nodes;
    tw_put_object(out, key);
    if (is_one_operator(graph)) {
        tw_put_string(out, "op", node->op_name);
        put_values(out, "inputs", graph, node->inputs, node->input_count, false);
        put_values(out, "outputs", graph, node->outputs, node->output_count, false);
        tw_put_attrs(out, node->attrs, node->attr_count);
        tw_end_object(out);
        return;
    }
    put_sources(out, "inputs", graph, false);
    put_sources(out, "constants", graph, true);
    tw_put_array(out, "nodes");
    for (; node < graph->nodes + graph->node_count; node++) {
        tw_put_object(out, NULL);
        tw_put_string(out, "op", node->op_name);
        put_names(out, "inputs", node->inputs, node->input_count);
        put_values(out, "outputs", graph, node->outputs, node->output_count, true);
        tw_put_attrs(out, node->attrs, node->attr_count);
        tw_end_object(out);
    }
    tw_end_array(out);
    put_names(out, "outputs", graph->outputs, graph->output_count);
    tw_end_object(out);
}
