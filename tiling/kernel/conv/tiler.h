/* What the tilers of Conv share, whatever their backend. */
#ifndef TW_KERNEL_CONV_TILER_H
#define TW_KERNEL_CONV_TILER_H

#include "tiling/kernel/conv/rules.h"
#include "tiling/kernel/tiler.h"

/* Of a workload that is one convolution. */
tw_conv tw_conv_of(const tw_workload *workload);

extern const tw_tiling_layout tw_conv_layout;
tw_status tw_conv_emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option,
                       tw_tiling *out_tiling, tw_error *err);

#endif
