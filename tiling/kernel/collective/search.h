/* The search over DistTiles. */
#ifndef TW_KERNEL_COLLECTIVE_SEARCH_H
#define TW_KERNEL_COLLECTIVE_SEARCH_H

#include "tiling/core/arena.h"
#include "tiling/cost/option.h"
#include "tiling/kernel/collective/rules.h"

/* The best tiles that cover the collective with pieces that fit UB: at least one, even where none fits. */
tw_status tw_collective_search(const tw_collective *collective, const tw_target *target, tw_arena *arena, size_t limit,
                               tw_options *out_options, tw_error *err);

#endif
