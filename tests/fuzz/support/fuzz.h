/* What the fuzzers share. Beyond not crashing, each asserts that what it accepts can be written and read back. */
#ifndef TW_FUZZ_FUZZ_H
#define TW_FUZZ_FUZZ_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "tiling/graph/bind.h"
#include "tiling/graph/graph.h"

/* Each fuzzer defines it. A NUL follows `text`; the arena is freed afterwards. */
tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err);

/* Aborts, with the message, unless `status` is TW_OK. */
void fuzz_require(tw_status status, const tw_error *err);
/* Parses JSON that we wrote, and frees `written`. `out_text` may be NULL. */
const cJSON *fuzz_read_back(tw_arena *arena, tw_bytes *written, const char **out_text);
/* Binds it as it is, or else with a "batch" of 2 in float16. */
tw_status fuzz_bind(tw_arena *arena, const tw_graph *graph, tw_bound_graph *out_bound, tw_error *err);
/* Takes a graph as the server does: checks it, stores it, reads it back and binds it. */
tw_status fuzz_graph(tw_arena *arena, const tw_graph *graph, tw_error *err);

#endif
