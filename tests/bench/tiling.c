/* The CPU time of a whole DynamicStitch tiling, and of the same from the cache. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "platform/catalogue.h"
#include "server/formats/workload_json.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/answer.h"

enum { ROUNDS = 20, CALLS = 2000 };

static tw_status make_stitch(tw_arena *arena, int pairs, tw_workload *out_workload, tw_error *err)
{
    tw_bytes text = {0};
    tw_bytes_puts(&text, "{\"op\": \"DynamicStitch\", \"inputs\": [");
    for (int i = 0; i < 2 * pairs; i++)
        tw_bytes_printf(&text, "%s{\"shape\": [%d%s}", i ? "," : "", 1000 + i % pairs,
                        i < pairs ? "], \"dtype\": \"int32\"" : ", 62], \"dtype\": \"float32\"");
    tw_bytes_puts(&text, "], \"outputs\": [{\"shape\": [5000, 62], \"dtype\": \"float32\"}]}");
    size_t size = text.size;
    const char *body = tw_bytes_finish(&text, arena);
    if (!body)
        return tw_fail_memory(err);
    const cJSON *json;
    TW_TRY(tw_json_parse(arena, body, size, &json, err));
    return tw_operator_read(arena, json, out_workload, err);
}

/* The mean of the quickest round. Each call has an arena of its own, as a request does. */
static tw_status time_calls(const tw_tiling_context *context, tw_lru *cache, double *out_us, tw_error *err)
{
    *out_us = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        clock_t start = clock();
        for (int call = 0; call < CALLS; call++) {
            tw_arena arena = {0};
            tw_answer answer;
            tw_verdict verdict;
            tw_status status =
                tw_tiling_answer(context, &(tw_question){.cache = cache}, &arena, &answer, &verdict, err);
            tw_arena_deinit(&arena);
            TW_TRY(status);
        }
        *out_us = fmin(*out_us, (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / CALLS);
    }
    return TW_OK;
}

static tw_status run(tw_arena *arena, tw_lru *cache, tw_error *err)
{
    tw_platform platform;
    TW_TRY(tw_catalogue_find("Ascend950PR_9579", &platform, err));
    puts("pairs  tiling (us)  cache hit (us)");
    for (int pairs = 1; pairs <= 64; pairs *= 4) {
        tw_workload workload;
        tw_tiling_context context = {.workload = &workload, .target = &platform.target};
        double tiling_us, hit_us;
        TW_TRY(make_stitch(arena, pairs, &workload, err));
        TW_TRY(time_calls(&context, NULL, &tiling_us, err));
        TW_TRY(time_calls(&context, cache, &hit_us, err));
        printf("%5d  %11.2f  %14.2f\n", pairs, tiling_us, hit_us);
    }
    return TW_OK;
}

int main(void)
{
    tw_error err;
    tw_arena arena = {0};
    tw_lru *cache = tw_lru_open(TW_MIB(1));
    tw_status status = cache ? run(&arena, cache, &err) : tw_fail_memory(&err);
    if (status != TW_OK)
        fprintf(stderr, "%s\n", err.message);
    tw_lru_close(cache);
    tw_arena_deinit(&arena);
    return status != TW_OK;
}
