/* The descriptor's calls for a plain `tw_matmul`, for whatever else is one at heart. */
#ifndef TW_KERNEL_MATMUL_FAMILY_H
#define TW_KERNEL_MATMUL_FAMILY_H

#include "tiling/kernel/profile.h"

void tw_matmul_describe(const tw_matmul *matmul, tw_bytes *title);
tw_profile tw_profile_of_matmul(const tw_matmul *matmul, size_t node_count);

#endif
