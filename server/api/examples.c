#include "server/api/examples.h"

#include "platform/catalogue.h"
#include "server/formats/embedded.h"
#include "server/service/plans.h"
#include "server/service/programs.h"
#include "server/store/plans.h"

/* One of each generation. */
static const char *const platform_names[] = {"Ascend910B1", "Ascend950PR_9579"};

static tw_status store_graph(tw_call *call, void *row, tw_error *err)
{
    bool is_new;
    return tw_graphs_add(call->service.db, row, &is_new, err);
}

/* A restart leaves an example's plans as they are, even where new results would change them. */
static tw_status plan_once(tw_call *call, tw_graph_ref *graph, const char *platform_name, tw_error *err)
{
    const tw_plan_filter filter = {.graph = graph->row.id, .platform = platform_name};
    tw_page page = {.limit = 1, .before = INT64_MAX};
    tw_plan_records known = {0};
    TW_TRY(tw_plans_list(call->service.db, &call->service.arena, &filter, &page, &known, err));
    if (known.count)
        return TW_OK;
    tw_platform platform;
    TW_TRY(tw_catalogue_find(platform_name, &platform, err));
    return tw_service_plan_create(&call->service, graph, &platform, &(tw_plan_terms){0}, &(tw_plan_outcome){0}, err);
}

/* Recorded from the scripts beside them, so that they show without PyPTO. They have predictions, and no times. */
static tw_status add_programs(tw_service *service, tw_error *err)
{
    for (const tw_embedded *file = NULL; (file = tw_embedded_next("examples/pypto/", file));) {
        const cJSON *json;
        TW_TRY(tw_json_parse(&service->arena, file->data, tw_embedded_size(file), &json, err));
        TW_TRY(tw_service_program_add(service, json, &(tw_known_program){0}, err));
    }
    return TW_OK;
}

tw_status tw_api_plan_examples(tw_call *call, tw_error *err)
{
    TW_TRY(add_programs(&call->service, err));
    for (const tw_embedded *file = NULL; (file = tw_embedded_next("examples/graphs/", file));) {
        const cJSON *json;
        tw_graph_ref graph;
        TW_TRY(tw_json_parse(&call->service.arena, file->data, tw_embedded_size(file), &json, err));
        TW_TRY(tw_service_graph(&call->service, json, &graph, err));
        TW_TRY(tw_call_write(call, store_graph, &graph.row, err));
        for (size_t i = 0; i < TW_COUNT(platform_names); i++)
            TW_TRY(plan_once(call, &graph, platform_names[i], err));
    }
    return TW_OK;
}
