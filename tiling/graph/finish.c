/* From a binder's nodes to a bound graph. */
#include "tiling/graph/in_place.h"
#include "tiling/graph/inference.h"

tw_status tw_binder_name_nodes(tw_binder *binder, size_t first_node, const char *name, const char *scope)
{
    for (size_t i = first_node; binder->status == TW_OK && i < binder->nodes.count; i++) {
        tw_node *node = &binder->nodes.items[i];
        bool is_last = i + 1 == binder->nodes.count;
        node->scope = scope ? scope : "";
        node->name =
            is_last || !name ? name : tw_arena_printf(binder->arena, "%s/%s_%zu", name, node->op_name, i - first_node);
        if (!node->name)
            binder->status = tw_fail_memory(binder->err);
        else if (node->output_count > 0 && !*binder->values.items[node->outputs[0]].name)
            binder->values.items[node->outputs[0]].name = node->name;
    }
    return binder->status;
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

static tw_status prune(tw_binder *binder, tw_arena *scratch, const size_t *outputs, size_t output_count,
                       tw_bound_graph *out_bound)
{
    tw_error *err = binder->err;
    size_t value_count = 0, node_count = 0;
    bool *is_needed = TW_NEW(scratch, bool, binder->values.count),
         *is_kept = TW_NEW(scratch, bool, binder->nodes.count);
    size_t *new_index = TW_NEW(scratch, size_t, binder->values.count);
    if (!is_needed || !is_kept || !new_index)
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
                                  output_count};
    if (!out_bound->outputs)
        return tw_fail_memory(err);
    return tw_settle_in_place(binder->arena, scratch, out_bound, binder->nodes.items, err);
}

tw_status tw_binder_finish(tw_binder *binder, const size_t *outputs, size_t output_count, tw_bound_graph *out_bound)
{
    TW_TRY(binder->status);
    tw_arena scratch = {0};
    tw_status status = prune(binder, &scratch, outputs, output_count, out_bound);
    tw_arena_deinit(&scratch);
    out_bound->scopes = binder->scopes->list.count > 0 ? binder->scopes : NULL;
    return status;
}
