/* Sorting rows, and sending them to experts and back. Each such kernel cuts one tensor by a VecTile. */
#ifndef TW_KERNEL_ROUTING_COST_H
#define TW_KERNEL_ROUTING_COST_H

#include "tiling/cost/prediction.h"
#include "tiling/graph/workload.h"
#include "tiling/kernel/vector/rules.h"

typedef struct {
    const tw_bound_graph *graph;
    const tw_node *node;
    const tw_target *target;
    tw_vec_problem problem; /* A sort's input; the output of the others. */
    size_t axis;            /* That rows run along. */
    int64_t rows, length;
    int64_t kept; /* Entries that a sort gives of each row; else the experts that a token chooses. */
} tw_routing;

tw_routing tw_routing_of(const tw_workload *workload, const tw_target *target);

/* How a valid tile cuts the tensor. */
typedef struct {
    int64_t rows, length; /* Of one tile. */
    int64_t row_tiles, pieces;
} tw_routing_cut;

tw_routing_cut tw_routing_cut_of(const tw_routing *routing, const tw_vec_tile *tile);
/* Of two tiles that cut each axis into as many pieces and are aligned alike, the smaller is never slower. */
tw_prediction tw_routing_predict(const tw_routing *routing, const tw_vec_tile *tile);

#endif
