/* Tilewright's own JSON Lines and CSV: what `export` writes, and the least that a user's script need write. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "server/formats/import/readers.h"
#include "server/formats/result_export.h"

static const char *const csv_columns[] = {"version", "workload",   "title",      "platform",   "env",       "config",
                                          "status",  "time_us",    "time_ms",    "samples_us", "key",       "source",
                                          "metrics", "created_at", "definition", "backend",    "simulated", NULL};

/* 0 for anything but the form that we write, which a spreadsheet may have changed. */
static int64_t read_time(const char *text)
{
    struct tm utc = {0};
    char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S.", &utc) : NULL;
    if (!rest || strspn(rest, "0123456789") != 3 || strcmp(rest + 3, "Z") != 0 || utc.tm_year < 70)
        return 0;
    return (int64_t)timegm(&utc) * 1000 + strtol(rest, NULL, 10);
}

static tw_status define(tw_import *import, const cJSON *definition, const char **out_id, tw_error *err)
{
    tw_bytes text = {0};
    tw_put_tree(&text, NULL, definition);
    return tw_row_define(import, &text, out_id, err);
}

static tw_status read_workload(tw_import *import, const cJSON *line, const char **out_id, tw_error *err)
{
    const cJSON *workload = tw_json_get(line, "workload"), *definition = tw_json_get(line, "definition");
    if (definition || cJSON_IsObject(workload))
        return define(import, definition ? definition : workload, out_id, err);
    *out_id = workload ? cJSON_GetStringValue(workload) : import->workload;
    return *out_id || workload ? TW_OK : tw_import_need(import, "workload", err);
}

static void put_or(tw_import *import, const cJSON *line, const char *key, const char *fallback_json)
{
    if (tw_json_get(line, key))
        tw_put_tree(&import->row, key, tw_json_get(line, key));
    else
        tw_put_raw(&import->row, key, fallback_json);
}

static tw_status check_version(tw_import *import, const cJSON *line, tw_error *err)
{
    const cJSON *version = tw_json_get(line, "version");
    if (!version || cJSON_GetNumberValue(version) == TW_EXPORT_VERSION)
        return TW_OK;
    import->is_refused = true;
    return tw_fail(err, TW_UNSUPPORTED, "the file has format version %g, and this release reads version %d",
                   cJSON_GetNumberValue(version), TW_EXPORT_VERSION);
}

static tw_status read_result(tw_import *import, const cJSON *line, tw_error *err)
{
    TW_TRY(check_version(import, line, err));
    TW_TRY(tw_json_object(line,
                          TW_KEYS("version", "workload", "definition", "platform", "env", "config", "status", "time_us",
                                  "samples_us", "key", "source", "metrics", "created_at", "backend", "simulated"),
                          err));
    const char *workload, *platform = import->platform;
    TW_TRY(read_workload(import, line, &workload, err));
    TW_TRY(tw_json_field_string(line, "platform", TW_OPTIONAL, SIZE_MAX, &platform, err));
    if (!platform)
        return tw_import_need(import, "platform", err);
    tw_put_object(&import->row, NULL);
    tw_put_string(&import->row, "workload", workload);
    tw_put_string(&import->row, "platform", platform);
    put_or(import, line, "env", import->env);
    if (cJSON_GetObjectItemCaseSensitive(line, "config"))
        put_or(import, line, "config", NULL);
    /* An export has both, the time being the median of the samples. */
    put_or(import, line, tw_json_get(line, "samples_us") ? "samples_us" : "time_us", NULL);
    for (const char *const *key = TW_KEYS("status", "source", "metrics", "backend", "simulated"); *key; key++)
        put_or(import, line, *key, NULL);

    int64_t created_ms = read_time(cJSON_GetStringValue(tw_json_get(line, "created_at")));
    if (!created_ms && !tw_json_get(line, "key"))
        return tw_row_finish(import, workload, err);
    put_or(import, line, "key", NULL);
    return tw_row_finish_as_is(import, created_ms, err);
}

static tw_status read_text(tw_import *import, const char *text, tw_error *err)
{
    const cJSON *line;
    if (!text)
        return tw_fail_memory(err);
    TW_TRY(tw_json_parse(&import->row_arena, text, strlen(text), &line, err));
    return read_result(import, line, err);
}

tw_status tw_read_own_lines(tw_import *import, tw_error *err)
{
    import->format = "tilewright_jsonl";
    size_t line = 1;
    for (const char *at = import->text; *at; at += tw_line_size(at), line++) {
        size_t size = strcspn(at, "\r\n");
        if (strspn(at, " \t") < size)
            TW_TRY(tw_row_account(import, line, read_text(import, tw_arena_strndup(&import->row_arena, at, size), err),
                                  err));
    }
    return TW_OK;
}

/* Undoes the apostrophe with which an export keeps a spreadsheet from running a cell. */
static const char *plain_cell(const tw_table *table, const char *column)
{
    const char *cell = tw_table_cell(table, column);
    return cell && *cell == '\'' ? cell + 1 : cell;
}

static tw_status put_csv_time(const tw_table *table, tw_bytes *out, tw_error *err)
{
    bool is_ms = tw_table_cell(table, "time_ms");
    if (!is_ms && !tw_table_cell(table, "time_us"))
        return tw_table_cell(table, "status") || tw_table_cell(table, "samples_us")
                   ? TW_OK
                   : tw_fail(err, TW_INVALID, "the row has no time and no status");
    double time;
    TW_TRY(tw_table_number(table, is_ms ? "time_ms" : "time_us", &time, err));
    tw_put_double(out, "time_us", is_ms ? time * 1e3 : time);
    return TW_OK;
}

/* Rewrites the row as a line of JSON, so that both forms are read by one function. */
static tw_status read_csv_row(tw_table *table, tw_error *err)
{
    tw_import *import = table->import;
    tw_bytes *out = &import->row;
    tw_put_object(out, NULL);
    for (const char *const *column =
             TW_KEYS("workload", "platform", "status", "key", "source", "created_at", "backend");
         *column; column++)
        tw_put_string(out, *column, plain_cell(table, *column));
    for (const char *const *column =
             TW_KEYS("version", "env", "config", "samples_us", "metrics", "definition", "simulated");
         *column; column++) {
        const char *cell = plain_cell(table, *column);
        const cJSON *json;
        if (!cell)
            continue;
        bool is_json = tw_json_parse(&import->row_arena, cell, strlen(cell), &json, err) == TW_OK;
        if (is_json && !(strcmp(*column, "env") == 0 && cJSON_IsNumber(json)))
            tw_put_tree(out, *column, json);
        else
            tw_put_string(out, *column, cell);
    }
    if (!tw_table_has(table, "config"))
        tw_table_put_parameters(table, csv_columns);
    TW_TRY(put_csv_time(table, out, err));
    tw_end_object(out);
    return read_text(import, tw_bytes_finish(out, &import->row_arena), err);
}

const tw_table_format tw_own_csv_format = {"tilewright_csv", TW_KEYS(NULL), TW_KEYS("time_us", "time_ms", "samples_us"),
                                           read_csv_row};
