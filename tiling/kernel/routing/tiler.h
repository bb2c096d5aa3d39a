#ifndef TW_KERNEL_ROUTING_TILER_H
#define TW_KERNEL_ROUTING_TILER_H

#include "tiling/kernel/tiler.h"

extern const tw_tiler tw_routing_tiler;

#endif
