#include "tests/fuzz/support/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/formats/graph_json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_arena arena = {0};
    tw_error err = {0};
    tw_status status = fuzz_input(&arena, tw_arena_strndup(&arena, (const char *)data, size), size, &err);
    /* A refusal has words, and never blames the machine. */
    if (status == TW_INTERNAL || (status != TW_OK && !err.message[0]))
        fuzz_require(status, &err);
    tw_arena_deinit(&arena);
    return 0;
}

void fuzz_require(tw_status status, const tw_error *err)
{
    if (status == TW_OK)
        return;
    fprintf(stderr, "unexpected failure at \"%s\": %s\n", err->path, err->message);
    abort();
}

const cJSON *fuzz_read_back(tw_arena *arena, tw_bytes *written, const char **out_text)
{
    size_t size = written->size;
    const char *text = tw_bytes_finish(written, arena);
    const cJSON *json = NULL;
    tw_error err;
    fuzz_require(tw_json_parse(arena, text, size, &json, &err), &err);
    if (out_text)
        *out_text = text;
    return json;
}

tw_status fuzz_bind(tw_arena *arena, const tw_graph *graph, tw_bound_graph *out_bound, tw_error *err)
{
    const tw_dim_binding batch = {"batch", 2};
    if (tw_graph_bind(arena, graph, &(tw_bindings){0}, out_bound, err) == TW_OK)
        return TW_OK;
    return tw_graph_bind(arena, graph, &(tw_bindings){&batch, 1, TW_FLOAT16}, out_bound, err);
}

tw_status fuzz_graph(tw_arena *arena, const tw_graph *graph, tw_error *err)
{
    TW_TRY(tw_graph_check(graph, err));
    tw_bytes written = {0};
    tw_put_graph(&written, NULL, graph);
    fuzz_require(tw_graph_read(arena, fuzz_read_back(arena, &written, NULL), &graph, err), err);
    return fuzz_bind(arena, graph, &(tw_bound_graph){0}, err);
}
