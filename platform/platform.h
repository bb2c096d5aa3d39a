/* A platform: a chip by name, or an external one that is only a name. Plain data, free to copy. */
#ifndef TW_PLATFORM_PLATFORM_H
#define TW_PLATFORM_PLATFORM_H

#include "tiling/core/error.h"
#include "tiling/core/target.h"

#define TW_MAX_PLATFORM_NAME 63

typedef struct {
    char name[TW_MAX_PLATFORM_NAME + 1];
    bool is_external; /* It holds results and has no figures. */
    bool is_assumed;  /* No public file describes it. */
    tw_target target;
} tw_platform;

/* TW_UNSUPPORTED, with the reason, unless kernels can be planned for it. */
tw_status tw_platform_check_plannable(const tw_platform *platform, tw_error *err);

#endif
