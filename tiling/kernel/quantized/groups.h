/* The sizes of a GroupedMatMul's groups: as given, even, or as chance would have them. */
#ifndef TW_KERNEL_QUANTIZED_GROUPS_H
#define TW_KERNEL_QUANTIZED_GROUPS_H

#include "tiling/graph/node.h"
#include "tiling/kernel/matmul/extras.h"

#define TW_MAX_GROUP_SIZES 64

/* Room for sizes that the node does not list. */
typedef struct {
    int64_t rows[TW_MAX_GROUP_SIZES];
    double weights[TW_MAX_GROUP_SIZES];
    int64_t largest; /* That any group can have. */
} tw_group_sizes;

/* The result points into the node and into `out_sizes`. */
tw_row_groups tw_row_groups_of(const tw_node *node, int64_t rows, int64_t groups, tw_group_sizes *out_sizes);

#endif
