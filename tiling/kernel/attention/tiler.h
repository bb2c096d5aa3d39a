#ifndef TW_KERNEL_ATTENTION_TILER_H
#define TW_KERNEL_ATTENTION_TILER_H

#include "tiling/kernel/tiler.h"

extern const tw_tiler tw_attention_tiler, tw_pypto_attention_tiler;

#endif
