/* CANN's compile info: JSON that is a tiler's own to read, but for the "hardware_info" that describes a chip. */
#ifndef TW_FORMATS_COMPILE_INFO_H
#define TW_FORMATS_COMPILE_INFO_H

#include "platform/platform.h"
#include "server/formats/json_read.h"

/* Overrides the figures of `platform`, or stands in for it if it is NULL. As in CANN, unknown keys are ignored. */
tw_status tw_compile_info_read(const cJSON *json, const tw_platform *platform, tw_platform *out_platform,
                               tw_error *err);

#endif
