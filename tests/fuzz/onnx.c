/* Model files, gzipped ones too, fed in two chunks, through shape inference and constant folding. */
#include "server/formats/graph_stream.h"

#include "tests/fuzz/support/fuzz.h"

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    tw_graph_stream *stream = tw_graph_stream_open(false);
    const tw_graph *graph = NULL;
    tw_status status = tw_graph_stream_feed(stream, text, size / 2, err);
    if (status == TW_OK)
        status = tw_graph_stream_feed(stream, text + size / 2, size - size / 2, err);
    if (status == TW_OK)
        status = tw_graph_stream_finish(stream, arena, &graph, err);
    tw_graph_stream_close(stream);
    return status == TW_OK ? fuzz_graph(arena, graph, err) : status;
}
