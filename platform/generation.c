/* The limits are those of Autofuse, in CANN's graph-autofusion, under its own names. */
#include "platform/generation.h"

#include <stddef.h>

#include "tiling/core/arithmetic.h"

static const tw_generation v1 = {
    .name = "V1",
    .limits.max_que_num = 4,
    .limits.max_load_num = 4,
    .limits.max_input_nums_after_fuse = 8,
    .limits.concat_max_input_num = 63,
    .limits.max_group_num_per_compile_unit = 5,
    .limits.cache_line_bytes = 512,
    .limits.vector_bytes = 256,
    .limits.need_ffts = true,
    .schedule = &tw_v1_schedule_rules,
    .coefficients = &tw_v1_coefficients,
};

static const tw_generation v2 = {
    .name = "V2",
    .limits.max_que_num = 14,
    .limits.max_load_num = 15,
    .limits.max_input_nums_after_fuse = 14,
    .limits.concat_max_input_num = 512,
    .limits.concat_alg = 1,
    .limits.transpose_mode = 1,
    .limits.max_group_num_per_compile_unit = 10,
    .limits.set_local_memory_size = (248 - 8 - 32) * 1024,
    .limits.cache_line_bytes = 128,
    .limits.vector_bytes = 256,
    .limits.is_support_compat_mode = true,
    .limits.enable_non_tail_gather = true,
    .limits.enable_reduce_gather_fusion = true,
    .limits.enable_gather_concat_fusion = true,
    .limits.enable_gather_broadcast_fusion = true,
    .limits.enable_gather_elementwise_forward_fusion = true,
    .limits.split_lowered_to_split = true,
    .limits.slice_fuse_with_end_dim_1 = true,
    .limits.enable_split_flatten = true,
    .limits.enable_matmul_lowering_to_matmul = true,
    .limits.nddma_broadcasts = true,
    .schedule = &tw_v2_schedule_rules,
    .coefficients = &tw_v2_coefficients,
};

static const tw_architecture architectures[] = {
    {2201, &v1, false},
    {3510, &v2, true},
    {5102, &v2, false},
};

const tw_architecture *tw_architecture_find(int64_t arch)
{
    for (size_t i = 0; i < TW_COUNT(architectures); i++) {
        if (architectures[i].arch == arch)
            return &architectures[i];
    }
    return NULL;
}

const tw_generation *tw_generation_of_arch(int64_t arch)
{
    const tw_architecture *architecture = tw_architecture_find(arch);
    return architecture ? architecture->generation : NULL;
}
