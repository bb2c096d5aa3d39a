/* Which inputs of a concat are assembled in UB together: the grouping rule of CANN's Autofuse. */
#ifndef TW_KERNEL_VECTOR_CONCAT_GROUPS_H
#define TW_KERNEL_VECTOR_CONCAT_GROUPS_H

#include "tiling/kernel/vector/schedule_rules.h"

/* The small-tail kernel takes output rows of up to this many elements. */
#define TW_SMALL_TAIL_ELEMENTS 96
#define TW_CONCAT_GROUP_BYTES 8192

/* Neighbouring inputs. */
typedef struct {
    size_t count;
    int64_t elements; /* Of their rows together. A row is an input's extents from the concat's axis on. */
    unsigned kind;    /* Which kernels can take them; for `tw_concat_group` alone. */
} tw_concat_run;

typedef struct {
    int64_t element_bytes;
    int64_t rows;
    bool is_tail; /* The concat is along the last axis. */
} tw_concat_shape;

/* Merges, in place, runs of one input each into groups, and gives how many there are. */
size_t tw_concat_group(const tw_generation *generation, const tw_concat_shape *shape, tw_concat_run *runs,
                       size_t count);

#endif
