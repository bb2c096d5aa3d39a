#include "tiling/cost/vector.h"

#include <math.h>

tw_stage tw_vector_stage(const tw_target *target, const tw_vector_group *group)
{
    const tw_coefficients *all = tw_coefficients_of(target);
    tw_stage stage = {
        .unit = TW_UNIT_VECTOR,
        .steps = group->buffer_depth > 1 ? group->core_tiles : 1,
        .traffic = {.read_bytes = group->read_bytes, .written_bytes = group->written_bytes},
    };

    for (size_t i = 0; i < group->copy_count; i++) {
        const tw_copy *copy = &group->copies[i];
        tw_pipe pipe = copy->is_store ? TW_PIPE_MTE3 : TW_PIPE_MTE2;
        stage.pipe_cycles[pipe] += group->core_tiles * tw_copy_cycles(target, TW_UNIT_VECTOR, copy);
        stage.traffic.moved_bytes += group->total_tiles * copy->count * copy->bytes;
    }
    stage.pipe_cycles[TW_PIPE_VECTOR] = group->core_tiles * group->vector_cycles / all->vector_efficiency;
    stage.pipe_cycles[TW_PIPE_SCALAR] = group->core_tiles * (all->tile_cycles + group->scalar_cycles);

    double repeated = stage.traffic.moved_bytes - group->read_bytes - group->written_bytes;
    if (repeated > 0)
        stage.traffic.missed_bytes = repeated * tw_memory_miss_share(target, group->reuse_bytes);
    return stage;
}

double tw_vector_floor_us(const tw_target *target, const tw_vector_group *group, int64_t cores,
                          double least_vector_cycles, double least_tiles)
{
    const tw_coefficients *all = tw_coefficients_of(target);
    const tw_unit_coefficients *core = &all->units[TW_UNIT_VECTOR];
    double share = 1 / (double)cores;
    tw_stage stage = {
        .unit = TW_UNIT_VECTOR,
        .pipe_cycles[TW_PIPE_MTE2] = share * group->read_bytes / core->load_bytes_per_cycle,
        .pipe_cycles[TW_PIPE_MTE3] = share * group->written_bytes / core->store_bytes_per_cycle,
        .pipe_cycles[TW_PIPE_VECTOR] = share * least_vector_cycles / all->vector_efficiency,
        .pipe_cycles[TW_PIPE_SCALAR] = share * least_tiles * all->tile_cycles,
        .steps = INFINITY,
        .traffic = {.read_bytes = group->read_bytes, .written_bytes = group->written_bytes},
    };
    return tw_stage_us(target, &stage);
}
