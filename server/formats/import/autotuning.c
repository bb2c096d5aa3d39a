/* Kernel Tuner's cache files and T4, the results format that it shares with other auto-tuners. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "server/formats/import/readers.h"
#include "tiling/core/arithmetic.h"

/* Old releases of Kernel Tuner wrote this time for any failure. */
#define FAILURE_MARK 1e20

/* As many as a config may have. Each is looked up in every entry. */
enum { MAX_PARAMETERS = 256, MAX_OBJECTIVES = 16 };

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
static tw_status set_times(tw_import *import, tw_row *row, const cJSON *repeats, const cJSON *time, double unit_us,
                           tw_error *err)
{
    size_t count = (size_t)cJSON_GetArraySize(repeats);
    if (count == 0) {
        if (!cJSON_IsNumber(time))
            return tw_fail(err, TW_INVALID, "the entry has no time");
        return tw_row_set_time(import, row, time->valuedouble * unit_us, err);
    }
    double *samples_us = TW_NEW(&import->row_arena, double, count);
    if (!samples_us)
        return tw_fail_memory(err);
    row->result.samples_us = samples_us;
    for (const cJSON *repeat = repeats->child; repeat; repeat = repeat->next)
        samples_us[row->result.sample_count++] = cJSON_GetNumberValue(repeat) * unit_us;
    return TW_OK;
}

/* Keeps a figure that the tuner aimed at in place of time. */
static tw_status keep_objective(tw_import *import, cJSON *metrics, const char *name, const cJSON *value, tw_error *err)
{
    if (!cJSON_IsNumber(value) || tw_json_get(metrics, name))
        return TW_OK;
    TW_TRY(tw_json_add(&import->row_arena, metrics, name, value, err));
    if (import->notes.count >= MAX_OBJECTIVES)
        return TW_OK;
    return tw_import_note(
        import,
        tw_arena_printf(&import->row_arena,
                        "the tuner's objective \"%.64s\" is kept in each result's metrics; options are ranked by time",
                        name),
        err);
}

typedef struct {
    const char *names[MAX_OBJECTIVES];
    size_t count;
} objective_list;

/* Those other than time, from one name or a list of names. */
static objective_list other_objectives(const cJSON *json)
{
    objective_list list = {0};
    bool is_list = cJSON_IsArray(json);
    for (const cJSON *item = is_list ? json->child : json; item; item = is_list ? item->next : NULL) {
        if (cJSON_IsString(item) && strcasecmp(item->valuestring, "time") != 0 && list.count < MAX_OBJECTIVES)
            list.names[list.count++] = item->valuestring;
    }
    return list;
}

static tw_status set_failure(tw_row *row, const char *mark, tw_error *err)
{
    static const struct {
        const char *mark;
        tw_result_status status;
    } marks[] = {
        {"CompilationFailedConfig", TW_RESULT_COMPILE_ERROR},
        {"compile", TW_RESULT_COMPILE_ERROR},
        {"RuntimeFailedConfig", TW_RESULT_RUNTIME_ERROR},
        {"runtime", TW_RESULT_RUNTIME_ERROR},
        {"timeout", TW_RESULT_TIMEOUT},
        {"correctness", TW_RESULT_WRONG},
    };
    for (size_t i = 0; i < TW_COUNT(marks); i++) {
        if (strcasecmp(mark, marks[i].mark) == 0) {
            row->result.status = marks[i].status;
            return TW_OK;
        }
    }
    if (strcasecmp(mark, "InvalidConfig") == 0 || strcasecmp(mark, "constraints") == 0)
        return tw_fail(err, TW_INVALID, "the config breaks a constraint, so it was never run");
    return tw_fail(err, TW_INVALID, "unknown kind of failure \"%.64s\"", mark);
}

/* Some releases of Kernel Tuner put it in place of the objective's value. NULL for a success. */
static const char *failure_mark(const cJSON *entry, const objective_list *objectives)
{
    const char *mark = text_at(entry, "__error__") ? text_at(entry, "__error__") : text_at(entry, "time");
    bool is_marked = tw_json_number(entry, "time") >= FAILURE_MARK;
    for (size_t i = 0; i < objectives->count; i++) {
        mark = mark ? mark : text_at(entry, objectives->names[i]);
        is_marked |= !tw_json_get(entry, "time") && fabs(tw_json_number(entry, objectives->names[i])) >= FAILURE_MARK;
    }
    return is_marked ? "runtime" : mark;
}

static tw_status read_cache_entry(tw_import *import, const cJSON *names, const objective_list *objectives,
                                  const cJSON *entry, tw_error *err)
{
    cJSON config = {.type = cJSON_Object}, metrics = {.type = cJSON_Object};
    tw_row row = {.config = &config, .moment = text_at(entry, "timestamp")};
    for (const cJSON *name = names->child; name; name = name->next) {
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(entry, cJSON_GetStringValue(name));
        if (!value)
            return tw_fail(err, TW_INVALID, "the entry lacks one of \"tune_params_keys\"");
        TW_TRY(tw_row_add_parameter(import, &config, name->valuestring, value, err));
    }
    const char *mark = failure_mark(entry, objectives);
    TW_TRY(mark ? set_failure(&row, mark, err)
                : set_times(import, &row, tw_json_get(entry, "times"), tw_json_get(entry, "time"), 1e3, err));
    for (size_t i = 0; i < objectives->count && !mark; i++)
        TW_TRY(keep_objective(import, &metrics, objectives->names[i], tw_json_get(entry, objectives->names[i]), err));
    TW_TRY(tw_row_set_metrics(import, &row, &metrics, err));
    return import->take(import, &row, err);
}

static tw_status adopt_kernel(tw_import *import, const cJSON *document, bool with_space, tw_error *err)
{
    cJSON definition = {.type = cJSON_Object}, space = definition, details = definition;
    const cJSON *size = tw_json_get(document, "problem_size");
    TW_TRY(tw_json_add(import->arena, &space, "parameters", tw_json_get(document, "tune_params"), err));
    TW_TRY(tw_json_add(import->arena, &details, "problem_size", size ? size : TW_JSON_NULL, err));
    TW_TRY(tw_json_add(import->arena, &definition, "name", tw_json_get(document, "kernel_name"), err));
    TW_TRY(tw_json_add(import->arena, &definition, "space", with_space ? &space : NULL, err));
    TW_TRY(tw_json_add(import->arena, &definition, "details", &details, err));
    import->finds_workloads = true;
    return import->adopt(import, &definition, err);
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
    TW_TRY(tw_import_need_subject(import, !text_at(document, "kernel_name"), err));
    /* Parameters that a space cannot hold, such as dictionaries, are stored as text. */
    if (!import->has_workload && adopt_kernel(import, document, true, err) != TW_OK)
        TW_TRY(adopt_kernel(import, document, false, err));

    const objective_list objectives = other_objectives(tw_json_get(document, "objective"));
    cursor place = {import->file.data, 1};
    advance_to(&place, "\"cache\"");
    cJSON_ArrayForEach(entry, cache) {
        size_t line = advance_to(&place, tw_arena_printf(&import->row_arena, "\"%s\"", entry->string));
        TW_TRY(tw_row_account(import, line, read_cache_entry(import, names, &objectives, entry, err), err));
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

static tw_status set_t4_times(tw_import *import, tw_row *row, const cJSON *result, const char *file_unit, tw_error *err)
{
    const cJSON *time = find_time(result), *value = tw_json_get(time, "value");
    const cJSON *repeats = tw_json_get(tw_json_get(result, "times"), "runtimes");
    const char *own_unit = text_at(time, "unit");
    const char *unit =
        cJSON_GetArraySize(repeats) > 0 ? (file_unit ? file_unit : own_unit) : (own_unit ? own_unit : file_unit);
    if (!unit || microseconds_in(unit) == 0)
        return tw_fail(err, TW_INVALID, "its time has no known unit; set metadata.timeunit, such as \"milliseconds\"");
    return set_times(import, row, cJSON_GetArraySize(repeats) == 0 && cJSON_IsArray(value) ? value : repeats, value,
                     microseconds_in(unit), err);
}

static tw_status set_t4_metrics(tw_import *import, tw_row *row, const cJSON *result, tw_error *err)
{
    const objective_list objectives = other_objectives(tw_json_get(result, "objectives"));
    const cJSON *measurements = tw_json_get(result, "measurements"), *time = find_time(result), *measurement;
    cJSON metrics = {.type = cJSON_Object};
    cJSON_ArrayForEach(measurement, measurements) {
        for (size_t i = 0; i < objectives.count && measurement != time; i++) {
            if (strcmp(tw_json_text_or(measurement, "name", ""), objectives.names[i]) == 0)
                TW_TRY(keep_objective(import, &metrics, objectives.names[i], tw_json_get(measurement, "value"), err));
        }
    }
    return tw_row_set_metrics(import, row, &metrics, err);
}

static tw_status read_t4_result(tw_import *import, const cJSON *result, const char *file_unit, tw_error *err)
{
    const cJSON *configuration = tw_json_get(result, "configuration");
    const char *invalidity = text_at(result, "invalidity");
    if (!cJSON_IsObject(configuration) || !invalidity)
        return tw_fail(err, TW_INVALID, "a T4 result has a \"configuration\" and an \"invalidity\"");
    bool is_correct = strcasecmp(invalidity, "correct") == 0;
    if (is_correct && tw_json_number(result, "correctness") == 0)
        return tw_fail(err, TW_INVALID, "\"invalidity\" calls the result correct, and its \"correctness\" is 0");
    cJSON config = {.type = cJSON_Object};
    /* We export the vendor's kernel as an empty configuration. */
    tw_row row = {.config = configuration->child ? &config : NULL, .moment = text_at(result, "timestamp")};
    TW_TRY(tw_row_add_parameters(import, &config, configuration, err));
    TW_TRY(is_correct ? set_t4_times(import, &row, result, file_unit, err) : set_failure(&row, invalidity, err));
    TW_TRY(set_t4_metrics(import, &row, result, err));
    return import->take(import, &row, err);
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
    TW_TRY(tw_import_need_subject(import, true, err));
    const char *file_unit = text_at(tw_json_get(document, "metadata"), "timeunit");
    cursor place = {import->file.data, 1};
    cJSON_ArrayForEach(result, results) {
        size_t line = advance_to(&place, "\"configuration\"");
        TW_TRY(tw_row_account(import, line, read_t4_result(import, result, file_unit, err), err));
    }
    return TW_OK;
}
