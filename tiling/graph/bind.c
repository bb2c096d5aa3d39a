#include "tiling/graph/bind.h"

#include <string.h>

#include "tiling/graph/fold.h"
#include "tiling/graph/in_place.h"
#include "tiling/graph/inference.h"
#include "tiling/graph/links.h"
#include "tiling/graph/symbols.h"

typedef struct {
    tw_binder binder;
    const tw_graph *graph;
    tw_links links;
    tw_symbols symbols;
    size_t *value_of; /* By tensor. */
    uint32_t *reader_counts;
    bool *is_output;             /* By tensor. */
    bool *is_settled;            /* By tensor: made from constants alone, if by operators that we cannot follow. */
    const tw_declared **hint_of; /* By tensor. */
} binding;

/* What the graph says of a node's output, with its symbols bound. */
typedef struct {
    tw_tensor tensor;
    bool has_shape;
} stated_output;

static tw_status add_source(binding *b, const tw_declared *source, size_t tensor, bool is_constant, tw_error *err)
{
    tw_value value = {source->name, source->tensor, source->elements, TW_NONE, is_constant};
    value.tensor.dtype = tw_binder_dtype(&b->binder, value.tensor.dtype);
    tw_symbols_apply(&b->symbols, source, &value.tensor.shape);
    if (tw_shape_check(&value.tensor.shape, err) != TW_OK) {
        tw_error_prefix(err, "the tensor \"%.200s\"", source->name);
        return TW_INVALID;
    }
    b->value_of[tensor] = tw_binder_add_value(&b->binder, value);
    return b->binder.status;
}

static stated_output state(const binding *b, const tw_declared *declared)
{
    stated_output stated = {declared->tensor};
    tw_error ignored;
    stated.tensor.dtype = tw_binder_dtype(&b->binder, declared->tensor.dtype);
    stated.has_shape = declared->has_shape && !tw_symbols_apply(&b->symbols, declared, &stated.tensor.shape) &&
                       tw_shape_check(&stated.tensor.shape, &ignored) == TW_OK;
    return stated;
}

/* The node's own declaration, or else the graph's hint. */
static stated_output state_or_hint(const binding *b, size_t node, size_t output)
{
    stated_output stated = state(b, &b->graph->nodes.items[node].outputs[output]);
    const tw_declared *hint = b->hint_of[b->links.first_output[node] + output];
    return stated.has_shape || !hint ? stated : state(b, hint);
}

/* Keeps a node that we cannot plan, with whatever the graph says of its outputs. */
static tw_status add_opaque_node(binding *b, size_t index, const tw_inference *in, const char *why, tw_error *err)
{
    const tw_graph_node *source = &b->graph->nodes.items[index];
    if (!why)
        return tw_fail_memory(err);
    bool is_settled = true;
    for (size_t i = 0; i < source->input_count; i++) {
        size_t tensor = b->links.inputs[index][i];
        is_settled &=
            tensor == TW_NONE || b->is_settled[tensor] || b->binder.values.items[b->value_of[tensor]].is_constant;
    }
    for (size_t i = 0; i < source->output_count; i++) {
        b->is_settled[b->links.first_output[index] + i] = is_settled;
        stated_output stated = state_or_hint(b, index, i);
        bool is_known = stated.has_shape && stated.tensor.dtype;
        in->results[i] = tw_binder_add_value(
            &b->binder, (tw_value){.tensor = is_known ? stated.tensor : (tw_tensor){.dtype = TW_DTYPE_UNSET}});
    }
    tw_binder_add_node(&b->binder, (tw_node){.op = tw_op_find(source->op),
                                             .op_name = source->op,
                                             .unplannable = why,
                                             .inputs = in->inputs,
                                             .input_count = source->input_count,
                                             .outputs = in->results,
                                             .output_count = source->output_count,
                                             .attrs = source->attrs,
                                             .attr_count = source->attr_count});
    return b->binder.status;
}

/* Holds an inferred output to its declaration. Another type is reached by a cast. */
static tw_status meet_declaration(binding *b, const tw_declared *declared, size_t *result, tw_error *err)
{
    stated_output stated = state(b, declared);
    const tw_tensor *inferred = &b->binder.values.items[*result].tensor;
    if (stated.has_shape && !tw_shape_equal(&stated.tensor.shape, &inferred->shape))
        return tw_fail(err, TW_INVALID, "mismatched shapes: its output is declared as %s, and its inputs make it %s",
                       tw_shape_text(&stated.tensor.shape).text, tw_shape_text(&inferred->shape).text);
    if (stated.tensor.format == TW_FORMAT_NZ && inferred->format != TW_FORMAT_NZ)
        return tw_fail(err, TW_INVALID, "only a matmul or a convolution can write the NZ format");
    if (stated.tensor.dtype)
        *result = tw_emit_cast(&b->binder, *result, stated.tensor.dtype);
    return b->binder.status;
}

/* If(condition, a, b) is one of its inputs. What depends on an input that is left out stays unknown, and is pruned. */
static tw_status choose_branch(binding *b, size_t index, tw_inference *in, tw_error *err)
{
    const tw_value *condition = tw_has_operand(in, 0) ? tw_operand_value(in, 0) : NULL;
    if (!condition || !condition->elements || tw_shape_elements(&condition->tensor.shape) != 1 || in->output_count != 1)
        return add_opaque_node(b, index, in, "its condition is not known until the graph runs", err);
    size_t chosen = tw_value_real(condition, 0) != 0 ? 1 : 2;
    if (!tw_has_operand(in, chosen) || tw_operand(in, chosen)->dtype == TW_DTYPE_UNSET)
        return add_opaque_node(b, index, in, "the shape that its branch gives is unknown", err);
    return tw_rewritten(in, in->inputs[chosen]);
}

/*
 * PyTorch's dynamo exporter writes `as_strided` as a Gather from the flattened tensor, by indices that a Loop makes
 * from shapes alone. Such indices are a constant with the shape of the output, and the Loop is then not needed.
 */
static void settle_indices(binding *b, size_t index, tw_inference *in)
{
    if (in->info != tw_op_info_of(TW_OP_GATHER) || !tw_has_operand(in, 0) || !tw_has_operand(in, 1) ||
        in->output_count != 1 || tw_operand(in, 0)->shape.rank != 1 || tw_operand(in, 1)->dtype != TW_DTYPE_UNSET)
        return;
    stated_output output = state_or_hint(b, index, 0);
    if (output.has_shape && b->is_settled[b->links.inputs[index][1]])
        in->inputs[1] = tw_binder_add_value(
            &b->binder,
            (tw_value){.tensor = {output.tensor.shape, TW_INT64}, .producer = TW_NONE, .is_constant = true});
}

static tw_status infer_node(binding *b, size_t index, tw_inference *in, tw_error *err)
{
    const tw_graph_node *source = &b->graph->nodes.items[index];
    tw_arena *arena = b->binder.arena;
    if (!in->info && strcmp(source->op, TW_IF) == 0)
        return choose_branch(b, index, in, err);
    if (!in->info)
        return add_opaque_node(b, index, in, tw_op_unknown_reason(arena, source->op), err);
    settle_indices(b, index, in);
    TW_TRY(b->binder.status);
    for (size_t i = 0; i < in->input_count; i++) {
        if (tw_has_operand(in, i) && tw_operand(in, i)->dtype == TW_DTYPE_UNSET) {
            const char *why = tw_arena_printf(arena, "the shape of its input \"%s\" is unknown", source->inputs[i]);
            return add_opaque_node(b, index, in, why, err);
        }
    }
    stated_output first = in->output_count > 0 ? state_or_hint(b, index, 0) : (stated_output){0};
    first.tensor.dtype =
        in->output_count > 0 ? tw_binder_dtype(&b->binder, source->outputs[0].tensor.dtype) : TW_DTYPE_UNSET;
    in->declared = &first.tensor;
    in->has_declared_shape = first.has_shape;
    tw_status status = tw_apply(in, source->attrs, source->attr_count, err);
    in->declared = NULL;
    if (status == TW_UNSUPPORTED) {
        b->binder.status = TW_OK;
        return add_opaque_node(b, index, in, tw_arena_strdup(arena, err->message), err);
    }
    for (size_t i = 0; status == TW_OK && i < in->output_count; i++) {
        if (source->outputs[i].has_shape || source->outputs[i].tensor.dtype || source->outputs[i].tensor.format)
            status = tw_at_key(tw_at_index(meet_declaration(b, &source->outputs[i], &in->results[i], err), i, err),
                               "outputs", err);
    }
    return status;
}

/* A result may be an earlier value under another name. An output of the graph needs a value of its own. */
static tw_status name_results(binding *b, size_t index, const size_t *results, size_t first_value)
{
    const tw_graph_node *source = &b->graph->nodes.items[index];
    for (size_t i = 0; i < source->output_count; i++) {
        size_t tensor = b->links.first_output[index] + i, value = results[i];
        if (value < first_value && b->is_output[tensor])
            value = tw_emit_view(&b->binder, value, &b->binder.values.items[value].tensor.shape);
        TW_TRY(b->binder.status);
        if (value >= first_value)
            b->binder.values.items[value].name = source->outputs[i].name;
        /* The read by a node that only renames it does not count. */
        uint32_t *readers = &b->binder.values.items[value].reader_count;
        *readers = (value<first_value && * readers> 0 ? *readers - 1 : 0) + b->reader_counts[tensor];
        b->value_of[tensor] = value;
    }
    return TW_OK;
}

/* Of the nodes that one was rewritten into, the last has its name. */
static tw_status name_nodes(binding *b, size_t index, size_t first_node, tw_error *err)
{
    tw_binder *binder = &b->binder;
    const char *name = tw_graph_node_name(binder->arena, b->graph, index), *scope = b->graph->nodes.items[index].scope;
    for (size_t i = first_node; i < binder->nodes.count; i++) {
        tw_node *node = &binder->nodes.items[i];
        bool is_last = i + 1 == binder->nodes.count;
        node->scope = scope ? scope : "";
        node->name =
            is_last || !name ? name : tw_arena_printf(binder->arena, "%s/%s_%zu", name, node->op_name, i - first_node);
        if (!node->name)
            return tw_fail_memory(err);
        if (node->output_count > 0 && !*binder->values.items[node->outputs[0]].name)
            binder->values.items[node->outputs[0]].name = node->name;
    }
    return TW_OK;
}

static tw_status bind_node(binding *b, size_t index, tw_error *err)
{
    const tw_graph_node *source = &b->graph->nodes.items[index];
    tw_arena *arena = b->binder.arena;
    tw_inference in = {&b->binder,
                       tw_op_info_find(source->op),
                       TW_NEW(arena, size_t, source->input_count),
                       source->input_count,
                       TW_NEW(arena, size_t, source->output_count),
                       source->output_count};
    if (!in.inputs || !in.results)
        return tw_fail_memory(err);
    for (size_t i = 0; i < in.input_count; i++) {
        size_t tensor = b->links.inputs[index][i];
        in.inputs[i] = tensor == TW_NONE ? TW_NONE : b->value_of[tensor];
    }
    in.must_stay = in.output_count > 0 && b->is_output[b->links.first_output[index]];
    b->binder.scope = source->scope ? source->scope : "";
    size_t first_value = b->binder.values.count, first_node = b->binder.nodes.count;
    TW_TRY(infer_node(b, index, &in, err));
    TW_TRY(name_results(b, index, in.results, first_value));
    return name_nodes(b, index, first_node, err);
}

/* Whether the node is needed; if so, marks its values as needed too. Optional outputs that nothing reads go. */
static bool keep_node(tw_node *node, bool *is_needed)
{
    size_t needed_count = node->output_count;
    while (needed_count > 0 && !is_needed[node->outputs[needed_count - 1]])
        needed_count--;
    if (needed_count == 0)
        return false;
    if (node->op != TW_OP_SPLIT && !node->unplannable) {
        node->output_count = needed_count;
        bool has_too_many = needed_count > 1 && tw_op_info_of(node->op)->usual_outputs == 0;
        node->unplannable = has_too_many ? "only the first output of this operator can be planned" : NULL;
    }
    for (size_t i = 0; i < node->output_count; i++)
        is_needed[node->outputs[i]] = true;
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != TW_NONE)
            is_needed[node->inputs[i]] = true;
    }
    return true;
}

static const size_t *renumber(tw_arena *arena, const size_t *values, size_t count, const size_t *new_index)
{
    size_t *renumbered = TW_NEW(arena, size_t, count);
    for (size_t i = 0; renumbered && i < count; i++)
        renumbered[i] = values[i] == TW_NONE ? TW_NONE : new_index[values[i]];
    return renumbered;
}

/* Drops the nodes and values that no output needs. */
static tw_status prune(binding *b, tw_arena *scratch, tw_bound_graph *out_bound, tw_error *err)
{
    tw_binder *binder = &b->binder;
    size_t output_count = b->graph->outputs.count, value_count = 0, node_count = 0;
    const size_t *outputs = renumber(scratch, b->links.outputs, output_count, b->value_of);
    bool *is_needed = TW_NEW(scratch, bool, binder->values.count),
         *is_kept = TW_NEW(scratch, bool, binder->nodes.count);
    size_t *new_index = TW_NEW(scratch, size_t, binder->values.count);
    if (!outputs || !is_needed || !is_kept || !new_index)
        return tw_fail_memory(err);
    for (size_t i = 0; i < output_count; i++)
        is_needed[outputs[i]] = true;
    for (size_t i = binder->nodes.count; i-- > 0;)
        is_kept[i] = keep_node(&binder->nodes.items[i], is_needed);
    for (size_t i = 0; i < binder->values.count; i++) {
        new_index[i] = value_count;
        if (is_needed[i])
            binder->values.items[value_count++] = binder->values.items[i];
    }
    for (size_t i = 0; i < binder->nodes.count; i++) {
        if (!is_kept[i])
            continue;
        tw_node node = binder->nodes.items[i];
        node.inputs = renumber(binder->arena, node.inputs, node.input_count, new_index);
        node.outputs = renumber(binder->arena, node.outputs, node.output_count, new_index);
        if (!node.inputs || !node.outputs)
            return tw_fail_memory(err);
        for (size_t j = 0; j < node.output_count; j++)
            binder->values.items[node.outputs[j]].producer = node_count;
        binder->nodes.items[node_count++] = node;
    }
    *out_bound = (tw_bound_graph){binder->values.items,
                                  value_count,
                                  binder->nodes.items,
                                  node_count,
                                  renumber(binder->arena, outputs, output_count, new_index),
                                  output_count,
                                  b->graph->scopes.list.count ? &b->graph->scopes : NULL};
    if (!out_bound->outputs)
        return tw_fail_memory(err);
    return tw_settle_in_place(binder->arena, scratch, out_bound, binder->nodes.items, err);
}

/* Asking for a tensor's shape reads none of it. Being an output does. */
static void count_readers(binding *b)
{
    for (size_t n = 0; n < b->graph->nodes.count; n++) {
        const tw_graph_node *node = &b->graph->nodes.items[n];
        for (size_t i = 0; i < node->input_count && strcmp(node->op, "Shape") != 0; i++) {
            if (b->links.inputs[n][i] != TW_NONE)
                b->reader_counts[b->links.inputs[n][i]]++;
        }
    }
    for (size_t i = 0; i < b->graph->outputs.count; i++)
        b->reader_counts[b->links.outputs[i]]++;
}

static tw_status index_tensors(binding *b, tw_arena *scratch, tw_error *err)
{
    const tw_graph *graph = b->graph;
    TW_TRY(tw_graph_link(scratch, graph, &b->links, err));
    b->value_of = TW_NEW(scratch, size_t, b->links.tensor_count);
    b->is_output = TW_NEW(scratch, bool, b->links.tensor_count);
    b->hint_of = TW_NEW(scratch, const tw_declared *, b->links.tensor_count);
    b->is_settled = TW_NEW(scratch, bool, b->links.tensor_count);
    b->reader_counts = TW_NEW(scratch, uint32_t, b->links.tensor_count);
    if (!b->value_of || !b->reader_counts || !b->is_output || !b->hint_of || !b->is_settled)
        return tw_fail_memory(err);
    for (size_t i = 0; i < graph->outputs.count; i++)
        b->is_output[b->links.outputs[i]] = true;
    count_readers(b);
    for (size_t i = 0; i < graph->hints.count; i++) {
        const tw_declared *hint = &graph->hints.items[i];
        size_t tensor = tw_map_get(&b->links.by_name, hint->name, strlen(hint->name));
        if (tensor != TW_NONE)
            b->hint_of[tensor] = hint;
    }
    return TW_OK;
}

static tw_status bind_all(binding *b, tw_arena *scratch, const tw_bindings *bindings, tw_bound_graph *out_bound,
                          tw_error *err)
{
    const tw_graph *graph = b->graph;
    if (bindings->dtype && !tw_dtype_is_float(bindings->dtype))
        return tw_fail(err, TW_INVALID, "dtype must be a floating-point type, not %s", tw_dtype_name(bindings->dtype));
    TW_TRY(index_tensors(b, scratch, err));
    TW_TRY(tw_symbols_init(&b->symbols, scratch, graph, bindings, err));
    for (size_t i = 0; i < graph->inputs.count; i++)
        TW_TRY(tw_at_key(tw_at_index(add_source(b, &graph->inputs.items[i], i, false, err), i, err), "inputs", err));
    for (size_t i = 0; i < graph->constants.count; i++) {
        tw_status status = add_source(b, &graph->constants.items[i], graph->inputs.count + i, true, err);
        TW_TRY(tw_at_key(tw_at_index(status, i, err), "constants", err));
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        TW_TRY(tw_at_node(bind_node(b, b->links.order[i], err), graph, b->links.order[i], err));
    return prune(b, scratch, out_bound, err);
}

static tw_status bind_with(tw_binder *binder, const tw_graph *graph, const tw_bindings *bindings,
                           tw_bound_graph *out_bound)
{
    tw_arena scratch = {0};
    binding b = {*binder, graph};
    b.binder.opset = graph->opset;
    b.binder.scopes = &graph->scopes;
    b.binder.float_dtype = bindings->dtype;
    tw_status status = bind_all(&b, &scratch, bindings, out_bound, binder->err);
    *binder = b.binder;
    tw_arena_deinit(&scratch);
    return status;
}

tw_status tw_graph_bind(tw_arena *arena, const tw_graph *graph, const tw_bindings *bindings, tw_bound_graph *out_bound,
                        tw_error *err)
{
    return bind_with(&(tw_binder){arena, err}, graph, bindings ? bindings : &(tw_bindings){0}, out_bound);
}

/* The outcome of binding every symbol to one extent. */
typedef struct {
    tw_status status;
    tw_error err;
    bool has_symbols, has_clash;
    int64_t clash[2];
} trial;

static trial try_extent(const tw_graph *graph, int64_t extent)
{
    trial result = {0};
    tw_arena arena = {0};
    tw_binder binder = {&arena, &result.err};
    tw_names symbols;
    result.status = tw_graph_symbols(&arena, graph, &symbols, &result.err);
    tw_dim_binding *dims = TW_NEW(&arena, tw_dim_binding, symbols.count);
    if (!dims)
        result.status = tw_fail_memory(&result.err);
    for (size_t i = 0; dims && i < symbols.count; i++)
        dims[i] = (tw_dim_binding){symbols.items[i], extent};
    tw_bound_graph bound;
    if (result.status == TW_OK)
        result.status = bind_with(&binder, graph, &(tw_bindings){dims, symbols.count}, &bound);
    result.has_symbols = symbols.count > 0;
    result.has_clash = binder.has_clash;
    memcpy(result.clash, binder.clash, sizeof result.clash);
    tw_arena_deinit(&arena);
    return result;
}

static bool is_same_fault(const trial *a, const trial *b)
{
    if (b->status == TW_OK || strcmp(a->err.path, b->err.path) != 0)
        return false;
    if (a->has_clash && b->has_clash)
        return memcmp(a->clash, b->clash, sizeof a->clash) == 0;
    return strcmp(a->err.message, b->err.message) == 0;
}

/* A fault is the graph's own if it is the same at the same place for unlike extents. */
tw_status tw_graph_check(const tw_graph *graph, tw_error *err)
{
    static const int64_t extents[] = {2, 1, 240};
    trial first = try_extent(graph, extents[0]);
    bool shows_extent = false;
    for (size_t i = 1; first.status != TW_OK && first.has_symbols && i < TW_COUNT(extents); i++) {
        trial other = try_extent(graph, extents[i]);
        if (!is_same_fault(&first, &other))
            return TW_OK;
        shows_extent |= strcmp(first.err.message, other.err.message) != 0;
    }
    if (first.status == TW_OK)
        return TW_OK;
    *err = first.err;
    if (shows_extent)
        tw_error_prefix(err, "for any extents (shown with %lld for each symbol)", (long long)extents[0]);
    return first.status;
}
