#include <math.h>
#include <string.h>

#include "server/formats/config_json.h"
#include "server/formats/graph_json.h"
#include "server/formats/model_config.h"

/* JSON has no words for the numbers that are not finite, so they are strings. */
static bool read_number(const cJSON *json, double *out_number)
{
    const char *text = cJSON_IsString(json) ? json->valuestring : "";
    *out_number = cJSON_IsBool(json) ? cJSON_IsTrue(json) : json->valuedouble;
    if (strcmp(text, "inf") == 0 || strcmp(text, "-inf") == 0 || strcmp(text, "nan") == 0)
        *out_number = *text == 'n' ? NAN : *text == '-' ? -INFINITY : INFINITY;
    else if (!cJSON_IsNumber(json) && !cJSON_IsBool(json))
        return false;
    return true;
}

static bool is_integer(double number)
{
    return fabs(number) <= 0x1p63 && number == trunc(number);
}

static tw_status read_extent(const cJSON *json, bool may_be_symbol, int64_t *out_extent, const char **out_symbol,
                             tw_error *err)
{
    if (!cJSON_IsString(json))
        return tw_json_int(json, 0, TW_MAX_EXTENT, out_extent, err);
    if (!may_be_symbol || !*json->valuestring)
        return tw_fail(err, TW_INVALID, "expected a number: the dimension \"%.64s\" cannot be bound here",
                       json->valuestring);
    return tw_json_string(json, TW_MAX_SYMBOL_BYTES, out_symbol, err);
}

static tw_status read_shape(tw_arena *arena, const cJSON *json, bool may_have_symbols, tw_declared *tensor,
                            tw_error *err)
{
    tw_shape *shape = &tensor->tensor.shape;
    TW_TRY(tw_json_array(json, SIZE_MAX, &shape->rank, err));
    if (shape->rank > TW_MAX_RANK)
        return tw_fail(err, TW_INVALID, "the shape has rank %zu, and the limit is %d", shape->rank, TW_MAX_RANK);
    const char *symbols[TW_MAX_RANK] = {0};
    bool has_symbols = false;
    size_t axis = 0;
    for (const cJSON *extent = json->child; extent; extent = extent->next, axis++) {
        TW_TRY(tw_at_index(read_extent(extent, may_have_symbols, &shape->dims[axis], &symbols[axis], err), axis, err));
        has_symbols |= symbols[axis] != NULL;
    }
    if (has_symbols && !(tensor->symbols = tw_arena_copy(arena, symbols, shape->rank, sizeof *symbols)))
        return tw_fail_memory(err);
    tensor->has_shape = true;
    return tw_shape_check(shape, err);
}

static tw_status read_values(tw_arena *arena, const cJSON *json, tw_declared *tensor, tw_error *err)
{
    size_t count = 1, index = 0;
    tw_dtype dtype = tensor->tensor.dtype;
    if (cJSON_IsArray(json))
        TW_TRY(tw_json_array(json, SIZE_MAX, &count, err));
    if ((int64_t)count != tw_shape_elements(&tensor->tensor.shape))
        return tw_fail(err, TW_INVALID, "%zu values do not fill the shape %s", count,
                       tw_shape_text(&tensor->tensor.shape).text);
    tw_scalar *elements = TW_NEW(arena, tw_scalar, count);
    if (!elements)
        return tw_fail_memory(err);
    for (const cJSON *item = cJSON_IsArray(json) ? json->child : json; index < count; item = item->next, index++) {
        double number;
        bool is_number = read_number(item, &number);
        elements[index] = tw_scalar_of_real(number, dtype);
        if (!is_number || (!tw_dtype_is_float(dtype) && (double)elements[index].integer != number))
            return tw_at_index(tw_fail(err, TW_INVALID, "expected a number that %s can hold", tw_dtype_name(dtype)),
                               index, err);
    }
    tensor->elements = elements;
    return TW_OK;
}

static tw_status read_tensor(tw_arena *arena, const cJSON *json, tw_tensor_role role, tw_declared *out_tensor,
                             tw_error *err)
{
    *out_tensor = (tw_declared){0};
    if (role == TW_TENSOR_OUTPUT && cJSON_IsString(json))
        return tw_json_string(json, TW_MAX_NAME_BYTES, &out_tensor->name, err);
    if (role == TW_TENSOR_OPERAND && cJSON_IsNull(json))
        return TW_OK;
    bool has_values = role == TW_TENSOR_CONSTANT || role == TW_TENSOR_OPERAND;
    bool is_partial = role == TW_TENSOR_OUTPUT || role == TW_TENSOR_RESULT;
    bool needs_name = role != TW_TENSOR_OPERAND && role != TW_TENSOR_RESULT;
    TW_TRY(tw_json_object(json, TW_KEYS("name", "shape", "dtype", "format", has_values ? "values" : NULL), err));
    TW_TRY(tw_json_field_string(json, "name", needs_name ? TW_REQUIRED : TW_OPTIONAL, TW_MAX_NAME_BYTES,
                                &out_tensor->name, err));

    const cJSON *shape = tw_json_get(json, "shape"), *values = tw_json_get(json, "values");
    if (!is_partial)
        TW_TRY(tw_json_field(json, "shape", &shape, err));
    if (shape)
        TW_TRY(tw_at_key(read_shape(arena, shape, needs_name && !has_values, out_tensor, err), "shape", err));
    const char *dtype = NULL;
    TW_TRY(tw_json_field_string(json, "dtype", is_partial ? TW_OPTIONAL : TW_REQUIRED, TW_MAX_NAME_BYTES, &dtype, err));
    if (dtype)
        TW_TRY(tw_at_key(tw_dtype_parse(dtype, &out_tensor->tensor.dtype, err), "dtype", err));
    int format = TW_FORMAT_ND;
    TW_TRY(tw_json_field_word(json, "format", TW_OPTIONAL, TW_KEYS("ND", "NZ"), &format, err));
    out_tensor->tensor.format = (tw_format)format;
    return values ? tw_at_key(read_values(arena, values, out_tensor, err), "values", err) : TW_OK;
}

/* The first item of an optional array, and its length. */
static tw_status open_list(const cJSON *object, const char *key, size_t limit, const cJSON **out_first,
                           size_t *out_count, tw_error *err)
{
    const cJSON *list = tw_json_get(object, key);
    *out_first = list ? list->child : NULL;
    *out_count = 0;
    return list ? tw_at_key(tw_json_array(list, limit, out_count, err), key, err) : TW_OK;
}

tw_status tw_tensors_read(tw_arena *arena, const cJSON *object, const char *key, tw_tensor_role role,
                          tw_declarations *out_tensors, tw_error *err)
{
    const cJSON *item;
    size_t count;
    TW_TRY(open_list(object, key, TW_MAX_TENSORS, &item, &count, err));
    *out_tensors = (tw_declarations){TW_NEW(arena, tw_declared, count), count, count};
    if (!out_tensors->items)
        return tw_fail_memory(err);
    for (size_t i = 0; item; item = item->next, i++) {
        tw_declared *tensor = &out_tensors->items[i];
        tw_status status = read_tensor(arena, item, role, tensor, err);
        if (status != TW_OK && tensor->name)
            tw_error_prefix(err, "the tensor \"%.200s\"", tensor->name);
        TW_TRY(tw_at_key(tw_at_index(status, i, err), key, err));
    }
    return TW_OK;
}

static tw_status read_names(tw_arena *arena, const cJSON *object, const char *key, tw_names *out_names, tw_error *err)
{
    const cJSON *item;
    size_t count;
    TW_TRY(open_list(object, key, TW_MAX_TENSORS, &item, &count, err));
    *out_names = (tw_names){TW_NEW(arena, const char *, count), count, count};
    if (!out_names->items)
        return tw_fail_memory(err);
    for (size_t i = 0; item; item = item->next, i++)
        TW_TRY(tw_at_key(tw_at_index(tw_json_string(item, TW_MAX_NAME_BYTES, &out_names->items[i], err), i, err), key,
                         err));
    return TW_OK;
}

static tw_status read_attr(tw_arena *arena, const cJSON *json, tw_attr *out_attr, tw_error *err)
{
    double number;
    bool is_list = cJSON_IsArray(json), are_integers = true;
    if (cJSON_IsString(json) && !read_number(json, &number)) {
        *out_attr = TW_STRING_ATTR(json->string, NULL);
        return tw_json_string(json, TW_MAX_NAME_BYTES, &out_attr->text, err);
    }
    size_t count = is_list ? (size_t)cJSON_GetArraySize(json) : 1;
    double *floats = TW_NEW(arena, double, count);
    int64_t *ints = TW_NEW(arena, int64_t, count);
    if (!floats || !ints)
        return tw_fail_memory(err);
    const cJSON *item = is_list ? json->child : json;
    for (size_t i = 0; i < count; i++, item = item->next) {
        if (!read_number(item, &floats[i]))
            return tw_fail(err, TW_INVALID, "an attribute is a number, a string or a list of numbers");
        are_integers &= is_integer(floats[i]);
        ints[i] = tw_scalar_of_real(floats[i], TW_INT64).integer;
    }
    *out_attr = are_integers
                    ? (tw_attr){json->string, is_list ? TW_ATTR_INTS : TW_ATTR_INT, count, .ints = ints}
                    : (tw_attr){json->string, is_list ? TW_ATTR_FLOATS : TW_ATTR_FLOAT, count, .floats = floats};
    return TW_OK;
}

tw_status tw_attrs_read(tw_arena *arena, const cJSON *object, const tw_attr **out_attrs, size_t *out_count,
                        tw_error *err)
{
    const cJSON *json = tw_json_get(object, "attrs"), *item;
    size_t given = 0;
    *out_attrs = NULL;
    *out_count = 0;
    if (!json)
        return TW_OK;
    TW_TRY(tw_at_key(tw_json_dictionary(arena, json, TW_MAX_ATTRS, &given, err), "attrs", err));
    tw_attr *attrs = TW_NEW(arena, tw_attr, given + 2);
    if (!attrs)
        return tw_fail_memory(err);
    *out_attrs = attrs;
    cJSON_ArrayForEach(item, json) {
        tw_declared tensor;
        bool is_tensor = cJSON_IsObject(item) && given == 1 && strcmp(item->string, "value") == 0;
        tw_status status = is_tensor ? read_tensor(arena, item, TW_TENSOR_OPERAND, &tensor, err)
                                     : read_attr(arena, item, &attrs[(*out_count)++], err);
        TW_TRY(tw_at_key(tw_at_key(status, item->string, err), "attrs", err));
        if (is_tensor && (*out_count = tw_tensor_attrs(arena, &tensor, attrs)) == 0)
            return tw_fail_memory(err);
    }
    return TW_OK;
}

static tw_status read_node(tw_arena *arena, const cJSON *json, tw_graph_node *node, tw_error *err)
{
    const cJSON *given;
    tw_names inputs;
    tw_declarations outputs;
    TW_TRY(tw_json_object(json, TW_KEYS("name", "op", "inputs", "outputs", "attrs", "scope"), err));
    TW_TRY(tw_json_field_string(json, "name", TW_OPTIONAL, TW_MAX_NAME_BYTES, &node->name, err));
    TW_TRY(tw_json_field_string(json, "op", TW_REQUIRED, TW_MAX_NAME_BYTES, &node->op, err));
    TW_TRY(tw_json_field_string(json, "scope", TW_OPTIONAL, TW_MAX_NAME_BYTES, &node->scope, err));
    TW_TRY(read_names(arena, json, "inputs", &inputs, err));
    TW_TRY(tw_json_field(json, "outputs", &given, err));
    TW_TRY(tw_tensors_read(arena, json, "outputs", TW_TENSOR_OUTPUT, &outputs, err));
    node->name = node->name && *node->name ? node->name : NULL;
    node->inputs = inputs.items;
    node->input_count = inputs.count;
    node->outputs = outputs.items;
    node->output_count = outputs.count;
    return tw_attrs_read(arena, json, &node->attrs, &node->attr_count, err);
}

static tw_status read_nodes(tw_arena *arena, const cJSON *json, tw_graph *graph, tw_error *err)
{
    const cJSON *item;
    TW_TRY(tw_json_field(json, "nodes", &item, err));
    TW_TRY(open_list(json, "nodes", TW_MAX_NODES, &item, &graph->nodes.count, err));
    graph->nodes.capacity = graph->nodes.count;
    if (!(graph->nodes.items = TW_NEW(arena, tw_graph_node, graph->nodes.count)))
        return tw_fail_memory(err);
    for (size_t i = 0; item; item = item->next, i++) {
        tw_status status = read_node(arena, item, &graph->nodes.items[i], err);
        const cJSON *name = status != TW_OK && cJSON_IsObject(item) ? tw_json_get(item, "name") : NULL;
        if (name && cJSON_IsString(name))
            tw_error_prefix(err, "node \"%.200s\"", name->valuestring);
        TW_TRY(tw_at_key(tw_at_index(status, i, err), "nodes", err));
    }
    return TW_OK;
}

static tw_status read_scopes(tw_arena *arena, const cJSON *json, tw_scopes *scopes, tw_error *err)
{
    size_t count;
    const cJSON *item;
    TW_TRY(tw_json_dictionary(arena, json, TW_MAX_NODES, &count, err));
    cJSON_ArrayForEach(item, json) {
        tw_config config;
        TW_TRY(tw_at_key(tw_config_read(item, &config, err), item->string, err));
        TW_TRY(tw_at_key(tw_scopes_add(scopes, arena, item->string, &config, err), item->string, err));
    }
    return TW_OK;
}

static tw_status read_model(tw_arena *arena, const cJSON *config, tw_graph *graph, tw_error *err)
{
    const tw_language_model *model;
    TW_TRY(tw_model_config_read(arena, config, &model, err));
    return tw_graph_of_model(arena, model, graph, err);
}

static tw_status read_operators(tw_arena *arena, const cJSON *json, tw_graph *graph, tw_error *err)
{
    TW_TRY(tw_json_object(json, TW_KEYS("name", "opset", "inputs", "constants", "hints", "nodes", "outputs", "scopes"),
                          err));
    TW_TRY(tw_json_field_int(json, "opset", TW_OPTIONAL, 1, TW_MAX_OPSET, &graph->opset, err));
    TW_TRY(tw_tensors_read(arena, json, "inputs", TW_TENSOR_INPUT, &graph->inputs, err));
    TW_TRY(tw_tensors_read(arena, json, "constants", TW_TENSOR_CONSTANT, &graph->constants, err));
    TW_TRY(tw_tensors_read(arena, json, "hints", TW_TENSOR_INPUT, &graph->hints, err));
    TW_TRY(read_nodes(arena, json, graph, err));
    TW_TRY(read_names(arena, json, "outputs", &graph->outputs, err));
    if (graph->outputs.count == 0)
        return tw_at_key(tw_fail(err, TW_INVALID, "a graph needs \"outputs\": the names of the tensors that it gives"),
                         "outputs", err);
    return TW_OK;
}

tw_status tw_graph_read(tw_arena *arena, const cJSON *json, const tw_graph **out_graph, tw_error *err)
{
    tw_graph *graph = TW_NEW(arena, tw_graph, 1);
    if (!(*out_graph = graph))
        return tw_fail_memory(err);
    if (tw_is_model_config(json))
        return read_model(arena, json, graph, err);
    const cJSON *config = cJSON_IsObject(json) ? tw_json_get(json, "config") : NULL;
    if (config) {
        TW_TRY(tw_json_object(json, TW_KEYS("name", "config", "scopes"), err));
        TW_TRY(tw_at_key(read_model(arena, config, graph, err), "config", err));
    } else {
        TW_TRY(tw_check_not_model_sidecar(json, err));
        TW_TRY(read_operators(arena, json, graph, err));
    }
    TW_TRY(tw_json_field_string(json, "name", TW_OPTIONAL, TW_MAX_NAME_BYTES, &graph->name, err));
    const cJSON *scopes = tw_json_get(json, "scopes");
    return scopes ? tw_at_key(read_scopes(arena, scopes, &graph->scopes, err), "scopes", err) : TW_OK;
}
