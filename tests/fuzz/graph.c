/* Graphs and operators as JSON, through shape inference and constant folding. */
#include <string.h>

#include "server/formats/graph_json.h"
#include "server/formats/workload_json.h"
#include "tests/fuzz/support/fuzz.h"

static tw_status fuzz_workload(tw_arena *arena, const cJSON *json, tw_error *err)
{
    tw_workload workload, again;
    TW_TRY(tw_workload_read(arena, json, &workload, err));
    tw_bytes written = {0};
    tw_put_workload(&written, NULL, &workload);
    fuzz_require(tw_workload_read(arena, fuzz_read_back(arena, &written, NULL), &again, err), err);
    assert(again.key_size == workload.key_size && memcmp(again.key, workload.key, again.key_size) == 0);
    return TW_OK;
}

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    const cJSON *json;
    TW_TRY(tw_json_parse(arena, text, size, &json, err));
    if (!tw_json_get(json, "op")) {
        const tw_graph *graph;
        TW_TRY(tw_graph_read(arena, json, &graph, err));
        TW_TRY(fuzz_graph(arena, graph, err));
    }
    return fuzz_workload(arena, json, err);
}
