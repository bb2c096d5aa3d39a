/* The built-in platforms. */
#ifndef TW_PLATFORM_CATALOGUE_H
#define TW_PLATFORM_CATALOGUE_H

#include "platform/platform.h"
#include "tiling/core/suggest.h"

size_t tw_catalogue_count(void);
void tw_catalogue_at(size_t index, tw_platform *out_platform);
/* Ignores letter case. An unknown name is TW_NOT_FOUND, with the nearest one suggested. */
tw_status tw_catalogue_find(const char *name, tw_platform *out_platform, tw_error *err);
/* The same, answering only yes or no. */
bool tw_catalogue_get(const char *name, tw_platform *out_platform);
/* Fails as `tw_catalogue_find` does, suggesting a built-in name or one already offered. */
tw_status tw_catalogue_unknown(tw_suggestion *suggestion, tw_error *err);
/* The NpuArch of a family of chips, such as "Ascend910B", as CANN's Short_SoC_version spells it; 0 if it is unknown. */
int64_t tw_catalogue_family_arch(const char *family_name);
/* The published HBM bandwidth of the chip of that name, if `ddr_rate` is still the one that CANN gives it; else 0. */
double tw_catalogue_published_hbm(const char *name, double ddr_rate);

#endif
