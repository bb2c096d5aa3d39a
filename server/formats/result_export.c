#include "server/formats/result_export.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "server/formats/result_json.h"

static void put_line(tw_bytes *out, const tw_export_entry *entry)
{
    tw_put_object(out, NULL);
    tw_put_int(out, "version", TW_EXPORT_VERSION);
    tw_put_portable_result_fields(out, entry->row);
    if (entry->definition)
        tw_put_raw(out, "definition", entry->definition);
    tw_end_object(out);
    tw_bytes_puts(out, "\n");
}

/* A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe first. */
static void put_cell(tw_bytes *out, const char *text)
{
    tw_bytes_puts(out, ",");
    if (!text || !*text)
        return;
    tw_bytes safe = {0};
    tw_bytes_printf(&safe, "%s%s", strchr("=+-@'\t\r\n ", *text) ? "'" : "", text);
    size_t capacity = 2 * safe.size + 2;
    char *quoted = safe.failed ? NULL : malloc(capacity);
    if (quoted)
        tw_bytes_append(out, quoted, csv_write(quoted, capacity, safe.data, safe.size));
    out->failed |= !quoted;
    free(quoted);
    tw_bytes_deinit(&safe);
}

/* Puts what has been written to `json` as a cell, without the quotes of a string, and empties it. */
static void put_written_cell(tw_bytes *out, tw_bytes *json)
{
    bool is_string = json->size > 0 && json->data[0] == '"';
    if (is_string)
        json->data[json->size - 1] = '\0';
    put_cell(out, is_string ? json->data + 1 : json->data);
    out->failed |= json->failed;
    tw_bytes_clear(json);
}

static void put_csv_row(tw_bytes *out, const tw_export_entry *entry)
{
    const tw_result *result = &entry->row->result;
    tw_bytes cell = {0};
    tw_bytes_printf(out, "%d", TW_EXPORT_VERSION);
    put_cell(out, entry->row->workload_id);
    put_cell(out, entry->row->workload_title);
    put_cell(out, result->platform);
    put_cell(out, strcmp(result->env, TW_NO_ENV) == 0 ? NULL : result->env);
    put_cell(out, result->config);
    put_cell(out, tw_result_status_names[result->status]);
    if (result->sample_count > 0)
        tw_put_double(&cell, NULL, result->time_us);
    put_written_cell(out, &cell);
    if (result->sample_count > 1)
        tw_put_samples(&cell, NULL, result, 1);
    put_written_cell(out, &cell);
    put_cell(out, result->key);
    put_cell(out, result->source);
    put_cell(out, result->metrics);
    tw_put_time(&cell, NULL, result->created_ms);
    put_written_cell(out, &cell);
    put_cell(out, entry->definition);
    put_cell(out, tw_backend_names[result->backend]);
    put_cell(out, result->is_simulated ? "true" : NULL);
    tw_bytes_puts(out, "\r\n");
    tw_bytes_deinit(&cell);
}

static void put_t4_result(tw_bytes *out, const tw_export_entry *entry)
{
    static const char *const invalidities[] = {
        [TW_RESULT_OK] = "correct",        [TW_RESULT_COMPILE_ERROR] = "compile", [TW_RESULT_RUNTIME_ERROR] = "runtime",
        [TW_RESULT_WRONG] = "correctness", [TW_RESULT_TIMEOUT] = "timeout",
    };
    const tw_result *result = &entry->row->result;
    tw_bytes_puts(out, entry->is_first ? "\n" : ",\n");
    tw_put_object(out, NULL);
    tw_put_time(out, "timestamp", result->created_ms);
    tw_put_raw(out, "configuration", tw_is_vendor_config(result->config) ? "{}" : result->config);
    tw_put_object(out, "times");
    tw_put_samples(out, "runtimes", result, 1e3);
    tw_end_object(out);
    tw_put_string(out, "invalidity", invalidities[result->status]);
    tw_put_int(out, "correctness", result->status == TW_RESULT_OK);
    tw_put_array(out, "measurements");
    if (result->status == TW_RESULT_OK) {
        tw_put_object(out, NULL);
        tw_put_string(out, "name", "time");
        tw_put_double(out, "value", result->time_us / 1e3);
        tw_put_string(out, "unit", "ms");
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_put_raw(out, "objectives", "[\"time\"]");
    tw_end_object(out);
}

const char *const tw_export_format_names[] = {"jsonl", "csv", "t4", NULL};

const tw_export_format tw_export_formats[] = {
    {"application/jsonl", "results.jsonl", "", "", false, put_line},
    /* The byte-order mark is how a spreadsheet knows that it is UTF-8. */
    {"text/csv; charset=utf-8", "results.csv",
     "\xef\xbb\xbfversion,workload,title,platform,env,config,status,time_us,samples_us,key,source,metrics,created_at,"
     "definition,backend,simulated\r\n",
     "", false, put_csv_row},
    {"application/json", "results.t4.json",
     "{\"schema_version\":\"1.0.0\",\"metadata\":{\"timeunit\":\"milliseconds\"},\"results\":[", "\n]}\n", true,
     put_t4_result},
};
