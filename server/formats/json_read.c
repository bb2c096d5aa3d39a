#include "server/formats/json_read.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "tiling/core/map.h"
#include "tiling/core/suggest.h"

static const char *kind_of(const cJSON *json)
{
    if (cJSON_IsObject(json))
        return "an object";
    if (cJSON_IsArray(json))
        return "an array";
    if (cJSON_IsString(json))
        return "a string";
    if (cJSON_IsNumber(json))
        return "a number";
    return cJSON_IsBool(json) ? "a boolean" : "null";
}

static int index_of(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++) {
        if (strcmp(words[i], word) == 0)
            return i;
    }
    return -1;
}

static tw_status fail_unknown(const char *what, const char *word, const char *const *words, tw_error *err)
{
    tw_suggestion suggestion = {.wanted = word};
    char known[400] = "";
    for (size_t i = 0; words[i]; i++) {
        tw_suggestion_offer(&suggestion, words[i]);
        size_t length = strlen(known);
        snprintf(known + length, sizeof known - length, "%s%s", i ? ", " : "", words[i]);
    }
    if (tw_suggestion_is_close(&suggestion))
        return tw_fail(err, TW_INVALID, "unknown %s \"%.64s\"; did you mean \"%s\"?", what, word, suggestion.nearest);
    return tw_fail(err, TW_INVALID, "unknown %s \"%.64s\"; expected one of: %s", what, word, known);
}

static tw_status fail_repeated(const char *key, tw_error *err)
{
    return tw_at_key(tw_fail(err, TW_INVALID, "\"%.64s\" is given twice", key), key, err);
}

tw_status tw_json_object(const cJSON *json, const char *const *keys, tw_error *err)
{
    if (!cJSON_IsObject(json))
        return tw_fail(err, TW_INVALID, "expected an object, not %s", kind_of(json));
    uint64_t seen = 0;
    const cJSON *member;
    cJSON_ArrayForEach(member, json) {
        int index = index_of(keys, member->string);
        if (index < 0)
            return tw_at_key(fail_unknown("field", member->string, keys, err), member->string, err);
        assert(index < 64);
        if (seen >> index & 1)
            return fail_repeated(member->string, err);
        seen |= UINT64_C(1) << index;
    }
    return TW_OK;
}

tw_status tw_json_dictionary(tw_arena *arena, const cJSON *json, size_t max_count, size_t *out_count, tw_error *err)
{
    if (!cJSON_IsObject(json))
        return tw_fail(err, TW_INVALID, "expected an object, not %s", kind_of(json));
    tw_map seen = {0};
    const cJSON *member;
    cJSON_ArrayForEach(member, json) {
        size_t *slot = tw_map_slot(&seen, arena, member->string, strlen(member->string));
        if (!slot)
            return tw_fail_memory(err);
        if (*slot != TW_NONE)
            return fail_repeated(member->string, err);
        *slot = 0;
        if (seen.count > max_count)
            return tw_fail(err, TW_INVALID, "more entries than the limit of %zu", max_count);
    }
    *out_count = seen.count;
    return TW_OK;
}

tw_status tw_json_array(const cJSON *json, size_t max_count, size_t *out_count, tw_error *err)
{
    if (!cJSON_IsArray(json))
        return tw_fail(err, TW_INVALID, "expected an array, not %s", kind_of(json));
    *out_count = (size_t)cJSON_GetArraySize(json);
    if (*out_count > max_count)
        return tw_fail(err, TW_INVALID, "%zu items are more than the limit of %zu", *out_count, max_count);
    return TW_OK;
}

tw_status tw_json_int(const cJSON *json, int64_t min, int64_t max, int64_t *out_value, tw_error *err)
{
    if (!cJSON_IsNumber(json))
        return tw_fail(err, TW_INVALID, "expected an integer, not %s", kind_of(json));
    min = min < -TW_JSON_MAX_INT ? -TW_JSON_MAX_INT : min;
    max = max > TW_JSON_MAX_INT ? TW_JSON_MAX_INT : max;
    double number = json->valuedouble;
    if (number != floor(number) || number < (double)min || number > (double)max)
        return tw_fail(err, TW_INVALID, "expected an integer from %" PRId64 " to %" PRId64 ", not %.16g", min, max,
                       number);
    *out_value = (int64_t)number;
    return TW_OK;
}

tw_status tw_json_double(const cJSON *json, double *out_value, tw_error *err)
{
    if (!cJSON_IsNumber(json))
        return tw_fail(err, TW_INVALID, "expected a number, not %s", kind_of(json));
    if (!isfinite(json->valuedouble))
        return tw_fail(err, TW_INVALID, "expected a finite number");
    *out_value = json->valuedouble;
    return TW_OK;
}

tw_status tw_json_bool(const cJSON *json, bool *out_value, tw_error *err)
{
    if (!cJSON_IsBool(json))
        return tw_fail(err, TW_INVALID, "expected true or false, not %s", kind_of(json));
    *out_value = cJSON_IsTrue(json);
    return TW_OK;
}

tw_status tw_json_string(const cJSON *json, size_t max_bytes, const char **out_text, tw_error *err)
{
    if (!cJSON_IsString(json))
        return tw_fail(err, TW_INVALID, "expected a string, not %s", kind_of(json));
    if (strlen(json->valuestring) > max_bytes)
        return tw_fail(err, TW_INVALID, "the string is longer than the limit of %zu bytes", max_bytes);
    *out_text = json->valuestring;
    return TW_OK;
}

tw_status tw_json_label(tw_arena *arena, const cJSON *json, size_t max_bytes, const char **out_text, tw_error *err)
{
    const char *text = "";
    *out_text = NULL;
    if (cJSON_IsNumber(json)) {
        int64_t number;
        TW_TRY(tw_json_int(json, -TW_JSON_MAX_INT, TW_JSON_MAX_INT, &number, err));
        return (*out_text = tw_arena_printf(arena, "%lld", (long long)number)) ? TW_OK : tw_fail_memory(err);
    }
    if (json)
        TW_TRY(tw_json_string(json, max_bytes, &text, err));
    return !*text || (*out_text = tw_arena_strdup(arena, text)) ? TW_OK : tw_fail_memory(err);
}

tw_status tw_json_word(const cJSON *json, const char *const *words, int *out_index, tw_error *err)
{
    const char *word;
    TW_TRY(tw_json_string(json, SIZE_MAX, &word, err));
    int index = index_of(words, word);
    if (index < 0)
        return fail_unknown("value", word, words, err);
    *out_index = index;
    return TW_OK;
}

const cJSON *tw_json_get(const cJSON *object, const char *key)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(member) ? NULL : member;
}

const char *tw_json_text_or(const cJSON *object, const char *key, const char *fallback)
{
    const char *text = cJSON_GetStringValue(tw_json_get(object, key));
    return text ? text : fallback;
}

double tw_json_number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(tw_json_get(object, key));
}

static tw_status absent(const char *key, tw_presence presence, tw_error *err)
{
    return presence == TW_OPTIONAL ? TW_OK : tw_at_key(tw_fail(err, TW_INVALID, "\"%s\" is required", key), key, err);
}

tw_status tw_json_field(const cJSON *object, const char *key, const cJSON **out_json, tw_error *err)
{
    *out_json = tw_json_get(object, key);
    return *out_json ? TW_OK : absent(key, TW_REQUIRED, err);
}

tw_status tw_json_field_int(const cJSON *object, const char *key, tw_presence presence, int64_t min, int64_t max,
                            int64_t *out_value, tw_error *err)
{
    const cJSON *json = tw_json_get(object, key);
    return json ? tw_at_key(tw_json_int(json, min, max, out_value, err), key, err) : absent(key, presence, err);
}

tw_status tw_json_field_double(const cJSON *object, const char *key, tw_presence presence, double *out_value,
                               tw_error *err)
{
    const cJSON *json = tw_json_get(object, key);
    return json ? tw_at_key(tw_json_double(json, out_value, err), key, err) : absent(key, presence, err);
}

tw_status tw_json_field_bool(const cJSON *object, const char *key, tw_presence presence, bool *out_value, tw_error *err)
{
    const cJSON *json = tw_json_get(object, key);
    return json ? tw_at_key(tw_json_bool(json, out_value, err), key, err) : absent(key, presence, err);
}

tw_status tw_json_field_string(const cJSON *object, const char *key, tw_presence presence, size_t max_bytes,
                               const char **out_text, tw_error *err)
{
    const cJSON *json = tw_json_get(object, key);
    if (!json)
        return absent(key, presence, err);
    TW_TRY(tw_at_key(tw_json_string(json, max_bytes, out_text, err), key, err));
    if (presence == TW_REQUIRED && **out_text == '\0')
        return tw_at_key(tw_fail(err, TW_INVALID, "\"%s\" must not be empty", key), key, err);
    return TW_OK;
}

tw_status tw_json_field_prose(const cJSON *object, const char *key, size_t max_bytes, const char **out_text,
                              tw_error *err)
{
    TW_TRY(tw_json_field_string(object, key, TW_REQUIRED, max_bytes, out_text, err));
    ucs4_t character;
    for (const uint8_t *rest = (const uint8_t *)*out_text; (rest = u8_next(&character, rest));) {
        if (!uc_is_property_white_space(character) && !uc_is_property_default_ignorable_code_point(character))
            return TW_OK;
    }
    return tw_at_key(tw_fail(err, TW_INVALID, "\"%s\" must not be blank", key), key, err);
}

tw_status tw_json_field_word(const cJSON *object, const char *key, tw_presence presence, const char *const *words,
                             int *out_index, tw_error *err)
{
    const cJSON *json = tw_json_get(object, key);
    return json ? tw_at_key(tw_json_word(json, words, out_index, err), key, err) : absent(key, presence, err);
}
