#include <string.h>

#include "server/api/results.h"
#include "server/api/routes.h"
#include "server/api/subject.h"
#include "server/formats/result_export.h"

enum { RESULTS_A_PART = 500 };

typedef struct {
    const tw_export_format *format;
    tw_result_filter filter;
    int64_t after, last; /* Results that arrive after the start are left out, so that an export ends. */
    tw_map defined;      /* The workloads whose definitions have gone out. */
    bool is_finished;
} result_stream;

static tw_status put_entry(tw_call *call, result_stream *stream, const tw_result_row *row, tw_arena *scratch,
                           tw_error *err)
{
    tw_export_entry entry = {.row = row, .is_first = stream->after == 0};
    size_t *defined = tw_map_intern(&stream->defined, &call->arena, &row->result.workload, sizeof(int64_t), NULL);
    if (!defined)
        return tw_fail_memory(err);
    if (*defined == TW_NONE)
        TW_TRY(tw_workloads_definition(call->db, scratch, row->result.workload, &entry.definition, err));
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
    tw_status status = tw_results_list_after(call->db, &scratch, &stream->filter, stream->after, stream->last,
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
    TW_TRY(tw_series_find(call->db, &call->arena, filter->workload, filter->platform, filter->env, &series, err));
    filter->env = series.env;
    return TW_OK;
}

static tw_status export_results(tw_call *call, tw_error *err)
{
    int format = 0;
    result_stream *stream = TW_NEW(&call->arena, result_stream, 1);
    if (!stream)
        return tw_fail_memory(err);
    TW_TRY(tw_call_query_word(call, "format", tw_export_format_names, &format, err));
    stream->format = &tw_export_formats[format];
    TW_TRY(tw_api_result_filter(call, &stream->filter, err));
    if (stream->format->is_one_series)
        TW_TRY(narrow_to_series(call, &stream->filter, err));
    TW_TRY(tw_results_last_number(call->db, &stream->last, err));
    TW_TRY(tw_call_attachment(call, stream->format->media_type, stream->format->file_name, err));
    tw_bytes_puts(&call->out, stream->format->head);
    tw_call_stream(call, put_part, stream);
    return put_part(call, stream, err);
}

static const tw_route routes[] = {
    {TW_GET, "/exports/results", TW_VIEWER, TW_WORKER, 0, export_results,
     "format workload platform env config status import"},
    {0},
};

const tw_resource tw_exports_resource = {.routes = routes};
