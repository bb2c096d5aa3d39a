/*
 * Decides which nodes share a kernel. A merge must keep the generation's rules and lower the predicted time.
 *
 * Only the graph and the chip's figures bear on it, never calibration or results: so a model's workloads, and the
 * measurements filed under them, stay the same as evidence arrives.
 */
#ifndef TW_PLAN_FUSION_H
#define TW_PLAN_FUSION_H

#include "tiling/plan/costing.h"
#include "tiling/plan/fusion_rules.h"
#include "tiling/plan/partition.h"
#include "tiling/plan/pins.h"

typedef struct {
    const tw_part_cost *cost; /* NULL if it makes no kernel: a view, an unplanned node, or one with nothing to write. */
    tw_pin pin;
    /* A pin is judged on the finished kernel: a reduction's case is no use to the Add before it until they merge.
     * While this is set, `cost` is that without the pin. */
    bool breaks_pin;
    tw_kernel_traits traits;
    unsigned wide_tries;
} tw_cluster;

/* A producer and a consumer, and what came of the last try to merge their clusters. */
typedef struct {
    tw_edge link;
    int priority;
    int64_t shared_bytes;
    size_t tried_at_size; /* Nodes in the two clusters, which only ever grow. */
    tw_fusion_rule refusal;
} tw_neighbours;

/* The caller fills in the first four, with one cluster a node. */
typedef struct {
    tw_arena *arena;
    tw_partition *partition;
    tw_costing *costing;
    tw_cluster *clusters; /* By the partition's index. */
    TW_LIST(tw_neighbours) neighbours;
} tw_fusion;

tw_status tw_fusion_run(tw_fusion *fusion, tw_error *err);

#endif
