/* The CPU time of checking a vec tile under the pypto backend, and of searching for the best one. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "platform/catalogue.h"
#include "server/formats/workload_json.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/tiling.h"

enum { CALLS = 200 };

#define X(shape) "{\"shape\": " shape ", \"dtype\": \"float16\"}"

static const char *const operators[] = {
    "{\"op\": \"Add\", \"inputs\": [" X("[512, 4096]") "," X("[512, 4096]") "]}",
    "{\"op\": \"Softmax\", \"inputs\": [" X("[8, 32, 2048, 2048]") "]}",
    "{\"op\": \"LayerNormalization\", \"inputs\": [" X("[8, 512, 4096]") "," X("[4096]") "," X("[4096]") "]}",
};

static double mean_us_since(clock_t start)
{
    return (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / CALLS;
}

static tw_status time_operator(tw_arena *arena, const char *text, tw_error *err)
{
    tw_platform platform;
    tw_workload workload;
    tw_options best;
    const cJSON *json;
    TW_TRY(tw_catalogue_find("Ascend910B2", &platform, err));
    TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    TW_TRY(tw_operator_read(arena, json, &workload, err));
    tw_tiling_context context = {.workload = &workload, .target = &platform.target, .backend = TW_BACKEND_PYPTO};
    clock_t start = clock();
    for (int call = 0; call < CALLS; call++)
        TW_TRY(tw_tiling_search(&context, arena, 1, &best, err));
    double search_us = mean_us_since(start);
    start = clock();
    for (int call = 0; call < CALLS; call++) {
        tw_option option;
        TW_TRY(tw_tiling_evaluate(&context, arena, &best.items[0].config, &option, &(tw_verdict){0}, err));
    }
    printf("%-20s %10.1f %11.1f\n", tw_workload_lead(&workload)->op_name, mean_us_since(start), search_us);
    return TW_OK;
}

int main(void)
{
    tw_error err;
    tw_arena arena = {0};
    tw_status status = TW_OK;
    puts("operator             check (us) search (us)");
    for (size_t i = 0; i < TW_COUNT(operators) && status == TW_OK; i++)
        status = time_operator(&arena, operators[i], &err);
    if (status != TW_OK)
        fprintf(stderr, "%s\n", err.message);
    tw_arena_deinit(&arena);
    return status != TW_OK;
}
