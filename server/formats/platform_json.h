/* Platforms as JSON. */
#ifndef TW_FORMATS_PLATFORM_JSON_H
#define TW_FORMATS_PLATFORM_JSON_H

#include "platform/platform.h"
#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "server/formats/user_file.h"

/* Writes its fields into the open object. */
void tw_put_platform_fields(tw_bytes *out, const tw_platform *platform);
/* Changes the figures that `json` names, in the form that `tw_put_platform_fields` gives them. */
tw_status tw_overrides_read(const cJSON *json, tw_target *target, tw_error *err);

#define TW_MAX_PLATFORM_BYTES (1 << 20)

/* An .ini file or a definition in JSON. */
extern const tw_file_wanted tw_platform_file;

#endif
