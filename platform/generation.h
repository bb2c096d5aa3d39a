/* The chip generations that we can schedule. */
#ifndef TW_PLATFORM_GENERATION_H
#define TW_PLATFORM_GENERATION_H

#include "tiling/core/target.h"
#include "tiling/cost/coefficients.h"
#include "tiling/kernel/vector/schedule_rules.h"

extern const tw_coefficients tw_v1_coefficients, tw_v2_coefficients;
extern const tw_schedule_rules tw_v1_schedule_rules, tw_v2_schedule_rules;

typedef struct {
    int64_t arch; /* CANN's NpuArch. */
    const tw_generation *generation;
    bool is_default_enabled; /* The flag that Autofuse exports to the graph engine. Reported only. */
} tw_architecture;

/* NULL for one that we cannot schedule. */
const tw_architecture *tw_architecture_find(int64_t arch);
/* By CANN's NpuArch; NULL if it belongs to neither. */
const tw_generation *tw_generation_of_arch(int64_t arch);

#endif
