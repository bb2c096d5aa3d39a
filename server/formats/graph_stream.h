/* A graph's file as it arrives: JSON or ONNX, perhaps under gzip, as its first bytes show. */
#ifndef TW_FORMATS_GRAPH_STREAM_H
#define TW_FORMATS_GRAPH_STREAM_H

#include "server/formats/user_file.h"
#include "tiling/core/arithmetic.h"
#include "tiling/graph/graph.h"

#define TW_MAX_GRAPH_JSON_BYTES TW_MIB(64)

typedef struct tw_graph_stream tw_graph_stream;

/* With `expects_json`, a file that is neither gets JSON's account of what is wrong. NULL when memory runs out. */
tw_graph_stream *tw_graph_stream_open(bool expects_json);
void tw_graph_stream_close(tw_graph_stream *stream);
/* After a failure the stream is good only for closing. */
tw_status tw_graph_stream_feed(tw_graph_stream *stream, const void *data, size_t size, tw_error *err);
/* For a caller that can seek: passes up to `limit` bytes that would be dropped unread, and gives their number. */
uint64_t tw_graph_stream_skip(tw_graph_stream *stream, uint64_t limit);
/* Ends the input. The graph lives in `arena` and borrows nothing. */
tw_status tw_graph_stream_finish(tw_graph_stream *stream, tw_arena *arena, const tw_graph **out_graph, tw_error *err);

/* The same for a whole file that should be JSON. */
tw_status tw_graph_text_read(tw_arena *arena, tw_text file, const tw_graph **out_graph, tw_error *err);

#endif
