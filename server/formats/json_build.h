/* cJSON trees made in an arena, for values that come from something other than JSON text. */
#ifndef TW_FORMATS_JSON_BUILD_H
#define TW_FORMATS_JSON_BUILD_H

#include <cjson/cJSON.h>

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

#define TW_JSON_NULL (&(const cJSON){.type = cJSON_NULL})
#define TW_JSON_BOOL(value) (&(const cJSON){.type = (value) ? cJSON_True : cJSON_False})
#define TW_JSON_NUMBER(value) (&(const cJSON){.type = cJSON_Number, .valuedouble = (value)})
/* No value at all for NULL. */
#define TW_JSON_STRING(text) ((text) ? &(const cJSON){.type = cJSON_String, .valuestring = (char *)(text)} : NULL)

/* Adds a member that borrows `key` and what `value` points at. Adds nothing if `value` is NULL. */
tw_status tw_json_add(tw_arena *arena, cJSON *object, const char *key, const cJSON *value, tw_error *err);
/* A tree that borrows nothing. NULL when memory runs out. */
cJSON *tw_json_copy(tw_arena *arena, const cJSON *json);

#endif
