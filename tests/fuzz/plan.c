/* Graphs as JSON, all the way to a plan: odd shapes and pinned tiles reach fusion, the tilers and the cost model. */
#include "tiling/plan/plan.h"

#include <math.h>

#include "platform/catalogue.h"
#include "server/formats/graph_json.h"
#include "tests/fuzz/support/fuzz.h"

tw_status fuzz_input(tw_arena *arena, const char *text, size_t size, tw_error *err)
{
    const cJSON *json;
    const tw_graph *graph;
    tw_bound_graph bound;
    TW_TRY(tw_json_parse(arena, text, size, &json, err));
    TW_TRY(tw_graph_read(arena, json, &graph, err));
    TW_TRY(fuzz_bind(arena, graph, &bound, err));

    tw_platform platform;
    tw_plan plan;
    fuzz_require(tw_catalogue_find(size % 2 ? "Ascend910B1" : "Ascend950PR_9579", &platform, err), err);
    TW_TRY(tw_plan_graph(arena, &(tw_plan_request){&bound, &platform.target}, &plan, &(tw_pin_refusal){0}, err));
    assert(isfinite(plan.totals.predicted_us) && (plan.totals.predicted_us > 0) == (plan.kernels.count > 0));
    return TW_OK;
}
