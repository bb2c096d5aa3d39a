/* Kernel Tuner's cache files and T4, the results format that it shares with other auto-tuners. */
#include <string.h>
#include <strings.h>

#include "server/formats/import/readers.h"
#include "tiling/core/arithmetic.h"

/* Old releases of Kernel Tuner wrote this time for any failure. */
#define FAILURE_MARK 1e20

/* As many as a config may have. Each is looked up in every entry. */
enum { MAX_PARAMETERS = 256 };

/* Follows a document's entries through its text, for their line numbers. */
typedef struct {
    const char *at;
    size_t line;
} cursor;

static size_t advance_to(cursor *place, const char *needle)
{
    const char *found = needle ? strstr(place->at, needle) : NULL;
    if (found) {
        place->line += tw_line_of(place->at, found) - 1;
        place->at = found + 1;
    } else {
        place->at = "";
    }
    return place->line;
}

static const char *text_at(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(tw_json_get(object, key));
    return text && *text ? text : NULL;
}

/* The repeats where they are given, else the one figure. */
static tw_status put_times(tw_import *import, const cJSON *repeats, const cJSON *time, double unit_us, tw_error *err)
{
    if (cJSON_GetArraySize(repeats) == 0) {
        if (!cJSON_IsNumber(time))
            return tw_fail(err, TW_INVALID, "the entry has no time");
        return tw_row_put_time(import, time->valuedouble * unit_us, err);
    }
    tw_put_array(&import->row, "samples_us");
    const cJSON *repeat;
    cJSON_ArrayForEach(repeat, repeats)
        tw_put_double(&import->row, NULL, cJSON_GetNumberValue(repeat) * unit_us);
    tw_end_array(&import->row);
    return TW_OK;
}

static tw_status put_failure(tw_import *import, const char *mark, tw_error *err)
{
    static const char *const statuses[][2] = {
        {"CompilationFailedConfig", "compile_error"},
        {"compile", "compile_error"},
        {"RuntimeFailedConfig", "runtime_error"},
        {"runtime", "runtime_error"},
        {"timeout", "timeout"},
        {"correctness", "wrong_result"},
    };
    for (size_t i = 0; i < TW_COUNT(statuses); i++) {
        if (strcasecmp(mark, statuses[i][0]) == 0) {
            tw_put_string(&import->row, "status", statuses[i][1]);
            return TW_OK;
        }
    }
    if (strcasecmp(mark, "InvalidConfig") == 0 || strcasecmp(mark, "constraints") == 0)
        return tw_fail(err, TW_INVALID, "the config breaks a constraint, so it was never run");
    return tw_fail(err, TW_INVALID, "unknown kind of failure \"%.64s\"", mark);
}

static tw_status read_cache_entry(tw_import *import, const cJSON *names, const cJSON *entry, tw_error *err)
{
    tw_row_begin(import, import->workload);
    tw_put_object(&import->row, "config");
    const cJSON *name;
    cJSON_ArrayForEach(name, names) {
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(entry, cJSON_GetStringValue(name));
        if (!value)
            return tw_fail(err, TW_INVALID, "the entry lacks one of \"tune_params_keys\"");
        tw_row_put_parameter(import, name->valuestring, value);
    }
    tw_end_object(&import->row);

    const cJSON *time = tw_json_get(entry, "time");
    const char *mark = text_at(entry, "__error__") ? text_at(entry, "__error__") : cJSON_GetStringValue(time);
    if (cJSON_GetNumberValue(time) >= FAILURE_MARK)
        mark = "runtime";
    TW_TRY(mark ? put_failure(import, mark, err) : put_times(import, tw_json_get(entry, "times"), time, 1e3, err));
    return tw_row_finish(import, text_at(entry, "timestamp"), err);
}

static tw_status define_kernel(tw_import *import, const cJSON *document, bool with_space, tw_error *err)
{
    tw_bytes out = {0};
    tw_put_object(&out, NULL);
    tw_put_string(&out, "name", text_at(document, "kernel_name"));
    if (with_space) {
        tw_put_object(&out, "space");
        tw_put_tree(&out, "parameters", tw_json_get(document, "tune_params"));
        tw_end_object(&out);
    }
    tw_put_object(&out, "details");
    tw_put_tree(&out, "problem_size", tw_json_get(document, "problem_size"));
    tw_end_object(&out);
    tw_end_object(&out);
    return tw_row_define(import, &out, &import->workload, err);
}

tw_status tw_read_kernel_tuner(tw_import *import, const cJSON *document, tw_error *err)
{
    const cJSON *cache = tw_json_get(document, "cache"), *names = tw_json_get(document, "tune_params_keys"), *entry;
    if (!cJSON_IsObject(cache) || !cJSON_IsArray(names))
        return tw_fail(err, TW_INVALID,
                       "a Kernel Tuner cache has the object \"cache\" and the array \"tune_params_keys\"");
    size_t name_count;
    TW_TRY(tw_at_key(tw_json_array(names, MAX_PARAMETERS, &name_count, err), "tune_params_keys", err));
    import->platform = import->platform ? import->platform : text_at(document, "device_name");
    if (!import->platform || (!import->workload && !text_at(document, "kernel_name")))
        return tw_import_need(import, import->platform ? "workload" : "platform", err);
    /* Parameters that are lists make no space, and are stored as text. */
    if (!import->workload && define_kernel(import, document, true, err) != TW_OK)
        TW_TRY(define_kernel(import, document, false, err));

    cursor place = {import->text, 1};
    advance_to(&place, "\"cache\"");
    cJSON_ArrayForEach(entry, cache) {
        size_t line = advance_to(&place, tw_arena_printf(&import->row_arena, "\"%s\"", entry->string));
        TW_TRY(tw_row_account(import, line, read_cache_entry(import, names, entry, err), err));
    }
    return TW_OK;
}

/* 0 for a unit that is not one of time. The misspelling is in real files. */
static double microseconds_in(const char *unit)
{
    if (tw_table_is_among(unit, TW_KEYS("ms", "milliseconds", "miliseconds")))
        return 1e3;
    if (tw_table_is_among(unit, TW_KEYS("us", "\u00b5s", "microseconds")))
        return 1;
    if (tw_table_is_among(unit, TW_KEYS("ns", "nanoseconds")))
        return 1e-3;
    return tw_table_is_among(unit, TW_KEYS("s", "seconds")) ? 1e6 : 0;
}

/* The measurement named "time", or else an objective whose unit is one of time. */
static const cJSON *find_time(const cJSON *result)
{
    const cJSON *measurements = tw_json_get(result, "measurements"), *measurement, *found = NULL;
    const char *objective = cJSON_GetStringValue(cJSON_GetArrayItem(tw_json_get(result, "objectives"), 0));
    cJSON_ArrayForEach(measurement, measurements) {
        const char *name = text_at(measurement, "name"), *unit = text_at(measurement, "unit");
        if (name && strcasecmp(name, "time") == 0)
            return measurement;
        if (name && objective && strcmp(name, objective) == 0 && unit && microseconds_in(unit) > 0)
            found = measurement;
    }
    return found;
}

static tw_status put_t4_times(tw_import *import, const cJSON *result, const char *file_unit, tw_error *err)
{
    const cJSON *time = find_time(result), *value = tw_json_get(time, "value");
    const cJSON *repeats = tw_json_get(tw_json_get(result, "times"), "runtimes");
    const char *own_unit = text_at(time, "unit");
    const char *unit =
        cJSON_GetArraySize(repeats) > 0 ? (file_unit ? file_unit : own_unit) : (own_unit ? own_unit : file_unit);
    if (!unit || microseconds_in(unit) == 0)
        return tw_fail(err, TW_INVALID, "its time has no known unit; set metadata.timeunit, such as \"milliseconds\"");
    return put_times(import, cJSON_GetArraySize(repeats) == 0 && cJSON_IsArray(value) ? value : repeats, value,
                     microseconds_in(unit), err);
}

static tw_status read_t4_result(tw_import *import, const cJSON *result, const char *file_unit, tw_error *err)
{
    const cJSON *configuration = tw_json_get(result, "configuration"), *value;
    const char *invalidity = text_at(result, "invalidity");
    if (!cJSON_IsObject(configuration) || !invalidity)
        return tw_fail(err, TW_INVALID, "a T4 result has a \"configuration\" and an \"invalidity\"");
    bool is_correct = strcasecmp(invalidity, "correct") == 0;
    if (is_correct && tw_json_number(result, "correctness") == 0)
        return tw_fail(err, TW_INVALID, "\"invalidity\" calls the result correct, and its \"correctness\" is 0");
    tw_row_begin(import, import->workload);
    if (configuration->child) {
        tw_put_object(&import->row, "config");
        cJSON_ArrayForEach(value, configuration)
            tw_row_put_parameter(import, value->string, value);
        tw_end_object(&import->row);
    } else { /* As we export the vendor's kernel. */
        tw_put_null(&import->row, "config");
    }
    TW_TRY(is_correct ? put_t4_times(import, result, file_unit, err) : put_failure(import, invalidity, err));
    return tw_row_finish(import, text_at(result, "timestamp"), err);
}

tw_status tw_read_t4(tw_import *import, const cJSON *document, tw_error *err)
{
    const char *version = text_at(document, "schema_version");
    const cJSON *results = tw_json_get(document, "results"), *result;
    if (version && strncmp(version, "1.", 2) != 0)
        return tw_fail(err, TW_UNSUPPORTED, "T4 schema_version %.32s is not supported; this release reads 1.x",
                       version);
    if (!cJSON_IsArray(results) || (results->child && tw_json_get(results->child, "workload")))
        return tw_fail(err, TW_INVALID, "this is not T4; a batch of Tilewright's own results goes to POST /results");
    if (!import->platform || !import->workload)
        return tw_import_need(import, import->platform ? "workload" : "platform", err);
    const char *file_unit = text_at(tw_json_get(document, "metadata"), "timeunit");
    cursor place = {import->text, 1};
    cJSON_ArrayForEach(result, results) {
        size_t line = advance_to(&place, "\"configuration\"");
        TW_TRY(tw_row_account(import, line, read_t4_result(import, result, file_unit, err), err));
    }
    return TW_OK;
}
