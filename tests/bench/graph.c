/* CPU time and memory to read and bind large JSON graphs: both should grow in step with the nodes. */
#include <stdio.h>
#include <time.h>

#include "server/formats/graph_json.h"
#include "tiling/graph/bind.h"

/* A chain of nodes, or nodes that all read the input and meet in one Concat. */
static void write_graph(tw_bytes *out, int count, bool is_chain)
{
    tw_bytes_puts(out, "{\"inputs\":[{\"name\":\"t0\",\"shape\":[64,64],\"dtype\":\"float16\"}],\"nodes\":[");
    for (int i = 1; i < count; i++)
        tw_bytes_printf(out, "{\"op\":\"Relu\",\"inputs\":[\"t%d\"],\"outputs\":[\"t%d\"]},", is_chain ? i - 1 : 0, i);
    tw_bytes_puts(out, "{\"op\":\"Concat\",\"attrs\":{\"axis\":0},\"outputs\":[\"y\"],\"inputs\":[");
    for (int i = is_chain ? count - 1 : 1; i < count; i++)
        tw_bytes_printf(out, "\"t%d\"%s", i, i + 1 < count ? "," : "]}],\"outputs\":[\"y\"]}");
}

static tw_status read_and_bind(tw_arena *arena, const tw_bytes *text, tw_error *err)
{
    const cJSON *json;
    const tw_graph *graph;
    tw_bound_graph bound;
    TW_TRY(tw_json_parse(arena, text->data, text->size, &json, err));
    TW_TRY(tw_graph_read(arena, json, &graph, err));
    return tw_graph_bind(arena, graph, NULL, &bound, err);
}

static bool measure(int count, bool is_chain)
{
    tw_bytes text = {0};
    tw_arena arena = {0};
    tw_error err;
    write_graph(&text, count, is_chain);
    clock_t start = clock();
    tw_status status = text.failed ? tw_fail_memory(&err) : read_and_bind(&arena, &text, &err);
    if (status == TW_OK)
        printf("read and bind a %s of %d nodes: %.1f ms, %zu MiB\n", is_chain ? "chain" : "fan-out", count,
               1e3 * (double)(clock() - start) / CLOCKS_PER_SEC, arena.reserved_bytes >> 20);
    else
        puts(err.message);
    tw_arena_deinit(&arena);
    tw_bytes_deinit(&text);
    return status == TW_OK;
}

int main(void)
{
    return !(measure(10000, true) && measure(100000, true) && measure(10000, false) && measure(100000, false));
}
