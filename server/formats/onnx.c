/* Builds a graph from a model that has been through the sieve, which bounds its size and its nesting. */
#include "server/formats/onnx.h"

#include <string.h>

#include "server/formats/onnx_wire.h"

typedef struct {
    tw_arena *arena;
    tw_graph *graph;
    tw_wire body;   /* The GraphProto. */
    tw_map defined; /* Names of initializers; once a subgraph needs them, of every tensor. */
    bool are_all_defined;
    tw_error *err;
} reader;

static size_t size_of(tw_wire wire)
{
    return (size_t)(wire.end - wire.next);
}

static tw_status read_text(reader *r, tw_wire wire, size_t limit, const char **out_text)
{
    if (size_of(wire) > limit)
        return tw_fail(r->err, TW_INVALID, "the name that starts \"%.40s\" is over the limit of %zu bytes",
                       (const char *)wire.next, limit);
    *out_text = tw_arena_strndup(r->arena, (const char *)wire.next, size_of(wire));
    return *out_text ? TW_OK : tw_fail_memory(r->err);
}

static tw_status read_name(reader *r, tw_wire message, uint64_t number, const char **out_name)
{
    return read_text(r, tw_wire_find(message, number).bytes, TW_MAX_NAME_BYTES, out_name);
}

static tw_status count_fields(reader *r, tw_wire message, uint64_t number, size_t limit, const char *what,
                              size_t *out_count)
{
    *out_count = tw_wire_count(message, number, WIRE_BYTES);
    if (*out_count > limit)
        return tw_fail(r->err, TW_TOO_LARGE, "the model has %zu %s, and the limit is %zu", *out_count, what, limit);
    return TW_OK;
}

static tw_status define(reader *r, tw_wire name)
{
    size_t *slot = tw_map_slot(&r->defined, r->arena, name.next, size_of(name));
    if (!slot)
        return tw_fail_memory(r->err);
    *slot = 0;
    return TW_OK;
}

static bool is_defined(const reader *r, tw_wire name)
{
    return tw_map_get(&r->defined, name.next, size_of(name)) != TW_NONE;
}

static tw_status append(reader *r, tw_declarations *list, const tw_declared *tensor)
{
    if (list->count == TW_MAX_TENSORS)
        return tw_fail(r->err, TW_TOO_LARGE, "the model declares more than %d tensors", TW_MAX_TENSORS);
    tw_declared *item = TW_PUSH(r->arena, list);
    if (!item)
        return tw_fail_memory(r->err);
    *item = *tensor;
    return TW_OK;
}

static tw_status append_name(reader *r, tw_names *names, tw_wire name)
{
    if (names->count == TW_MAX_TENSORS)
        return tw_fail(r->err, TW_TOO_LARGE, "a list of the model names more than %d tensors", TW_MAX_TENSORS);
    const char **item = TW_PUSH(r->arena, names);
    return item ? read_text(r, name, TW_MAX_NAME_BYTES, item) : tw_fail_memory(r->err);
}

/* A dynamic dimension with no name gets one, so that it can be bound. */
static tw_status read_dim(reader *r, tw_wire dim, const char *tensor, size_t axis, int64_t *out_extent,
                          const char **out_symbol)
{
    tw_wire_field extent = tw_wire_find(dim, DIM_VALUE);
    tw_wire symbol = tw_wire_find(dim, DIM_SYMBOL).bytes;
    if (extent.number && (int64_t)extent.value >= 0) {
        *out_extent = (int64_t)extent.value;
        return TW_OK;
    }
    if (size_of(symbol) > 0 && size_of(symbol) <= TW_MAX_SYMBOL_BYTES && *symbol.next != '?' && *symbol.next != '\0')
        return read_text(r, symbol, TW_MAX_SYMBOL_BYTES, out_symbol);
    *out_symbol = tw_arena_printf(r->arena, "%.100s_dim%zu", tensor, axis);
    return *out_symbol ? TW_OK : tw_fail_memory(r->err);
}

/* Leaves `has_shape` false unless it is a tensor with a type and a shape within our limits. */
static tw_status read_value_info(reader *r, tw_wire info, tw_declared *out_tensor)
{
    tw_wire type = tw_wire_find(tw_wire_find(info, VALUE_TYPE).bytes, TYPE_TENSOR).bytes;
    tw_wire_field dims = tw_wire_find(type, TYPE_SHAPE);
    *out_tensor = (tw_declared){.tensor.dtype = tw_dtype_from_onnx((int64_t)tw_wire_find(type, TYPE_ELEMENT).value)};
    TW_TRY(read_name(r, info, VALUE_NAME, &out_tensor->name));
    if (!dims.number || !out_tensor->tensor.dtype || tw_wire_count(dims.bytes, SHAPE_DIM, WIRE_BYTES) > TW_MAX_RANK)
        return TW_OK;
    tw_shape *shape = &out_tensor->tensor.shape;
    const char *symbols[TW_MAX_RANK] = {0};
    for (tw_wire_field dim; tw_wire_next(&dims.bytes, &dim);) {
        size_t axis = shape->rank;
        if (dim.number == SHAPE_DIM)
            TW_TRY(read_dim(r, dim.bytes, out_tensor->name, shape->rank++, &shape->dims[axis], &symbols[axis]));
    }
    if (!(out_tensor->symbols = tw_arena_copy(r->arena, symbols, shape->rank, sizeof *symbols)))
        return tw_fail_memory(r->err);
    out_tensor->has_shape = *out_tensor->name && tw_shape_check(shape, r->err) == TW_OK;
    return TW_OK;
}

static tw_status read_numbers(reader *r, tw_wire attribute, uint64_t number, tw_attr *attr)
{
    bool are_floats = attr->kind == TW_ATTR_FLOAT || attr->kind == TW_ATTR_FLOATS;
    int type = are_floats ? WIRE_FIXED32 : WIRE_VARINT;
    size_t count = tw_wire_count(attribute, number, type), taken = 0;
    if (count > TW_MAX_TENSORS)
        return tw_fail(r->err, TW_TOO_LARGE, "the attribute \"%.64s\" has more than %d numbers", attr->name,
                       TW_MAX_TENSORS);
    /* A writer may leave out a single number that is 0. */
    tw_scalar *numbers = TW_NEW(r->arena, tw_scalar, count + 1);
    if (!numbers)
        return tw_fail_memory(r->err);
    for (tw_wire_field field; tw_wire_next(&attribute, &field);) {
        for (uint64_t bits; field.number == number && tw_wire_number(&field.bytes, type, &bits);)
            numbers[taken++] =
                are_floats ? (tw_scalar){.real = tw_wire_float(bits)} : (tw_scalar){.integer = (int64_t)bits};
    }
    attr->count = attr->kind == TW_ATTR_INT || attr->kind == TW_ATTR_FLOAT ? 1 : count;
    attr->floats = are_floats ? &numbers->real : NULL;
    attr->ints = are_floats ? NULL : &numbers->integer;
    return TW_OK;
}

/* Adds nothing for a kind of attribute that only operators outside our table have. */
static tw_status read_attribute(reader *r, tw_wire attribute, tw_attr *attrs, size_t *count)
{
    static const struct {
        uint64_t type, field;
        tw_attr_kind kind;
    } kinds[] = {{ATTRIBUTE_IS_FLOAT, ATTRIBUTE_FLOAT, TW_ATTR_FLOAT},
                 {ATTRIBUTE_IS_INT, ATTRIBUTE_INT, TW_ATTR_INT},
                 {ATTRIBUTE_IS_FLOATS, ATTRIBUTE_FLOATS, TW_ATTR_FLOATS},
                 {ATTRIBUTE_IS_INTS, ATTRIBUTE_INTS, TW_ATTR_INTS},
                 {ATTRIBUTE_IS_STRING, ATTRIBUTE_STRING, TW_ATTR_STRING}};
    tw_wire_field tensor = tw_wire_find(attribute, ATTRIBUTE_TENSOR);
    if (tensor.number && *count == 0) {
        tw_declared value;
        TW_TRY(tw_onnx_tensor_read(r->arena, tensor.bytes.next, size_of(tensor.bytes), &value, r->err));
        *count = tw_tensor_attrs(r->arena, &value, attrs);
        return *count ? TW_OK : tw_fail_memory(r->err);
    }
    uint64_t type = tw_wire_find(attribute, ATTRIBUTE_TYPE).value;
    for (size_t i = 0; i < TW_COUNT(kinds); i++) {
        if (type ? type != kinds[i].type : !tw_wire_find(attribute, kinds[i].field).number)
            continue;
        tw_attr attr = {.kind = kinds[i].kind};
        TW_TRY(read_name(r, attribute, ATTRIBUTE_NAME, &attr.name));
        TW_TRY(attr.kind == TW_ATTR_STRING ? read_name(r, attribute, ATTRIBUTE_STRING, &attr.text)
                                           : read_numbers(r, attribute, kinds[i].field, &attr));
        if (!tw_node_attr(&(tw_node){.attrs = attrs, .attr_count = *count}, attr.name))
            attrs[(*count)++] = attr;
        break;
    }
    return TW_OK;
}

static tw_status define_all(reader *r)
{
    tw_wire body = r->body;
    for (tw_wire_field field; !r->are_all_defined && tw_wire_next(&body, &field);) {
        if (field.number == GRAPH_INPUT)
            TW_TRY(define(r, tw_wire_find(field.bytes, VALUE_NAME).bytes));
        for (tw_wire_field part; field.number == GRAPH_NODE && tw_wire_next(&field.bytes, &part);) {
            if (part.number == NODE_OUTPUT)
                TW_TRY(define(r, part.bytes));
        }
    }
    r->are_all_defined = true;
    return TW_OK;
}

/* What the subgraph of an If or a Loop reads from outside counts as that node's input, or it would be pruned. */
static tw_status add_captures(reader *r, tw_wire attribute, tw_names *inputs)
{
    tw_wire subgraph = tw_wire_find(attribute, ATTRIBUTE_GRAPH).bytes;
    for (tw_wire_field field; tw_wire_next(&subgraph, &field);) {
        TW_TRY(define_all(r));
        for (tw_wire_field part; field.number == GRAPH_NODE && tw_wire_next(&field.bytes, &part);) {
            if (part.number == NODE_INPUT && is_defined(r, part.bytes))
                TW_TRY(append_name(r, inputs, part.bytes));
            if (part.number == NODE_ATTRIBUTE)
                TW_TRY(add_captures(r, part.bytes, inputs));
        }
    }
    return TW_OK;
}

static bool is_default_domain(const char *domain)
{
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

/* Another domain's operator is not ONNX's of the same name; but ONNX has no collectives or stitch to confuse. */
static tw_status read_op(reader *r, tw_wire message, tw_graph_node *node)
{
    const char *domain;
    TW_TRY(read_name(r, message, NODE_OP, &node->op));
    TW_TRY(read_name(r, message, NODE_DOMAIN, &domain));
    if (!*node->op)
        return tw_fail(r->err, TW_MALFORMED, "not a valid ONNX model: a node has no operator");
    if (is_default_domain(domain))
        return TW_OK;
    tw_op_class class = tw_op_class_of(tw_op_find(node->op));
    if (class != TW_CLASS_COLLECTIVE && class != TW_CLASS_STITCH)
        node->op = tw_arena_printf(r->arena, "%.200s.%.200s", domain, node->op);
    return node->op ? TW_OK : tw_fail_memory(r->err);
}

static tw_status read_node(reader *r, tw_wire message, tw_graph_node *node)
{
    size_t attr_limit, output_limit;
    TW_TRY(count_fields(r, message, NODE_ATTRIBUTE, TW_MAX_ATTRS - 2, "attributes on one node", &attr_limit));
    TW_TRY(count_fields(r, message, NODE_OUTPUT, TW_MAX_TENSORS, "outputs on one node", &output_limit));
    TW_TRY(read_name(r, message, NODE_NAME, &node->name));
    TW_TRY(read_op(r, message, node));
    tw_attr *attrs = TW_NEW(r->arena, tw_attr, attr_limit ? attr_limit + 2 : 0);
    tw_declared *outputs = TW_NEW(r->arena, tw_declared, output_limit);
    tw_names inputs = {0};
    if (!attrs || !outputs)
        return tw_fail_memory(r->err);
    for (tw_wire_field field; tw_wire_next(&message, &field);) {
        if (field.number == NODE_INPUT)
            TW_TRY(append_name(r, &inputs, field.bytes));
        if (field.number == NODE_OUTPUT)
            TW_TRY(read_text(r, field.bytes, TW_MAX_NAME_BYTES, &outputs[node->output_count++].name));
        if (field.number == NODE_ATTRIBUTE) {
            TW_TRY(read_attribute(r, field.bytes, attrs, &node->attr_count));
            TW_TRY(add_captures(r, field.bytes, &inputs));
        }
    }
    *node = (tw_graph_node){*node->name ? node->name : NULL,
                            NULL,
                            node->op,
                            inputs.items,
                            inputs.count,
                            outputs,
                            node->output_count,
                            attrs,
                            node->attr_count};
    return TW_OK;
}

static tw_status read_initializer(reader *r, tw_wire message)
{
    tw_declared tensor;
    TW_TRY(tw_onnx_tensor_read(r->arena, message.next, size_of(message), &tensor, r->err));
    TW_TRY(read_name(r, message, TENSOR_NAME, &tensor.name));
    if (!*tensor.name)
        return TW_OK;
    TW_TRY(define(r, tw_wire_find(message, TENSOR_NAME).bytes));
    return append(r, &r->graph->constants, &tensor);
}

static tw_status read_declaration(reader *r, const tw_wire_field *field)
{
    tw_declared tensor;
    tw_wire name = tw_wire_find(field->bytes, VALUE_NAME).bytes;
    if (field->number == GRAPH_OUTPUT)
        TW_TRY(append_name(r, &r->graph->outputs, name));
    /* Older exporters list each initializer as an input too. */
    if (is_defined(r, name))
        return TW_OK;
    TW_TRY(read_value_info(r, field->bytes, &tensor));
    if (tensor.has_shape)
        return append(r, field->number == GRAPH_INPUT ? &r->graph->inputs : &r->graph->hints, &tensor);
    if (field->number != GRAPH_INPUT)
        return TW_OK;
    return tw_fail(r->err, TW_INVALID,
                   "the input \"%.200s\" must be a tensor with an element type and a shape, of rank %d or less and "
                   "extents up to 2^40",
                   tensor.name, TW_MAX_RANK);
}

static tw_status read_graph(reader *r)
{
    tw_graph *graph = r->graph;
    tw_wire_field field;
    TW_TRY(count_fields(r, r->body, GRAPH_NODE, TW_MAX_NODES, "nodes", &graph->nodes.capacity));
    if (!(graph->nodes.items = TW_NEW(r->arena, tw_graph_node, graph->nodes.capacity)))
        return tw_fail_memory(r->err);
    for (tw_wire body = r->body; tw_wire_next(&body, &field);) {
        if (field.number == GRAPH_INITIALIZER)
            TW_TRY(read_initializer(r, field.bytes));
    }
    for (tw_wire body = r->body; tw_wire_next(&body, &field);) {
        if (field.number == GRAPH_INPUT || field.number == GRAPH_OUTPUT || field.number == GRAPH_VALUE_INFO)
            TW_TRY(read_declaration(r, &field));
    }
    for (tw_wire body = r->body; tw_wire_next(&body, &field);) {
        if (field.number == GRAPH_NODE)
            TW_TRY(read_node(r, field.bytes, &graph->nodes.items[graph->nodes.count++]));
    }
    return graph->outputs.count > 0 ? TW_OK : tw_fail(r->err, TW_INVALID, "the ONNX model's graph has no outputs");
}

static tw_status read_model(reader *r, tw_wire model)
{
    tw_wire_field body = tw_wire_find(model, MODEL_GRAPH);
    if (!body.number)
        return tw_fail(r->err, TW_MALFORMED, "not a valid ONNX model: it holds no graph");
    r->body = body.bytes;
    for (tw_wire_field field; tw_wire_next(&model, &field);) {
        if (field.number != MODEL_OPSET)
            continue;
        const char *domain;
        TW_TRY(read_name(r, field.bytes, OPSET_DOMAIN, &domain));
        if (is_default_domain(domain))
            r->graph->opset = tw_max(1, tw_min((int64_t)tw_wire_find(field.bytes, OPSET_VERSION).value, TW_MAX_OPSET));
    }
    r->graph->opset = r->graph->opset ? r->graph->opset : TW_MAX_OPSET;
    return read_graph(r);
}

tw_status tw_onnx_finish(tw_onnx_sieve *sieve, tw_arena *arena, const tw_graph **out_graph, tw_error *err)
{
    const void *data;
    size_t size;
    TW_TRY(tw_onnx_sieved(sieve, &data, &size, err));
    reader r = {arena, TW_NEW(arena, tw_graph, 1), .err = err};
    if (!r.graph)
        return tw_fail_memory(err);
    bool is_damaged = false;
    tw_status status = read_model(&r, (tw_wire){data, (const uint8_t *)data + size, &is_damaged});
    *out_graph = r.graph;
    return is_damaged ? tw_fail(err, TW_MALFORMED, "not a valid ONNX model: a name, shape or attribute is damaged")
                      : status;
}
