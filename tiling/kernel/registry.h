/*
 * Which tilers there are. A registry is a layer over a base, and NULL is the built-in tilers. It is plain data that
 * the caller owns and nothing changes, so an overlay never affects its base, and any thread may use either.
 *
 *     const tw_tiler *const mine[] = {&my_tiler};
 *     tw_registry overlay = {.tilers = mine, .tiler_count = 1};
 */
#ifndef TW_KERNEL_REGISTRY_H
#define TW_KERNEL_REGISTRY_H

#include "tiling/kernel/tiler.h"

#define TW_MAX_TILERS 64

struct tw_registry {
    const tw_registry *base;
    const tw_tiler *const *tilers; /* Each replaces the base's tiler of the same name and backend, if there is one. */
    size_t tiler_count;
    const char *only; /* NULL, or the name of the one tiler that this layer lets through. */
};

typedef struct {
    const tw_tiler *items[TW_MAX_TILERS];
    size_t count;
} tw_tiler_list;

/*
 * The tilers in the order of trial: those that name their operators before last resorts, then by priority, then the
 * upper layer's first. TW_INVALID if there are too many, or if an `only` names none.
 */
tw_status tw_registry_list(const tw_registry *registry, tw_tiler_list *out_tilers, tw_error *err);

#endif
