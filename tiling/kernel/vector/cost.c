#include "tiling/kernel/vector/cost.h"

tw_timed_stage tw_vector_stage(const tw_target *target, const tw_vector_group *group)
{
    const tw_coefficients *all = tw_coefficients_of(target);
    tw_timed_stage stage = {
        .unit = TW_UNIT_VECTOR,
        .steps = group->buffer_depth > 1 ? group->core_tiles : 1,
    };

    for (size_t i = 0; i < group->copy_count; i++) {
        const tw_copy *copy = &group->copies[i];
        tw_pipe pipe = copy->is_store ? TW_PIPE_MTE3 : TW_PIPE_MTE2;
        stage.pipe_cycles[pipe] += group->core_tiles * tw_copy_cycles(target, TW_UNIT_VECTOR, copy);
    }
    stage.pipe_cycles[TW_PIPE_VECTOR] = group->core_tiles * group->vector_cycles / all->vector_efficiency;
    stage.pipe_cycles[TW_PIPE_SCALAR] = group->core_tiles * all->tile_cycles;
    return stage;
}

static bool needs_setup(const tw_bound_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        tw_op_class op_class = tw_op_class_of(graph->nodes[i].op);
        if (op_class == TW_CLASS_REDUCE || op_class == TW_CLASS_NORMALIZE || op_class == TW_CLASS_TRANSPOSE)
            return true;
    }
    return false;
}

void tw_vector_add_setup(const tw_target *target, const tw_bound_graph *graph, tw_prediction *prediction)
{
    tw_prediction_delay(prediction, needs_setup(graph) ? tw_coefficients_of(target)->setup_us : 0);
}
