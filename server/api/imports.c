#include <curl/curl.h>
#include <math.h>

#include "server/api/results.h"
#include "server/api/routes.h"
#include "server/formats/id.h"
#include "server/service/imports.h"
#include "server/service/imports/storing.h"

static tw_status read_gemm(tw_call *call, tw_gemm *gemm, tw_error *err)
{
    int64_t flip_a = 0, flip_b = 0;
    const char *dtype = tw_call_query(call, "dtype");
    TW_TRY(tw_call_query_int(call, "m", 1, TW_MAX_EXTENT, &gemm->m, err));
    TW_TRY(tw_call_query_int(call, "k", 1, TW_MAX_EXTENT, &gemm->k, err));
    TW_TRY(tw_call_query_int(call, "n", 1, TW_MAX_EXTENT, &gemm->n, err));
    TW_TRY(tw_call_query_int(call, "transA", 0, 1, &flip_a, err));
    TW_TRY(tw_call_query_int(call, "transB", 0, 1, &flip_b, err));
    if (!gemm->m || !gemm->k || !gemm->n || !dtype || tw_call_query(call, "workload"))
        return tw_fail(err, TW_INVALID, "a matmul takes all of m, k, n and dtype, in place of a workload");
    gemm->is_transposed[0] = flip_a;
    gemm->is_transposed[1] = flip_b;
    TW_TRY(tw_dtype_parse(dtype, &gemm->dtypes[0], err));
    gemm->dtypes[1] = gemm->dtypes[0];
    return TW_OK;
}

static tw_status read_query(tw_call *call, tw_import_request *request, tw_gemm *gemm, tw_import *file, tw_error *err)
{
    int decimal = -1;
    tw_inquiry inquiry;
    TW_TRY(tw_api_inquiry(call, &inquiry, err));
    TW_TRY(tw_call_query_word(call, "decimal", TW_KEYS("point", "comma"), &decimal, err));
    *file = (tw_import){.file = {call->body, call->body_size},
                        .platform = tw_call_query(call, "platform"),
                        .encoding = tw_call_query(call, "encoding"),
                        .order = tw_call_query(call, "order"),
                        .chosen_columns = tw_call_query(call, "parameters"),
                        .decimal_mark = (char)(decimal < 0 ? 0 : ".,"[decimal])};
    *request = (tw_import_request){.name = tw_call_query(call, "name"),
                                   .author = call->user,
                                   .env = inquiry.env,
                                   .workload = tw_call_query(call, "workload"),
                                   .backend = inquiry.backend,
                                   .is_simulated = inquiry.is_simulated};
    if (tw_call_query(call, "m") || tw_call_query(call, "k") || tw_call_query(call, "n")) {
        TW_TRY(read_gemm(call, gemm, err));
        request->gemm = gemm;
    }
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

static void put_texts(tw_bytes *out, const char *key, const tw_names *texts)
{
    tw_put_array(out, key);
    for (size_t i = 0; i < texts->count; i++)
        tw_put_string(out, NULL, texts->items[i]);
    tw_end_array(out);
}

static void put_skipped(tw_bytes *out, const tw_import *file)
{
    tw_put_int(out, "skipped_count", (int64_t)file->skipped_count);
    tw_put_array(out, "skipped");
    for (size_t i = 0; i < file->skipped.count; i++) {
        tw_put_object(out, NULL);
        tw_put_int(out, "line", (int64_t)file->skipped.items[i].line);
        tw_put_string(out, "why", file->skipped.items[i].why);
        tw_end_object(out);
    }
    tw_end_array(out);
}

/* Profiles count in nanoseconds, and a sum of them should not show the doubles' dust. */
static void put_sum(tw_bytes *out, const char *key, double time_us)
{
    tw_put_double(out, key, round(time_us * 1e3) / 1e3);
}

static void put_operator(tw_bytes *out, const tw_operator_time *times, double device_us)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "operator", times->name);
    tw_put_bool(out, "communication", times->is_communication);
    tw_put_int(out, "launches", times->launches);
    put_sum(out, "time_us", times->time_us);
    put_sum(out, "modelled_us", times->modelled_us);
    tw_put_rounded(out, "share", times->is_communication ? NAN : times->time_us / device_us);
    tw_end_object(out);
}

static void put_link(tw_bytes *out, const char *workload_id, const char *platform)
{
    char link[256], *escaped = curl_easy_escape(NULL, platform, 0);
    snprintf(link, sizeof link, "/#/workloads/%s?platform=%s", workload_id, escaped ? escaped : "");
    tw_put_string(out, "link", link);
    out->failed |= !escaped;
    curl_free(escaped);
}

static void put_hot_spot(tw_bytes *out, const tw_hot_spot *spot, const char *platform, const char *env)
{
    tw_put_object(out, NULL);
    tw_put_string(out, "workload", spot->workload_id);
    tw_put_string(out, "title", spot->title);
    tw_put_string(out, "operator", spot->operator_name);
    tw_put_int(out, "launches", spot->launches);
    put_sum(out, "time_us", spot->time_us);
    put_sum(out, "mean_us", spot->time_us / (double)spot->launches);
    tw_put_rounded(out, "predicted_us", spot->predicted_us);
    tw_put_rounded(out, "saving_us", spot->saving_us);
    tw_put_int(out, "kernels", (int64_t)spot->kernel_count);
    tw_put_string(out, "assumes", spot->assumption);
    if (spot->study.row.id) {
        tw_put_object(out, "study");
        tw_put_string(out, "workload", spot->study.row.id);
        tw_put_string(out, "platform", platform);
        if (env)
            tw_put_raw(out, "env", env);
        tw_end_object(out);
        put_link(out, spot->study.row.id, platform);
    } else {
        tw_put_null(out, "study");
        tw_put_null(out, "link");
    }
    tw_end_object(out);
}

static void put_profile(tw_bytes *out, const tw_import_outcome *outcome, const char *env)
{
    const tw_profile_summary *profile = &outcome->profile;
    tw_put_rounded(out, "modelled_share", profile->device_us > 0 ? profile->modelled_us / profile->device_us : NAN);
    if (profile->operators.count == 0)
        return;
    put_sum(out, "device_us", profile->device_us);
    put_sum(out, "communication_us", profile->communication_us);
    tw_put_array(out, "operators");
    for (size_t i = 0; i < profile->operators.count; i++)
        put_operator(out, &profile->operators.items[i], profile->device_us);
    tw_end_array(out);
    tw_put_int(out, "hot_spot_count", (int64_t)profile->hot_spot_count);
    tw_put_array(out, "hot_spots");
    for (size_t i = 0; i < profile->hot_spots.count; i++)
        put_hot_spot(out, &profile->hot_spots.items[i], outcome->subjects.items[0].platform, env);
    tw_end_array(out);
    tw_put_int(out, "uncompared_count", (int64_t)profile->uncompared_count);
    put_sum(out, "uncompared_us", profile->uncompared_us);
}

static void put_outcome(tw_bytes *out, const tw_import *file, const tw_import_outcome *outcome, const char *env)
{
    tw_put_object(out, NULL);
    put_record_fields(out, &outcome->record);
    tw_put_int(out, "duplicates", outcome->duplicates);
    tw_put_int(out, "flagged", outcome->flagged);
    tw_put_doubts(out, outcome->doubts);
    put_skipped(out, file);
    put_texts(out, "parameters", &file->parameters);
    put_texts(out, "notes", &file->notes);
    tw_put_array(out, "workloads");
    for (size_t i = 0; i < outcome->subjects.count; i++) {
        tw_put_object(out, NULL);
        tw_put_string(out, "id", outcome->subjects.items[i].id);
        tw_put_string(out, "title", outcome->subjects.items[i].title);
        tw_put_string(out, "platform", outcome->subjects.items[i].platform);
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_put_bool(out, "more_workloads", outcome->has_more_subjects);
    put_profile(out, outcome, env);
    tw_end_object(out);
}

static tw_status create_import(tw_call *call, tw_error *err)
{
    tw_import_request request;
    tw_gemm gemm = {0};
    tw_import file;
    tw_import_outcome outcome;
    TW_TRY(read_query(call, &request, &gemm, &file, err));
    tw_status status = tw_service_import(&call->service, &request, &file, &outcome, err);
    if (status != TW_OK) {
        tw_put_string(tw_call_problem(call), "format", file.format);
        tw_put_string(tw_call_problem(call), "needs", file.needs);
        put_skipped(tw_call_problem(call), &file);
        return status;
    }
    call->status = outcome.record.stored > 0 ? 201 : 200;
    put_outcome(&call->out, &file, &outcome, request.env);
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

static tw_status get_import(tw_call *call, tw_error *err)
{
    int64_t number;
    tw_import_row import;
    TW_TRY(tw_parse_id(call->params[0], "import", &number, err));
    TW_TRY(tw_imports_get(call->service.db, &call->service.arena, number, &import, err));
    tw_put_object(&call->out, NULL);
    put_record_fields(&call->out, &import);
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

static tw_status sweep_imports(tw_call *call, tw_error *err)
{
    return tw_sweep_imports(&call->service, err);
}

static const tw_route routes[] = {
    {TW_GET, "/imports", TW_VIEWER, TW_READER, 0, list_imports, "limit cursor offset"},
    {TW_POST, "/imports", TW_TUNER, TW_WORKER, TW_MAX_IMPORT_BYTES, create_import,
     "platform env name workload m k n dtype transA transB order encoding parameters decimal backend simulated"},
    {TW_GET, "/imports/{id}", TW_VIEWER, TW_READER, 0, get_import},
    {TW_POST, "/imports/{id}/retraction", TW_TUNER, TW_WRITER, TW_KIB(16), retract_import},
    {0},
};

const tw_resource tw_imports_resource = {.routes = routes, .background = sweep_imports};
