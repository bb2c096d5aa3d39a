/* The model's best options under a constraint, for any tiler. */
#ifndef TW_TUNER_WHERE_SEARCH_H
#define TW_TUNER_WHERE_SEARCH_H

#include "tiling/kernel/tiler.h"
#include "tiling/tuner/where.h"

/*
 * Up to `limit` that keep it, fastest first; perhaps none. They are `cut_short` unless the first is also the best
 * without the constraint, since only then is it proven the best with it. Fails as `tw_tiling_search` does.
 */
tw_status tw_where_search(tw_where *where, const tw_tiling_context *context, tw_arena *arena, size_t limit,
                          tw_options *out_options, tw_error *err);

#endif
