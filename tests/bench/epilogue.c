/* The CPU time of searching a matmul with an epilogue, beside that of the same matmul alone. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "platform/catalogue.h"
#include "server/formats/workload_json.h"
#include "tiling/kernel/tiling.h"

enum { CALLS = 200 };

static tw_status time_search(tw_arena *arena, const tw_target *target, const int mkn[3], const char *output,
                             tw_error *err)
{
    const char *text = tw_arena_printf(arena,
                                       "{\"inputs\": [{\"name\": \"x\", \"shape\": [%d, %d], \"dtype\": \"float16\"},"
                                       "{\"name\": \"w\", \"shape\": [%d, %d], \"dtype\": \"float16\"}], \"nodes\": ["
                                       "{\"op\": \"MatMul\", \"inputs\": [\"x\", \"w\"], \"outputs\": [\"product\"]},"
                                       "{\"op\": \"Gelu\", \"inputs\": [\"product\"], \"outputs\": [\"gelu\"]}],"
                                       "\"outputs\": [\"%s\"]}",
                                       mkn[0], mkn[1], mkn[1], mkn[2], output);
    if (!text)
        return tw_fail_memory(err);
    const cJSON *json;
    tw_workload workload;
    TW_TRY(tw_json_parse(arena, text, strlen(text), &json, err));
    TW_TRY(tw_workload_read(arena, json, &workload, err));
    clock_t start = clock();
    for (int call = 0; call < CALLS; call++) {
        tw_arena scratch = {0};
        tw_options options;
        tw_status status = tw_tiling_search(&(tw_tiling_context){&workload, target}, &scratch, 1, &options, err);
        tw_arena_deinit(&scratch);
        TW_TRY(status);
    }
    printf("  %s %7.1f us", output, (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / CALLS);
    return TW_OK;
}

int main(void)
{
    static const int shapes[][3] = {{96, 1536, 3072}, {4096, 768, 3072}, {2048, 4096, 11008}};
    tw_error err;
    tw_arena arena = {0};
    tw_platform platform;
    tw_status status = tw_catalogue_find("Ascend950PR_9579", &platform, &err);
    for (size_t i = 0; status == TW_OK && i < sizeof shapes / sizeof *shapes; i++) {
        printf("%5d x %5d x %5d", shapes[i][0], shapes[i][1], shapes[i][2]);
        status = time_search(&arena, &platform.target, shapes[i], "product", &err);
        if (status == TW_OK)
            status = time_search(&arena, &platform.target, shapes[i], "gelu", &err);
        puts(status == TW_OK ? "" : err.message);
    }
    tw_arena_deinit(&arena);
    return status != TW_OK;
}
