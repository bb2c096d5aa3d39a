/* Hugging Face configs, through the building of a pass under settings that follow from the input's length. */
#include "tiling/graph/model.h"
#include "server/formats/graph_json.h"
#include "tests/fuzz/support/fuzz.h"

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    const cJSON *json;
    const tw_graph *graph;
    TW_TRY(tw_json_parse(arena, text, size, &json, err));
    TW_TRY(tw_graph_read(arena, json, &graph, err));
    if (!graph->model)
        return TW_OK;
    assert(tw_model_parameters(graph->model, true) <= tw_model_parameters(graph->model, false));
    tw_bytes written = {0};
    tw_put_graph(&written, NULL, graph);
    fuzz_require(tw_graph_read(arena, fuzz_read_back(arena, &written, NULL), &graph, err), err);

    const tw_dim_binding dims[] = {{"batch", 3}, {"seq", size % 2 ? 1 : 40}, {"past", size % 5 ? 100 : 0}};
    const tw_bindings bindings = {dims, 3, .tp = 1 << (size % 3), .ep = graph->model->experts ? 1 << (size / 3 % 3) : 1,
                                  .quant = (tw_quant_scheme)(size % TW_QUANT_SCHEME_COUNT)};
    return tw_graph_bind(arena, graph, &bindings, &(tw_bound_graph){0}, err);
}
