/* The extents that symbolic dimensions are bound to. Private to this folder. */
#ifndef TW_GRAPH_SYMBOLS_H
#define TW_GRAPH_SYMBOLS_H

#include "tiling/graph/graph.h"

typedef struct {
    const tw_bindings *bindings;
    bool *is_used; /* By binding. */
    tw_map by_name;
} tw_symbols;

/* Refuses a symbol of the graph's inputs that is not bound, and a binding that the graph has no use for. */
tw_status tw_symbols_init(tw_symbols *symbols, tw_arena *arena, const tw_graph *graph, const tw_bindings *bindings,
                          tw_error *err);
/*
 * The shape with numbers for its symbols. Exporters write derived extents as arithmetic, such as "2*batch" or
 * "(seq + 1)//2", and these are worked out. Gives the first symbol that has no value, or NULL.
 */
const char *tw_symbols_apply(const tw_symbols *symbols, const tw_declared *declared, tw_shape *out_shape);

#endif
