#include "tiling/graph/links.h"

#include <string.h>

#include "tiling/core/suggest.h"

typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    tw_links *links;
    TW_LIST(size_t) producers; /* By tensor. */
    tw_map node_names;
} linker;

const char *tw_graph_node_name(tw_arena *arena, const tw_graph *graph, size_t node)
{
    const tw_graph_node *source = &graph->nodes.items[node];
    return source->name ? source->name : tw_arena_printf(arena, "%s_%zu", source->op, node);
}

tw_status tw_at_node(tw_status status, const tw_graph *graph, size_t node, tw_error *err)
{
    if (status == TW_OK)
        return TW_OK;
    const tw_graph_node *source = &graph->nodes.items[node];
    if (!source->name)
        tw_error_prefix(err, "node %zu (%.64s)", node, source->op);
    else if (strcmp(source->name, source->op) == 0)
        tw_error_prefix(err, "%.64s", source->op);
    else
        tw_error_prefix(err, "node \"%.200s\" (%.64s)", source->name, source->op);
    return tw_at_key(tw_at_index(status, node, err), "nodes", err);
}

static tw_status define(linker *l, const char *name, size_t producer, tw_error *err)
{
    size_t *item = TW_PUSH(l->arena, &l->producers), unnamed = TW_NONE;
    size_t *slot = *name ? tw_map_slot(&l->links->by_name, l->arena, name, strlen(name)) : &unnamed;
    if (!item || !slot)
        return tw_fail_memory(err);
    if (*slot != TW_NONE)
        return tw_fail(err, TW_INVALID, "duplicate name: the tensor \"%.200s\" is defined twice", name);
    *item = producer;
    *slot = l->links->tensor_count++;
    return TW_OK;
}

static tw_status define_all(linker *l, const tw_declared *tensors, size_t count, size_t producer, const char *key,
                            tw_error *err)
{
    for (size_t i = 0; i < count; i++)
        TW_TRY(tw_at_key(tw_at_index(define(l, tensors[i].name, producer, err), i, err), key, err));
    return TW_OK;
}

static tw_status define_node(linker *l, size_t index, tw_error *err)
{
    const tw_graph_node *node = &l->graph->nodes.items[index];
    /* ONNX lets nodes share a name. */
    if (node->name && !l->graph->opset) {
        size_t *slot = tw_map_slot(&l->node_names, l->arena, node->name, strlen(node->name));
        if (!slot)
            return tw_fail_memory(err);
        if (*slot != TW_NONE)
            return tw_at_key(tw_fail(err, TW_INVALID, "duplicate name: node %zu has it too", *slot), "name", err);
        *slot = index;
    }
    l->links->first_output[index] = l->links->tensor_count;
    return define_all(l, node->outputs, node->output_count, index, "outputs", err);
}

static tw_status refuse_name(const tw_graph *graph, const char *name, tw_error *err)
{
    /* Comparing with every name of a huge graph would make a refusal slow. */
    enum { MAX_OFFERS = 2000 };
    tw_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < MAX_OFFERS; i++) {
        if (i < graph->inputs.count)
            tw_suggestion_offer(&suggestion, graph->inputs.items[i].name);
        if (i < graph->nodes.count && graph->nodes.items[i].output_count > 0)
            tw_suggestion_offer(&suggestion, graph->nodes.items[i].outputs[0].name);
    }
    if (strlen(name) > 3 && tw_suggestion_is_close(&suggestion))
        return tw_fail(err, TW_INVALID, "unknown tensor \"%.200s\"; did you mean \"%.200s\"?", name,
                       suggestion.nearest);
    return tw_fail(err, TW_INVALID, "unknown tensor \"%.200s\": no input, constant or node defines it", name);
}

static tw_status resolve(linker *l, const char *const *names, size_t count, bool may_omit, size_t **out_tensors,
                         tw_error *err)
{
    size_t *tensors = *out_tensors = TW_NEW(l->arena, size_t, count);
    if (!tensors)
        return tw_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        tensors[i] = tw_map_get(&l->links->by_name, names[i], strlen(names[i]));
        if (tensors[i] == TW_NONE && (*names[i] || !may_omit))
            return tw_at_index(refuse_name(l->graph, names[i], err), i, err);
    }
    return TW_OK;
}

/* Depth first, on a stack of our own: a chain may be as long as the graph. */
static tw_status sort_nodes(linker *l, tw_error *err)
{
    enum { UNSEEN, OPEN, PLACED };
    size_t count = l->graph->nodes.count, placed = 0;
    size_t *stack = TW_NEW(l->arena, size_t, count), *next_input = TW_NEW(l->arena, size_t, count);
    char *state = TW_NEW(l->arena, char, count);
    if (!stack || !next_input || !state)
        return tw_fail_memory(err);
    for (size_t root = 0; root < count; root++) {
        size_t depth = state[root] == UNSEEN;
        for (stack[0] = root; depth > 0;) {
            size_t index = stack[depth - 1];
            const tw_graph_node *node = &l->graph->nodes.items[index];
            state[index] = OPEN;
            if (next_input[index] == node->input_count) {
                state[index] = PLACED;
                l->links->order[placed++] = index;
                depth--;
                continue;
            }
            size_t input = next_input[index]++, tensor = l->links->inputs[index][input];
            size_t producer = tensor == TW_NONE ? TW_NONE : l->producers.items[tensor];
            if (producer == TW_NONE || state[producer] == PLACED)
                continue;
            if (state[producer] == OPEN) {
                tw_error_set(err, TW_INVALID, "it is on a cycle: its input \"%.200s\" depends on its own output",
                             node->inputs[input]);
                return tw_at_node(tw_at_key(tw_at_index(TW_INVALID, input, err), "inputs", err), l->graph, index, err);
            }
            stack[depth++] = producer;
        }
    }
    return TW_OK;
}

tw_status tw_graph_link(tw_arena *arena, const tw_graph *graph, tw_links *out_links, tw_error *err)
{
    size_t count = graph->nodes.count;
    *out_links = (tw_links){.first_output = TW_NEW(arena, size_t, count),
                            .inputs = TW_NEW(arena, size_t *, count),
                            .order = TW_NEW(arena, size_t, count)};
    if (!out_links->first_output || !out_links->inputs || !out_links->order)
        return tw_fail_memory(err);
    linker l = {arena, graph, out_links};
    TW_TRY(define_all(&l, graph->inputs.items, graph->inputs.count, TW_NONE, "inputs", err));
    TW_TRY(define_all(&l, graph->constants.items, graph->constants.count, TW_NONE, "constants", err));
    for (size_t i = 0; i < count; i++)
        TW_TRY(tw_at_node(define_node(&l, i, err), graph, i, err));
    for (size_t i = 0; i < count; i++) {
        const tw_graph_node *node = &graph->nodes.items[i];
        tw_status status = resolve(&l, node->inputs, node->input_count, true, &out_links->inputs[i], err);
        TW_TRY(tw_at_node(tw_at_key(status, "inputs", err), graph, i, err));
    }
    TW_TRY(tw_at_key(resolve(&l, graph->outputs.items, graph->outputs.count, false, &out_links->outputs, err),
                     "outputs", err));
    return sort_nodes(&l, err);
}
