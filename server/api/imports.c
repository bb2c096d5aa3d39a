#include <string.h>

#include "server/api/platforms.h"
#include "server/api/results.h"
#include "server/api/routes.h"
#include "server/formats/digest.h"
#include "server/formats/import/import.h"
#include "server/service/result_batch.h"
#include "server/store/imports.h"
#include "tiling/core/clock.h"

enum { MAX_LISTED_WORKLOADS = 100 };

typedef struct {
    tw_call *call;
    tw_import file;
    tw_result_batch batch;
    tw_import_row record;
} job;

static tw_status define(tw_import *file, const char *definition, const char **out_id, tw_error *err)
{
    job *work = file->context;
    const tw_known_workload *workload;
    TW_TRY(tw_result_batch_define(&work->call->service, &work->batch, definition, &workload, err));
    *out_id = workload->row.id;
    return TW_OK;
}

static tw_status take(tw_import *file, const cJSON *result, int64_t created_ms, tw_error *err)
{
    job *work = file->context;
    tw_status status = tw_result_batch_read(&work->call->service, &work->batch, result, err);
    if (status == TW_OK)
        work->batch.results.items[work->batch.results.count - 1].created_ms = created_ms;
    if (status == TW_NOT_FOUND && strcmp(err->path, "/platform") == 0) {
        /* The file named it. Importing the rest without it would only have to be done again. */
        tw_error_prefix(err, "add the file's platform with POST /platforms, or give another");
        file->is_refused = true;
        file->needs = "platform";
    }
    return status;
}

static tw_status put_matmul(tw_call *call, tw_bytes *out, tw_error *err)
{
    int64_t m = 0, k = 0, n = 0, flip_a = 0, flip_b = 0;
    const char *dtype = tw_call_query(call, "dtype");
    TW_TRY(tw_call_query_int(call, "m", 1, TW_MAX_EXTENT, &m, err));
    TW_TRY(tw_call_query_int(call, "k", 1, TW_MAX_EXTENT, &k, err));
    TW_TRY(tw_call_query_int(call, "n", 1, TW_MAX_EXTENT, &n, err));
    TW_TRY(tw_call_query_int(call, "transA", 0, 1, &flip_a, err));
    TW_TRY(tw_call_query_int(call, "transB", 0, 1, &flip_b, err));
    if (!m || !k || !n || !dtype || tw_call_query(call, "workload"))
        return tw_fail(err, TW_INVALID, "a matmul takes all of m, k, n and dtype, in place of a workload");
    const int64_t shapes[2][2] = {{flip_a ? k : m, flip_a ? m : k}, {flip_b ? n : k, flip_b ? k : n}};
    tw_put_string(out, "op", "MatMul");
    tw_put_array(out, "inputs");
    for (size_t i = 0; i < 2; i++) {
        tw_put_object(out, NULL);
        tw_put_ints(out, "shape", shapes[i], 2);
        tw_put_string(out, "dtype", dtype);
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_put_object(out, "attrs");
    tw_put_int(out, "transA", flip_a);
    tw_put_int(out, "transB", flip_b);
    tw_end_object(out);
    return TW_OK;
}

/* Writes the workload that the query gives, if any, as JSON: a matmul's sizes, a definition, an id or a name. */
static tw_status put_given_workload(tw_call *call, tw_bytes *out, tw_error *err)
{
    const char *given = tw_call_query(call, "workload");
    if (tw_call_query(call, "m") || tw_call_query(call, "k") || tw_call_query(call, "n")) {
        tw_put_object(out, NULL);
        TW_TRY(put_matmul(call, out, err));
        tw_end_object(out);
    } else if (given && *given == '{') {
        tw_bytes_puts(out, given);
    } else if (given && strlen(given) == sizeof(tw_digest) - 1 && given[strspn(given, "0123456789abcdef")] == '\0') {
        tw_put_string(out, NULL, given);
    } else if (given) {
        tw_put_object(out, NULL);
        tw_put_string(out, "name", given);
        tw_end_object(out);
    }
    return TW_OK;
}

static tw_status read_query(job *work, tw_error *err)
{
    tw_call *call = work->call;
    tw_import *file = &work->file;
    tw_platform platform;
    file->order = tw_call_query(call, "order");
    if ((file->platform = tw_call_query(call, "platform")))
        TW_TRY(tw_service_platform(&call->service, file->platform, &platform, err));
    TW_TRY(tw_env_parse(&call->service.arena, tw_call_query(call, "env"), &file->env, err));

    tw_bytes text = {0};
    const tw_known_workload *workload = NULL;
    tw_status status = put_given_workload(call, &text, err);
    if (status == TW_OK && text.size > 0)
        status = tw_result_batch_define(&call->service, &work->batch, text.data, &workload, err);
    tw_bytes_deinit(&text);
    if (workload) {
        file->workload = workload->row.id;
        file->planned = workload->planned;
    }
    return status;
}

static tw_status store(tw_call *call, void *context, tw_error *err)
{
    job *work = context;
    tw_import_row *record = &work->record;
    TW_TRY(tw_imports_next_number(call->service.db, &record->number, err));
    for (size_t i = 0; i < work->batch.results.count; i++)
        work->batch.results.items[i].import = record->number;
    TW_TRY(tw_result_batch_store(&call->service, &work->batch, err));
    record->stored = work->batch.stored;
    if (record->stored > 0)
        return tw_imports_add(call->service.db, record, err);
    record->number = 0;
    return TW_OK;
}

static void put_record_fields(tw_bytes *out, const tw_import_row *record)
{
    tw_put_id(out, "id", record->number);
    tw_put_string(out, "name", record->name);
    tw_put_string(out, "format", record->format);
    tw_put_string(out, "author", record->author);
    tw_put_time(out, "created_at", record->created_ms);
    tw_put_int(out, "rows", record->rows);
    tw_put_int(out, "stored", record->stored);
    tw_put_bool(out, "retracted", record->is_retracted);
}

static void put_outcome(tw_bytes *out, const job *work)
{
    const tw_result_batch *batch = &work->batch;
    tw_put_object(out, NULL);
    put_record_fields(out, &work->record);
    tw_put_int(out, "duplicates", (int64_t)batch->results.count - batch->stored);
    tw_put_int(out, "flagged", batch->flagged);
    tw_put_doubts(out, batch->doubts);
    tw_put_int(out, "skipped_count", (int64_t)work->file.skipped_count);
    tw_put_array(out, "skipped");
    for (size_t i = 0; i < work->file.skipped.count; i++) {
        tw_put_object(out, NULL);
        tw_put_int(out, "line", (int64_t)work->file.skipped.items[i].line);
        tw_put_string(out, "why", work->file.skipped.items[i].why);
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_put_array(out, "workloads");
    for (size_t i = 0; i < batch->subjects.count && i < MAX_LISTED_WORKLOADS; i++) {
        const tw_subject *subject = batch->subjects.items[i];
        if (!subject->workload.row.number)
            continue;
        tw_put_object(out, NULL);
        tw_put_string(out, "id", subject->workload.row.id);
        tw_put_string(out, "title", subject->workload.row.title);
        tw_put_string(out, "platform", subject->platform.name);
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_end_object(out);
}

static tw_status create_import(tw_call *call, tw_error *err)
{
    job work = {.call = call, .batch.author = call->user};
    work.file = (tw_import){.arena = &call->service.arena,
                            .text = call->body,
                            .size = call->body_size,
                            .context = &work,
                            .define = define,
                            .take = take};
    TW_TRY(read_query(&work, err));
    TW_TRY(tw_result_batch_reserve(&call->service, &work.batch, tw_import_expected_rows(&work.file), err));
    tw_status status = tw_import_read(&work.file, err);
    if (status != TW_OK) {
        tw_put_string(tw_call_problem(call), "format", work.file.format);
        tw_put_string(tw_call_problem(call), "needs", work.file.needs);
        return status;
    }
    work.record = (tw_import_row){.name = tw_call_query(call, "name"),
                                  .format = work.file.format,
                                  .author = call->user,
                                  .created_ms = tw_unix_ms(),
                                  .rows = (int64_t)work.file.rows};
    TW_TRY(tw_call_write(call, store, &work, err));
    call->status = work.record.stored > 0 ? 201 : 200;
    put_outcome(&call->out, &work);
    return TW_OK;
}

static tw_status list_imports(tw_call *call, tw_error *err)
{
    tw_page page;
    tw_import_rows imports = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(tw_imports_list(call->service.db, &call->service.arena, &page, &imports, err));
    tw_put_list(&call->out, "imports");
    for (size_t i = 0; i < imports.count; i++) {
        tw_put_object(&call->out, NULL);
        put_record_fields(&call->out, &imports.items[i]);
        tw_end_object(&call->out);
    }
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status retract_import(tw_call *call, tw_error *err)
{
    tw_result_filter filter = {0};
    TW_TRY(tw_parse_id(call->params[0], "import", &filter.import, err));
    TW_TRY(tw_imports_mark_retracted(call->service.db, filter.import, err));
    return tw_api_retract(call, &filter, err);
}

static const tw_route routes[] = {
    {TW_GET, "/imports", TW_VIEWER, TW_READER, 0, list_imports, "limit cursor"},
    {TW_POST, "/imports", TW_TUNER, TW_WORKER, TW_MIB(256), create_import,
     "platform env name workload m k n dtype transA transB order"},
    {TW_POST, "/imports/{id}/retraction", TW_TUNER, TW_WRITER, TW_KIB(16), retract_import},
    {0},
};

const tw_resource tw_imports_resource = {.routes = routes};
