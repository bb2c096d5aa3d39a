#include "server/formats/import/row.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/formats/digest.h"
#include "tiling/core/arithmetic.h"

size_t tw_line_size(const char *text)
{
    size_t size = strcspn(text, "\r\n");
    size += text[size] == '\r';
    return size + (text[size] == '\n');
}

size_t tw_line_of(const char *text, const char *place)
{
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

tw_status tw_import_need(tw_import *import, const char *what, tw_error *err)
{
    static const char *const hints[][2] = {
        {"platform", "which chip it was measured on; give the platform"},
        {"workload", "what was measured; give the workload (an id, a definition, or a name for a custom one), or a"
                     " matmul's m, k, n and dtype"},
        {"order", "what its numbers mean; give their order, such as \"mL0,mL1,kL0,kL1,nL0,nL1\", or \"vec\""},
    };
    size_t hint = 0;
    while (hint + 1 < TW_COUNT(hints) && strcmp(hints[hint][0], what) != 0)
        hint++;
    import->needs = what;
    import->is_refused = true;
    return tw_fail(err, TW_INVALID, "this %s file does not say %s", import->format, hints[hint][1]);
}

void tw_row_begin(tw_import *import, const char *workload)
{
    tw_put_object(&import->row, NULL);
    tw_put_string(&import->row, "workload", workload);
    tw_put_string(&import->row, "platform", import->platform);
    tw_put_raw(&import->row, "env", import->env);
}

tw_status tw_row_finish_as_is(tw_import *import, int64_t created_ms, tw_error *err)
{
    tw_end_object(&import->row);
    if (import->row.failed)
        return tw_fail_memory(err);
    const cJSON *result;
    TW_TRY(tw_json_parse(&import->row_arena, import->row.data, import->row.size, &result, err));
    return import->take(import, result, created_ms, err);
}

tw_status tw_row_finish(tw_import *import, const char *identity, tw_error *err)
{
    tw_bytes *row = &import->row;
    size_t size = row->size;
    tw_bytes_puts(row, identity ? identity : "");
    if (row->failed)
        return tw_fail_memory(err);
    /* The key is scoped to its series already, and a platform may be spelt in another case the next time. */
    const char *content = strstr(row->data, ",\"env\":");
    tw_digest digest = tw_digest_of(content, row->size - (size_t)(content - row->data));
    row->size = size;

    size_t *count = tw_map_intern(&import->row_counts, &import->count_arena, digest.text, strlen(digest.text), NULL);
    if (!count)
        return tw_fail_memory(err);
    *count = *count == TW_NONE ? 0 : *count + 1;
    char key[48];
    snprintf(key, sizeof key, "%s.%zu", digest.text, *count);
    tw_put_string(row, "key", key);
    return tw_row_finish_as_is(import, 0, err);
}

tw_status tw_row_account(tw_import *import, size_t line, tw_status status, tw_error *err)
{
    tw_bytes_clear(&import->row);
    tw_arena_deinit(&import->row_arena);
    if (++import->rows > TW_MAX_IMPORT_ROWS)
        return tw_fail(err, TW_TOO_LARGE, "a file holds at most %d rows; split it", TW_MAX_IMPORT_ROWS);
    if (status == TW_OK || status >= TW_BUSY || import->is_refused)
        return status;
    if (import->skipped_count++ >= TW_MAX_LISTED_SKIPS)
        return TW_OK;
    tw_skipped_row *skipped = TW_PUSH(import->arena, &import->skipped);
    const char *why = tw_arena_printf(import->arena, err->path[0] ? "%s: %s" : "%s%s",
                                      err->path + (err->path[0] == '/'), err->message);
    if (!skipped || !why)
        return tw_fail_memory(err);
    *skipped = (tw_skipped_row){line, why};
    return TW_OK;
}

tw_status tw_row_define(tw_import *import, tw_bytes *definition, const char **out_id, tw_error *err)
{
    tw_status status = definition->failed ? tw_fail_memory(err) : import->define(import, definition->data, out_id, err);
    tw_bytes_deinit(definition);
    return status;
}

tw_status tw_row_put_time(tw_import *import, double time_us, tw_error *err)
{
    if (time_us == 0)
        return tw_fail(err, TW_INVALID, "a duration of zero means that it was not measured");
    tw_put_double(&import->row, "time_us", time_us);
    return TW_OK;
}

void tw_row_put_parameter(tw_import *import, const char *name, const cJSON *value)
{
    if (import->planned || !(cJSON_IsArray(value) || cJSON_IsObject(value) || cJSON_IsNull(value))) {
        tw_put_tree(&import->row, name, value);
        return;
    }
    tw_bytes text = {0};
    tw_put_tree(&text, NULL, value);
    tw_put_string(&import->row, name, text.data);
    import->row.failed |= text.failed;
    tw_bytes_deinit(&text);
}

void tw_row_put_word(tw_import *import, const char *name, const char *word)
{
    char *end;
    double number = strtod(word, &end);
    if (end != word && *end == '\0' && isfinite(number) && !strpbrk(word, "xX"))
        tw_put_double(&import->row, name, number);
    else if (strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0)
        tw_put_bool(&import->row, name, strcasecmp(word, "true") == 0);
    else
        tw_put_string(&import->row, name, word);
}
