/* The block of arguments that CANN's runtime hands to a kernel. */
#ifndef TW_KERNEL_LAUNCH_H
#define TW_KERNEL_LAUNCH_H

#include "tiling/kernel/tiler.h"

typedef struct {
    const char
        *kind;    /* "input", "input_list", "output", "workspace", "tiling_address", "tiling_data", "list_descriptor" */
    size_t index; /* Among those of its kind. */
    size_t offset, size;
} tw_launch_argument;

/* Calls `visit` for each part of the block, in order. Gives the block's size. */
size_t tw_launch_arguments(const tw_workload *workload, const tw_tiler *tiler, const tw_tiling *tiling,
                           void (*visit)(void *context, const tw_launch_argument *argument), void *context);

#endif
