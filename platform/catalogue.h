/* The built-in platforms. */
#ifndef TW_PLATFORM_CATALOGUE_H
#define TW_PLATFORM_CATALOGUE_H

#include "platform/platform.h"

size_t tw_catalogue_count(void);
void tw_catalogue_at(size_t index, tw_platform *out_platform);
/* Ignores letter case. An unknown name is TW_NOT_FOUND, with the nearest one suggested. */
tw_status tw_catalogue_find(const char *name, tw_platform *out_platform, tw_error *err);

#endif
