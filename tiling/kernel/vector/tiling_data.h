/* The tiling data of a vector kernel, which is the same under both backends. */
#ifndef TW_KERNEL_VECTOR_TILING_DATA_H
#define TW_KERNEL_VECTOR_TILING_DATA_H

#include "tiling/kernel/tiler.h"
#include "tiling/kernel/vector/group.h"

extern const tw_tiling_layout tw_vector_layout;

/* Sets the tiling's data from the first of `group_count` loop nests. */
tw_status tw_vector_pack(tw_arena *arena, const tw_group *first, size_t group_count, tw_tiling *tiling, tw_error *err);

#endif
