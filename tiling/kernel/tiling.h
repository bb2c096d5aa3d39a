/*
 * The way in to the tilers. Each call picks the first capable one in the context's registry, asks it, and applies
 * the calibration. The calls mean what the `tw_tiler` members of the same names mean. If no tiler is capable, or the
 * target has no generation, they fail with TW_UNSUPPORTED and the reason.
 */
#ifndef TW_KERNEL_TILING_H
#define TW_KERNEL_TILING_H

#include "tiling/kernel/tiler.h"

tw_status tw_tiling_select(const tw_tiling_context *context, const tw_tiler **out_tiler, tw_error *err);
tw_status tw_tiling_search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                           tw_error *err);
tw_status tw_tiling_survey(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                           tw_error *err);
tw_status tw_tiling_evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                             tw_option *out_option, tw_verdict *verdict, tw_error *err);
/* What a check says of a config that a search gave, since a search reports no warnings. */
void tw_tiling_warnings(const tw_tiling_context *context, const tw_config *config, tw_verdict *verdict);
/* TW_UNSUPPORTED if the tiler has none. */
tw_status tw_tiling_baseline(const tw_tiling_context *context, tw_arena *arena, tw_option *out_option, tw_error *err);
bool tw_tiling_nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                       tw_config *out_config);
tw_status tw_tiling_emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option,
                         tw_tiling *out_tiling, tw_error *err);

#endif
