#include <string.h>

#include "server/api/results.h"
#include "server/api/routes.h"
#include "server/formats/config_json.h"
#include "server/formats/result_export.h"
#include "server/service/exports.h"
#include "server/service/plans.h"
#include "server/service/subject.h"
#include "tiling/config/text.h"

enum { RESULTS_A_PART = 500, DEFAULT_TUNER_OPTIONS = 10, MAX_TUNER_OPTIONS = 1000 };

typedef struct {
    const tw_export_format *format;
    tw_result_filter filter;
    int64_t after;
    tw_results_mark start; /* Results that arrive after the start are left out, so that an export ends. */
    tw_map defined;        /* The workloads whose definitions have gone out. */
    bool is_finished;
} result_stream;

static tw_status put_entry(tw_call *call, result_stream *stream, const tw_result_row *row, tw_arena *scratch,
                           tw_error *err)
{
    tw_export_entry entry = {.row = row, .is_first = stream->after == 0};
    size_t *defined =
        tw_map_intern(&stream->defined, &call->service.arena, &row->result.workload, sizeof(int64_t), NULL);
    if (!defined)
        return tw_fail_memory(err);
    if (*defined == TW_NONE)
        TW_TRY(tw_workloads_definition(call->service.db, scratch, row->result.workload, &entry.definition, err));
    *defined = 0;
    stream->format->put_entry(&call->out, &entry);
    stream->after = row->result.number;
    return TW_OK;
}

static tw_status put_part(tw_call *call, void *context, tw_error *err)
{
    result_stream *stream = context;
    if (stream->is_finished)
        return TW_OK;
    tw_arena scratch = {0};
    tw_result_rows rows = {0};
    tw_status status = tw_results_list_after(call->service.db, &scratch, &stream->filter, stream->after, &stream->start,
                                             RESULTS_A_PART, &rows, err);
    for (size_t i = 0; i < rows.count && status == TW_OK; i++)
        status = put_entry(call, stream, &rows.items[i], &scratch, err);
    tw_arena_deinit(&scratch);
    stream->is_finished = rows.count < RESULTS_A_PART;
    if (stream->is_finished)
        tw_bytes_puts(&call->out, stream->format->tail);
    return status;
}

static tw_status narrow_to_series(tw_call *call, tw_result_filter *filter, tw_error *err)
{
    if (!filter->workload || !filter->platform)
        return tw_fail(err, TW_INVALID, "this format names no workload or platform, so give one of each");
    tw_series series;
    tw_inquiry *inquiry = TW_NEW(&call->service.arena, tw_inquiry, 1);
    TW_TRY(inquiry ? tw_api_inquiry(call, inquiry, err) : tw_fail_memory(err));
    TW_TRY(tw_service_series(&call->service, filter->workload, filter->platform, inquiry, &series, err));
    filter->env = series.env;
    filter->is_simulated = &inquiry->is_simulated;
    return TW_OK;
}

static tw_status export_results(tw_call *call, tw_error *err)
{
    int format = 0;
    result_stream *stream = TW_NEW(&call->service.arena, result_stream, 1);
    if (!stream)
        return tw_fail_memory(err);
    TW_TRY(tw_call_query_word(call, "format", tw_export_format_names, &format, err));
    stream->format = &tw_export_formats[format];
    TW_TRY(tw_api_result_filter(call, &stream->filter, err));
    if (stream->format->is_one_series)
        TW_TRY(narrow_to_series(call, &stream->filter, err));
    TW_TRY(tw_results_mark_now(call->service.db, &stream->start, err));
    TW_TRY(tw_call_attachment(call, stream->format->media_type, stream->format->file_name, err));
    tw_bytes_puts(&call->out, stream->format->head);
    tw_call_stream(call, put_part, stream);
    return put_part(call, stream, err);
}

/* JSON, or one of PyPTO's own forms. */
static tw_status read_config(tw_call *call, const char *text, tw_config *out_config, tw_error *err)
{
    tw_status status = *text == '{' ? tw_config_of_text(&call->service.arena, text, out_config, err)
                                    : tw_config_parse(text, out_config, err);
    if (status != TW_OK)
        tw_error_prefix(err, "config");
    return status;
}

static tw_status export_kernel(tw_call *call, tw_error *err)
{
    const char *workload, *platform, *text = tw_call_query(call, "config");
    tw_subject subject;
    tw_inquiry inquiry;
    tw_config config;
    tw_exported_kernel kernel;
    TW_TRY(tw_call_query_required(call, "workload", &workload, err));
    TW_TRY(tw_call_query_required(call, "platform", &platform, err));
    TW_TRY(tw_api_inquiry(call, &inquiry, err));
    if (text)
        TW_TRY(read_config(call, text, &config, err));
    TW_TRY(tw_subject_by_names(&call->service, workload, platform, &subject, err));
    TW_TRY(tw_service_kernel(&call->service, &subject, text ? &config : NULL, &inquiry, &kernel, err));
    TW_TRY(tw_export_kernel(&call->out, &call->service.arena, &kernel, err));
    return tw_call_attachment(call, "text/x-python; charset=utf-8", "kernel.py", err);
}

static tw_status export_python(tw_call *call, tw_error *err)
{
    if (tw_call_query(call, "workload") && tw_call_query(call, "plan"))
        return tw_fail(err, TW_INVALID, "give a plan, for its tiles, or a workload, for its kernel; not both");
    if (tw_call_query(call, "workload"))
        return export_kernel(call, err);
    const char *id;
    tw_plan_record plan;
    TW_TRY(tw_call_query_required(call, "plan", &id, err));
    TW_TRY(tw_service_plan(&call->service, id, TW_PLAN_GROUPS, &plan, err));
    const tw_exported_tile *tiles;
    TW_TRY(tw_service_plan_tiles(&call->service, &plan, &tiles, err));
    tw_export_python(&call->out, &plan, tiles);
    return tw_call_attachment(call, "text/x-python; charset=utf-8", "tiles.py", err);
}

static tw_status export_tuner_config(tw_call *call, tw_error *err)
{
    const char *workload, *platform, *script = tw_call_query(call, "script");
    int64_t count = DEFAULT_TUNER_OPTIONS, line = 0;
    tw_subject subject;
    TW_TRY(tw_call_query_required(call, "workload", &workload, err));
    TW_TRY(tw_call_query_required(call, "platform", &platform, err));
    TW_TRY(tw_call_query_int(call, "count", 1, MAX_TUNER_OPTIONS, &count, err));
    TW_TRY(tw_call_query_int(call, "line", 1, INT32_MAX, &line, err));
    if (line == 0)
        return tw_fail(err, TW_INVALID,
                       "give the \"line\" of the script's own tile call: the tuner inserts each tile after it, and "
                       "one inserted earlier would be overridden");
    TW_TRY(tw_subject_by_names(&call->service, workload, platform, &subject, err));
    const tw_exported_tile *tiles;
    size_t kept;
    TW_TRY(tw_service_top_tiles(&call->service, &subject, (size_t)count, &tiles, &kept, err));
    TW_TRY(tw_export_tuner_config(&call->out, script ? script : "my_kernel.py", line, tiles, kept, err));
    return tw_call_attachment(call, "application/json", "config.json", err);
}

static const tw_route routes[] = {
    {TW_GET, "/exports/python", TW_VIEWER, TW_WORKER, 0, export_python, "plan workload platform config env simulated"},
    {TW_GET, "/exports/tuner-config", TW_VIEWER, TW_WORKER, 0, export_tuner_config,
     "workload platform count script line"},
    {TW_GET, "/exports/results", TW_VIEWER, TW_WORKER, 0, export_results,
     "format workload platform env backend simulated config status import"},
    {0},
};

const tw_resource tw_exports_resource = {.routes = routes};
