#include "tiling/kernel/title.h"

#include "tiling/kernel/family.h"

enum { MAX_NAMED_OPERATORS = 4 };

static void put_operators(tw_bytes *out, const tw_workload *workload)
{
    const tw_bound_graph *graph = &workload->graph;
    size_t count = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        if (graph->nodes[i].op == TW_OP_RESHAPE && i != workload->lead)
            continue;
        /* The lead is always named. */
        if (count < MAX_NAMED_OPERATORS - (i < workload->lead) || i == workload->lead)
            tw_bytes_printf(out, "%s%s", count > 0 ? "+" : "", graph->nodes[i].op_name);
        count++;
    }
    if (count > MAX_NAMED_OPERATORS)
        tw_bytes_printf(out, " (%zu ops)", count);
}

void tw_title_shape(tw_bytes *title, const tw_shape *shape)
{
    for (size_t axis = 0; axis < shape->rank; axis++)
        tw_bytes_printf(title, "%s%lld", axis > 0 ? "×" : " ", (long long)shape->dims[axis]);
}

void tw_title_tensor(tw_bytes *title, const tw_tensor *tensor)
{
    tw_title_shape(title, &tensor->shape);
    tw_bytes_printf(title, " %s", tw_dtype_name(tensor->dtype));
}

const char *tw_workload_title(tw_arena *arena, const tw_workload *workload)
{
    tw_bytes title = {0};
    put_operators(&title, workload);
    tw_family_of(workload)->describe(workload, &title);
    return tw_bytes_finish(&title, arena);
}

const char *tw_workload_kin(tw_arena *arena, const tw_workload *workload)
{
    tw_bytes key = {0};
    tw_bytes_printf(&key, "%s:", tw_family_of(workload)->name);
    put_operators(&key, workload);
    return tw_bytes_finish(&key, arena);
}
