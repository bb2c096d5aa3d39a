/*
 * The nodes of a graph, other than views, divided into clusters that can run one after another.
 *
 * Invariant: if a cluster reads from another, its position is the greater. No call takes time in proportion to the
 * graph, which is what keeps fusion linear.
 */
#ifndef TW_PLAN_PARTITION_H
#define TW_PLAN_PARTITION_H

#include "tiling/graph/workload.h"
#include "tiling/plan/dataflow.h"

/* A cluster goes by the index of its first member. */
typedef struct {
    size_t cluster;     /* Of this node. */
    size_t next_member; /* Or TW_NONE. */
    size_t last_member; /* Here and below, for the cluster that goes by this index. */
    size_t position;    /* Unique, and less than the graph's node count. */
    size_t width;       /* Operands and results of all members: the work of walking it. */
} tw_membership;

typedef struct {
    const tw_dataflow *flow;
    tw_membership *nodes;
    size_t stamp; /* A mark that equals it was made in the current walk. */
    size_t *node_marks, *value_marks;
    size_t *part_nodes, *part_outputs;
} tw_partition;

/* Some clusters seen as one kernel. */
typedef struct {
    tw_subgraph subgraph; /* With the views between members. Good until the next call on the partition. */
    size_t input_count;
    int64_t output_bytes;
} tw_joined;

typedef enum {
    TW_ORDER_ADJACENT, /* The two can now merge. */
    TW_ORDER_CYCLE,    /* A third cluster must run between them. */
    TW_ORDER_TOO_FAR,  /* Too much lies between them to tell cheaply. */
} tw_order_result;

/* Starts with one cluster a node. */
tw_status tw_partition_init(tw_partition *partition, tw_arena *arena, const tw_dataflow *flow, tw_error *err);
void tw_partition_part(tw_partition *partition, const size_t *clusters, size_t count, tw_joined *out_part);
/* The first position that comes after every other cluster that this one reads from. */
size_t tw_partition_ready_position(const tw_partition *partition, size_t cluster);
/* Reorders clusters, keeping the invariant, so that `a` and `b` can merge at the position that it gives. */
tw_order_result tw_partition_bring_together(tw_partition *partition, size_t a, size_t b, size_t *out_position);
/* Gives the merged cluster, which is one of `clusters`. The caller vouches that `position` keeps the invariant. */
size_t tw_partition_merge(tw_partition *partition, const size_t *clusters, size_t count, size_t position);

static inline size_t tw_partition_cluster(const tw_partition *partition, size_t node)
{
    return partition->nodes[node].cluster;
}

#endif
