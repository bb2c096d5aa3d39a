#include "server/formats/graph_stream.h"

#include <stdlib.h>
#include <string.h>

#include "server/formats/graph_json.h"
#include "server/formats/model_config.h"
#include "server/formats/onnx.h"

/* Enough to name any kind of file. */
enum { TELLING_BYTES = 4 << 10 };

static const tw_file_wanted graph_file = {"a graph or an ONNX model", TW_MAX_GRAPH_JSON_BYTES, .takes_models = true};

struct tw_graph_stream {
    bool expects_json, is_json;
    tw_gunzip *gunzip;    /* NULL unless the file is compressed. */
    tw_onnx_sieve *sieve; /* NULL unless it has shown itself to be ONNX. */
    tw_bytes text;        /* What has come and is not in the sieve. */
};

tw_graph_stream *tw_graph_stream_open(bool expects_json)
{
    tw_graph_stream *stream = malloc(sizeof *stream);
    if (stream)
        *stream = (tw_graph_stream){expects_json};
    return stream;
}

void tw_graph_stream_close(tw_graph_stream *stream)
{
    if (!stream)
        return;
    tw_gunzip_close(stream->gunzip);
    tw_onnx_close(stream->sieve);
    tw_bytes_deinit(&stream->text);
    free(stream);
}

/* UTF-16's byte-order marks count too, so that the cause can be named. */
static bool starts_as_json(const char *start)
{
    start += strncmp(start, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    start += strspn(start, " \t\r\n");
    return *start && strchr("{[\xFF\xFE", *start);
}

static bool starts_as_table(const char *start)
{
    size_t length = 0;
    while ((unsigned char)start[length] >= ' ' || start[length] == '\t')
        length++;
    return (start[length] == '\r' || start[length] == '\n') && strcspn(start, ",;\t") < length;
}

static tw_status take(void *context, const char *data, size_t size, tw_error *err);

/* Sends what has come so far on to its reader. */
static tw_status tell_kind(tw_graph_stream *stream, tw_error *err)
{
    tw_bytes start = stream->text;
    const char *data = start.size > 0 ? start.data : "";
    bool is_gzip = !stream->gunzip && tw_file_is_gzip(data, start.size);
    if (!is_gzip) {
        TW_TRY(tw_file_check_kind(data, start.size, &graph_file, err));
        if (!starts_as_json(data) && starts_as_table(data))
            return tw_fail(err, TW_MALFORMED,
                           "this is a table of text, not %s; results go to `tilewright import` or POST /imports",
                           graph_file.noun);
        stream->is_json =
            starts_as_json(data) || (stream->expects_json && start.size > 0 && *data != TW_ONNX_FIRST_BYTE);
        if (stream->is_json)
            return TW_OK;
    }
    stream->text = (tw_bytes){0};
    bool is_open = is_gzip ? (stream->gunzip = tw_gunzip_open(TW_ONNX_MAX_FILE_BYTES, take, stream)) != NULL
                           : (stream->sieve = tw_onnx_open()) != NULL;
    tw_status status = !is_open  ? tw_fail_memory(err)
                       : is_gzip ? tw_gunzip_feed(stream->gunzip, data, start.size, err)
                                 : tw_onnx_feed(stream->sieve, data, start.size, err);
    tw_bytes_deinit(&start);
    return status;
}

static tw_status take(void *context, const char *data, size_t size, tw_error *err)
{
    tw_graph_stream *stream = context;
    if (stream->sieve)
        return tw_onnx_feed(stream->sieve, data, size, err);
    if (stream->is_json && stream->text.size + size > (size_t)TW_MAX_GRAPH_JSON_BYTES)
        return tw_fail(err, TW_TOO_LARGE, "a JSON graph may have at most %lld MiB",
                       (long long)(TW_MAX_GRAPH_JSON_BYTES >> 20));
    tw_bytes_append(&stream->text, data, size);
    if (stream->text.failed)
        return tw_fail_memory(err);
    return stream->is_json || stream->text.size < TELLING_BYTES ? TW_OK : tell_kind(stream, err);
}

tw_status tw_graph_stream_feed(tw_graph_stream *stream, const void *data, size_t size, tw_error *err)
{
    return stream->gunzip ? tw_gunzip_feed(stream->gunzip, data, size, err) : take(stream, data, size, err);
}

uint64_t tw_graph_stream_skip(tw_graph_stream *stream, uint64_t limit)
{
    return stream->sieve && !stream->gunzip ? tw_onnx_skip(stream->sieve, limit) : 0;
}

tw_status tw_graph_stream_finish(tw_graph_stream *stream, tw_arena *arena, const tw_graph **out_graph, tw_error *err)
{
    while (!stream->sieve && !stream->is_json) { /* A short file; twice if it is compressed. */
        if (stream->gunzip)
            TW_TRY(tw_gunzip_finish(stream->gunzip, err));
        TW_TRY(tell_kind(stream, err));
    }
    if (stream->gunzip)
        TW_TRY(tw_gunzip_finish(stream->gunzip, err));
    return stream->sieve ? tw_onnx_finish(stream->sieve, arena, out_graph, err)
                         : tw_graph_text_read(arena, (tw_text){stream->text.data, stream->text.size}, out_graph, err);
}

tw_status tw_graph_text_read(tw_arena *arena, tw_text file, const tw_graph **out_graph, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_file_to_text(arena, &file, &graph_file, NULL, err));
    tw_error unused;
    /* Python writes configs, with any NaN bare. In a graph that would hide a number. */
    tw_status status = tw_json_parse(arena, file.data, file.size, &json, err);
    if (status != TW_OK &&
        (tw_json_parse_python(arena, file.data, file.size, &json, &unused) != TW_OK || !tw_is_model_config(json)))
        return status;
    return tw_graph_read(arena, json, out_graph, err);
}
