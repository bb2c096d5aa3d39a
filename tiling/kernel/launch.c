#include "tiling/kernel/launch.h"

#include "tiling/core/arithmetic.h"

enum { WORD = 8 };

typedef struct {
    void (*visit)(void *context, const tw_launch_argument *argument);
    void *context;
    size_t size;
} block;

static void add(block *arguments, const char *kind, size_t index, size_t size)
{
    size_t offset = (size_t)tw_round_up((int64_t)arguments->size, WORD);
    arguments->visit(arguments->context, &(tw_launch_argument){kind, index, offset, size});
    arguments->size = offset + size;
}

static void add_addresses(block *arguments, const char *kind, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add(arguments, kind, i, WORD);
}

static size_t count_loads(const tw_bound_graph *graph)
{
    size_t count = 0;
    for (const tw_value *value = graph->values; value < graph->values + graph->value_count; value++)
        count += tw_value_is_load(value);
    return count;
}

/* The offset of the addresses; each tensor's rank and extents, a scalar as [1]; then each tensor's address. */
static size_t descriptor_size(const tw_workload *workload, size_t first, size_t count)
{
    size_t words = 1;
    for (size_t i = first; i < first + count; i++) {
        size_t rank = tw_node_input(&workload->graph, tw_workload_lead(workload), i)->shape.rank;
        words += 1 + (rank ? rank : 1) + 1;
    }
    return words * WORD;
}

size_t tw_launch_arguments(const tw_workload *workload, const tw_tiler *tiler, const tw_tiling *tiling,
                           void (*visit)(void *context, const tw_launch_argument *argument), void *context)
{
    block arguments = {visit, context, 0};
    if (tiler->input_lists)
        add_addresses(&arguments, "input_list", tiler->input_lists);
    else
        add_addresses(&arguments, "input", count_loads(&workload->graph));
    add_addresses(&arguments, "output", workload->graph.output_count);
    add_addresses(&arguments, "workspace", tiling->workspace_count);
    add_addresses(&arguments, "tiling_address", 1);
    add(&arguments, "tiling_data", 0, tiling->data_size);
    for (size_t list = 0; list < tiler->input_lists; list++) {
        size_t length = tw_workload_lead(workload)->input_count / tiler->input_lists;
        add(&arguments, "list_descriptor", list, descriptor_size(workload, list * length, length));
    }
    return arguments.size;
}
