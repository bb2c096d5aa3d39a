#include "tiling/plan/partition.h"

#include <stdlib.h>

#include "tiling/core/arithmetic.h"
#include "tiling/core/order.h"

/* Edges that one search for a cycle may follow. The real models need under a hundred. */
#define WALK_BUDGET 512

tw_status tw_partition_init(tw_partition *partition, tw_arena *arena, const tw_dataflow *flow, tw_error *err)
{
    const tw_bound_graph *graph = flow->graph;
    *partition = (tw_partition){
        .flow = flow,
        .nodes = TW_NEW(arena, tw_membership, graph->node_count),
        .node_marks = TW_NEW(arena, size_t, graph->node_count),
        .value_marks = TW_NEW(arena, size_t, graph->value_count),
        .part_nodes = TW_NEW(arena, size_t, graph->node_count),
        .part_outputs = TW_NEW(arena, size_t, graph->value_count),
    };
    if (!partition->nodes || !partition->node_marks || !partition->value_marks || !partition->part_nodes ||
        !partition->part_outputs)
        return tw_fail_memory(err);
    for (size_t n = 0; n < graph->node_count; n++) {
        size_t width = graph->nodes[n].input_count + graph->nodes[n].output_count;
        partition->nodes[n] =
            (tw_membership){.cluster = n, .next_member = TW_NONE, .last_member = n, .position = n, .width = width};
    }
    return TW_OK;
}

/* False if it was marked already. */
static bool mark(const tw_partition *partition, size_t *marks, size_t index)
{
    bool is_new = marks[index] != partition->stamp;
    marks[index] = partition->stamp;
    return is_new;
}

static bool is_marked(const tw_partition *partition, size_t node)
{
    return node != TW_NONE && partition->node_marks[node] == partition->stamp;
}

/* Counts an operand that comes from outside the part, and adds the views that lead to one from inside. */
static void add_operand(tw_partition *partition, size_t value, tw_joined *part)
{
    const tw_bound_graph *graph = partition->flow->graph;
    if (!is_marked(partition, tw_dataflow_writer(partition->flow, value))) {
        if (tw_dataflow_is_load(partition->flow, value) && mark(partition, partition->value_marks, value))
            part->input_count++;
        return;
    }
    for (size_t view = graph->values[value].producer; mark(partition, partition->node_marks, view);
         view = graph->values[graph->nodes[view].inputs[0]].producer)
        partition->part_nodes[part->subgraph.node_count++] = view;
}

static bool is_needed_outside(const tw_partition *partition, size_t value)
{
    const tw_value_uses *uses = &partition->flow->values[value];
    for (size_t i = 0; i < uses->reader_count; i++)
        if (!is_marked(partition, uses->readers[i]))
            return true;
    return uses->is_output;
}

void tw_partition_part(tw_partition *partition, const size_t *clusters, size_t count, tw_joined *out_part)
{
    const tw_bound_graph *graph = partition->flow->graph;
    *out_part = (tw_joined){.subgraph = {.nodes = partition->part_nodes, .outputs = partition->part_outputs}};
    tw_subgraph *subgraph = &out_part->subgraph;

    partition->stamp++;
    for (size_t c = 0; c < count; c++) {
        for (size_t n = clusters[c]; n != TW_NONE; n = partition->nodes[n].next_member) {
            mark(partition, partition->node_marks, n);
            partition->part_nodes[subgraph->node_count++] = n;
        }
    }
    for (size_t m = 0, member_count = subgraph->node_count; m < member_count; m++) {
        const tw_node *node = &graph->nodes[partition->part_nodes[m]];
        for (size_t i = 0; i < node->input_count; i++)
            add_operand(partition, node->inputs[i], out_part);
    }
    qsort(partition->part_nodes, subgraph->node_count, sizeof(size_t), tw_compare_indexes);

    for (size_t m = 0; m < subgraph->node_count; m++) {
        const tw_node *node = &graph->nodes[partition->part_nodes[m]];
        for (size_t i = 0; i < node->output_count; i++) {
            if (!is_needed_outside(partition, node->outputs[i]))
                continue;
            partition->part_outputs[subgraph->output_count++] = node->outputs[i];
            out_part->output_bytes =
                tw_saturating_add(out_part->output_bytes, tw_tensor_bytes(tw_node_output(graph, node, i)));
        }
    }
}

size_t tw_partition_ready_position(const tw_partition *partition, size_t cluster)
{
    size_t ready = 0;
    for (size_t n = cluster; n != TW_NONE; n = partition->nodes[n].next_member) {
        const tw_node *node = &partition->flow->graph->nodes[n];
        for (size_t i = 0; i < node->input_count; i++) {
            size_t writer = tw_dataflow_writer(partition->flow, node->inputs[i]);
            size_t source = writer == TW_NONE ? cluster : partition->nodes[writer].cluster;
            if (source != cluster && partition->nodes[source].position >= ready)
                ready = partition->nodes[source].position + 1;
        }
    }
    return ready;
}

typedef struct {
    size_t position; /* First, so that `tw_compare_indexes` sorts by it. */
    size_t cluster;
} placed_cluster;

/* A search from one cluster towards another, over the clusters whose positions lie between theirs. */
typedef struct {
    size_t from, goal;
    bool is_forward;
    size_t steps;
    tw_order_result result;
    placed_cluster found[WALK_BUDGET];
    size_t found_count;
} walk;

/* Follows an edge from cluster `at` to `node`. False ends the walk. */
static bool step(tw_partition *partition, walk *search, size_t at, size_t node)
{
    if (++search->steps > WALK_BUDGET) {
        search->result = TW_ORDER_TOO_FAR;
        return false;
    }
    if (node == TW_NONE)
        return true;
    size_t cluster = partition->nodes[node].cluster;
    if (cluster == search->goal && at != search->from) {
        search->result = TW_ORDER_CYCLE;
        return false;
    }
    size_t position = partition->nodes[cluster].position, end = partition->nodes[search->goal].position;
    if ((search->is_forward ? position < end : position > end) && mark(partition, partition->node_marks, cluster))
        search->found[search->found_count++] = (placed_cluster){position, cluster};
    return true;
}

static bool step_to_readers(tw_partition *partition, walk *search, size_t at, const tw_node *node)
{
    for (size_t i = 0; i < node->output_count; i++) {
        const tw_value_uses *uses = &partition->flow->values[node->outputs[i]];
        for (size_t r = 0; r < uses->reader_count; r++)
            if (!step(partition, search, at, uses->readers[r]))
                return false;
    }
    return true;
}

static bool step_to_writers(tw_partition *partition, walk *search, size_t at, const tw_node *node)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (!step(partition, search, at, tw_dataflow_writer(partition->flow, node->inputs[i])))
            return false;
    return true;
}

static void run_walk(tw_partition *partition, walk *search, size_t from, size_t goal)
{
    search->from = from;
    search->goal = goal;
    search->is_forward = partition->nodes[from].position < partition->nodes[goal].position;
    search->steps = search->found_count = 0;
    search->result = TW_ORDER_ADJACENT;
    partition->stamp++;
    mark(partition, partition->node_marks, from);
    for (size_t visited = 0; visited <= search->found_count; visited++) {
        size_t at = visited ? search->found[visited - 1].cluster : from;
        for (size_t n = at; n != TW_NONE; n = partition->nodes[n].next_member) {
            const tw_node *node = &partition->flow->graph->nodes[n];
            if (!(search->is_forward ? step_to_readers : step_to_writers)(partition, search, at, node))
                return;
        }
    }
}

/*
 * Deals out the positions of the clusters involved afresh: what the later one needs, the two themselves, then what
 * needs the earlier one (Pearce and Kelly, "A dynamic topological sort algorithm for directed acyclic graphs").
 */
static size_t reorder(tw_partition *partition, walk *forward, walk *backward)
{
    placed_cluster order[2 * WALK_BUDGET + 2];
    size_t positions[TW_COUNT(order)];
    size_t count = 0;
    qsort(backward->found, backward->found_count, sizeof *order, tw_compare_indexes);
    qsort(forward->found, forward->found_count, sizeof *order, tw_compare_indexes);
    for (size_t i = 0; i < backward->found_count; i++)
        order[count++] = backward->found[i];
    order[count++] = (placed_cluster){partition->nodes[forward->from].position, forward->from};
    order[count++] = (placed_cluster){partition->nodes[forward->goal].position, forward->goal};
    for (size_t i = 0; i < forward->found_count; i++)
        order[count++] = forward->found[i];

    for (size_t i = 0; i < count; i++)
        positions[i] = order[i].position;
    qsort(positions, count, sizeof *positions, tw_compare_indexes);
    for (size_t i = 0; i < count; i++)
        partition->nodes[order[i].cluster].position = positions[i];
    return positions[backward->found_count];
}

tw_order_result tw_partition_bring_together(tw_partition *partition, size_t a, size_t b, size_t *out_position)
{
    bool in_order = partition->nodes[a].position < partition->nodes[b].position;
    size_t early = in_order ? a : b, late = in_order ? b : a;
    walk forward, backward;

    run_walk(partition, &forward, early, late);
    *out_position = partition->nodes[late].position;
    if (forward.result == TW_ORDER_CYCLE || (forward.result == TW_ORDER_ADJACENT && forward.found_count == 0))
        return forward.result;

    run_walk(partition, &backward, late, early);
    *out_position = partition->nodes[early].position;
    if (backward.result != TW_ORDER_ADJACENT || backward.found_count == 0)
        return backward.result;

    if (forward.result == TW_ORDER_ADJACENT)
        *out_position = reorder(partition, &forward, &backward);
    return forward.result;
}

size_t tw_partition_merge(tw_partition *partition, const size_t *clusters, size_t count, size_t position)
{
    tw_membership *nodes = partition->nodes;
    size_t widest = clusters[0];
    for (size_t c = 1; c < count; c++)
        if (nodes[clusters[c]].width > nodes[widest].width)
            widest = clusters[c];

    for (size_t c = 0; c < count; c++) {
        size_t other = clusters[c];
        if (other == widest)
            continue;
        for (size_t n = other; n != TW_NONE; n = nodes[n].next_member)
            nodes[n].cluster = widest;
        nodes[nodes[widest].last_member].next_member = other;
        nodes[widest].last_member = nodes[other].last_member;
        nodes[widest].width += nodes[other].width;
    }
    nodes[widest].position = position;
    return widest;
}
