/* Strict reading of JSON. Failures say what was expected, and field readers add their key to the error's path. */
#ifndef TW_FORMATS_JSON_READ_H
#define TW_FORMATS_JSON_READ_H

#include <cjson/cJSON.h>
#include <stdint.h>

#include "tiling/core/arena.h"
#include "tiling/core/error.h"

#define TW_JSON_MAX_DEPTH 64
#define TW_JSON_MAX_VALUES 4000000
/* The largest integer that every JSON reader keeps exactly. */
#define TW_JSON_MAX_INT ((INT64_C(1) << 53) - 1)

typedef enum { TW_OPTIONAL, TW_REQUIRED } tw_presence;

/* A list of keys or words for the functions below. */
#define TW_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/*
 * Parses `size` bytes of UTF-8, which a NUL must follow. The tree lives in `arena`: never call cJSON_Delete on it.
 * Fails with TW_MALFORMED and the line and column, or with TW_TOO_LARGE.
 */
tw_status tw_json_parse(tw_arena *arena, const char *text, size_t size, const cJSON **out_json, tw_error *err);
/* The same, as Python writes it: a bare NaN or Infinity reads as null. */
tw_status tw_json_parse_python(tw_arena *arena, const char *text, size_t size, const cJSON **out_json, tw_error *err);

/* Checks that it is an object whose keys are all in `keys`, none of them twice. */
tw_status tw_json_object(const cJSON *json, const char *const *keys, tw_error *err);
/* Checks that it is an object with keys of the user's choice: at most `max_count`, none of them twice. */
tw_status tw_json_dictionary(tw_arena *arena, const cJSON *json, size_t max_count, size_t *out_count, tw_error *err);
tw_status tw_json_array(const cJSON *json, size_t max_count, size_t *out_count, tw_error *err);
tw_status tw_json_int(const cJSON *json, int64_t min, int64_t max, int64_t *out_value, tw_error *err);
/* Any finite number. */
tw_status tw_json_double(const cJSON *json, double *out_value, tw_error *err);
tw_status tw_json_bool(const cJSON *json, bool *out_value, tw_error *err);
tw_status tw_json_string(const cJSON *json, size_t max_bytes, const char **out_text, tw_error *err);
/*
 * An id or a key, copied into `arena`: a string, or an integer, which stands for its digits. Gives NULL for no `json`
 * and for an empty string, so that a key from an unset shell variable does not make every request a repeat.
 */
tw_status tw_json_label(tw_arena *arena, const cJSON *json, size_t max_bytes, const char **out_text, tw_error *err);
/* One of `words`; gives its index. */
tw_status tw_json_word(const cJSON *json, const char *const *words, int *out_index, tw_error *err);

/* A member, by exact key. NULL if it is absent or null. */
const cJSON *tw_json_get(const cJSON *object, const char *key);

/* A member that is a string; `fallback` if it is anything else. For JSON that needs no checking, such as our own. */
const char *tw_json_text_or(const cJSON *object, const char *key, const char *fallback);
/* A member that is a number; NaN if it is anything else. */
double tw_json_number(const cJSON *object, const char *key);

/* An optional field that is absent or null leaves its output as it was. A required string must not be empty. */
tw_status tw_json_field(const cJSON *object, const char *key, const cJSON **out_json, tw_error *err); /* Required. */
tw_status tw_json_field_int(const cJSON *object, const char *key, tw_presence presence, int64_t min, int64_t max,
                            int64_t *out_value, tw_error *err);
tw_status tw_json_field_double(const cJSON *object, const char *key, tw_presence presence, double *out_value,
                               tw_error *err);
tw_status tw_json_field_bool(const cJSON *object, const char *key, tw_presence presence, bool *out_value,
                             tw_error *err);
tw_status tw_json_field_string(const cJSON *object, const char *key, tw_presence presence, size_t max_bytes,
                               const char **out_text, tw_error *err);
/* A required string for people to read, such as a reason. One that is only spacing is refused. */
tw_status tw_json_field_prose(const cJSON *object, const char *key, size_t max_bytes, const char **out_text,
                              tw_error *err);
tw_status tw_json_field_word(const cJSON *object, const char *key, tw_presence presence, const char *const *words,
                             int *out_index, tw_error *err);

#endif
