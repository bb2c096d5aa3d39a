#include <string.h>

#include "server/api/call.h"
#include "server/api/routes.h"
#include "server/formats/graph_file.h"
#include "server/formats/graph_json.h"
#include "server/formats/onnx.h"
#include "server/service/graphs.h"
#include "tiling/graph/bind.h"

static void put_summary(tw_bytes *out, const tw_graph_row *row)
{
    tw_put_id(out, "id", row->id);
    tw_put_string(out, "name", row->name);
    tw_put_int(out, "node_count", row->node_count);
    tw_put_bool(out, "is_model", row->is_model);
    tw_put_raw(out, "dims", row->dims);
    tw_put_time(out, "created_at", row->created_ms);
}

static tw_status store_graph(tw_call *call, void *context, tw_error *err)
{
    tw_graph_row *row = context;
    bool is_new;
    TW_TRY(tw_graphs_add(call->service.db, row, &is_new, err));
    call->status = is_new ? 201 : 200;
    tw_put_object(&call->out, NULL);
    put_summary(&call->out, row);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status read_upload(tw_call *call, const tw_graph **out_graph, tw_error *err)
{
    if (call->filtered)
        return tw_graph_stream_finish(call->filtered, &call->service.arena, out_graph, err);
    if (call->body_size > 0 && call->body[0] == TW_ONNX_FIRST_BYTE)
        return tw_fail(err, TW_MALFORMED,
                       "this looks like an ONNX file: send it with \"Content-Type: application/octet-stream\"");
    return tw_graph_text_read(&call->service.arena, (tw_text){call->body, call->body_size}, out_graph, err);
}

static tw_status create_graph(tw_call *call, tw_error *err)
{
    const tw_graph *graph;
    const char *name = tw_call_query(call, "name");
    if (name && strlen(name) > TW_MAX_NAME_BYTES)
        return tw_fail(err, TW_INVALID, "a name may have at most %d bytes", TW_MAX_NAME_BYTES);
    TW_TRY(read_upload(call, &graph, err));
    TW_TRY(tw_graph_check(graph, err));
    tw_graph_ref *ref = TW_NEW(&call->service.arena, tw_graph_ref, 1);
    if (!ref || (name && !(graph = tw_graph_renamed(&call->service.arena, graph, name))))
        return tw_fail_memory(err);
    TW_TRY(tw_graph_describe(&call->service.arena, graph, ref, err));
    if (call->filtered)
        TW_TRY(tw_graph_check_readable(&ref->row, err));
    tw_call_defer_write(call, store_graph, &ref->row);
    return TW_OK;
}

static tw_status list_graphs(tw_call *call, tw_error *err)
{
    tw_page page;
    tw_graph_rows rows = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(tw_graphs_list(call->service.db, &call->service.arena, tw_call_query(call, "q"), &page, &rows, err));
    tw_put_list(&call->out, "graphs");
    for (size_t i = 0; i < rows.count; i++) {
        tw_put_object(&call->out, NULL);
        put_summary(&call->out, &rows.items[i]);
        tw_end_object(&call->out);
    }
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status get_graph(tw_call *call, tw_error *err)
{
    tw_graph_ref ref;
    TW_TRY(tw_service_graph_by_id(&call->service, call->params[0], &ref, err));
    tw_bytes *out = &call->out;
    tw_put_object(out, NULL);
    put_summary(out, &ref.row);
    tw_put_array(out, "inputs");
    for (size_t i = 0; i < ref.graph->inputs.count; i++)
        tw_put_declared(out, &ref.graph->inputs.items[i]);
    tw_end_array(out);
    tw_put_raw(out, "graph", ref.row.body);
    tw_end_object(out);
    return TW_OK;
}

static tw_status delete_graph(tw_call *call, tw_error *err)
{
    int64_t id;
    TW_TRY(tw_parse_id(call->params[0], "graph", &id, err));
    call->status = 204;
    return tw_graphs_delete(call->service.db, id, err);
}

static void *open_stream(void)
{
    return tw_graph_stream_open(false);
}

static tw_status feed_stream(void *stream, const void *data, size_t size, tw_error *err)
{
    return tw_graph_stream_feed(stream, data, size, err);
}

static void close_stream(void *stream)
{
    tw_graph_stream_close(stream);
}

static const tw_body_filter file_filter = {"application/octet-stream", TW_ONNX_MAX_FILE_BYTES, open_stream, feed_stream,
                                           close_stream};

static const tw_route routes[] = {
    {TW_GET, "/graphs", TW_VIEWER, TW_READER, 0, list_graphs, "q limit cursor offset sort"},
    {TW_POST, "/graphs", TW_TUNER, TW_WORKER, TW_MAX_GRAPH_JSON_BYTES, create_graph, "name", &file_filter},
    {TW_GET, "/graphs/{id}", TW_VIEWER, TW_WORKER, 0, get_graph},
    {TW_DELETE, "/graphs/{id}", TW_TUNER, TW_WRITER, 0, delete_graph},
    {0},
};

const tw_resource tw_graphs_resource = {.routes = routes};
