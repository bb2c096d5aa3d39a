/* What a graph's scopes pin for each node: of all that it inherits, the parts that bear on its kind of kernel. */
#ifndef TW_PLAN_PINS_H
#define TW_PLAN_PINS_H

#include "tiling/graph/node.h"

typedef struct {
    const tw_config *config; /* NULL if nothing is pinned. Equal configs are one pointer. */
    const char *scope;
} tw_pin;

/* One pin a node. */
tw_status tw_pins_resolve(tw_arena *arena, const tw_bound_graph *graph, const tw_pin **out_pins, tw_error *err);

#endif
