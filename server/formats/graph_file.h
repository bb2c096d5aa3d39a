/* A graph from a file, which its contents show to be JSON or ONNX. */
#ifndef TW_FORMATS_GRAPH_FILE_H
#define TW_FORMATS_GRAPH_FILE_H

#include "server/formats/graph_stream.h"

/* Seeks over an ONNX model's weights where the file allows. A graph with no name takes the file's. */
tw_status tw_graph_file_read(tw_arena *arena, const char *path, const tw_graph **out_graph, tw_error *err);
/* The same graph under another name. NULL when memory runs out. */
const tw_graph *tw_graph_renamed(tw_arena *arena, const tw_graph *graph, const char *name);

#endif
