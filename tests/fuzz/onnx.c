/* ONNX models, fed in two chunks, through shape inference and constant folding. */
#include "server/formats/onnx.h"

#include "tests/fuzz/support/fuzz.h"

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    tw_onnx_sieve *sieve = tw_onnx_open();
    const tw_graph *graph = NULL;
    tw_status status = tw_onnx_feed(sieve, text, size / 2, err);
    if (status == TW_OK)
        status = tw_onnx_feed(sieve, text + size / 2, size - size / 2, err);
    if (status == TW_OK)
        status = tw_onnx_finish(sieve, arena, &graph, err);
    tw_onnx_close(sieve);
    return status == TW_OK ? fuzz_graph(arena, graph, err) : status;
}
