#include "server/service/observations.h"

#include <string.h>
#include <time.h>

#include "server/formats/config_json.h"
#include "server/formats/workload_json.h"
#include "server/store/calibration.h"
#include "server/store/options.h"
#include "server/store/workloads.h"
#include "tiling/kernel/tiling.h"

/* Plans choose among the fast configs, so it is their predictions that have to be right. */
#define CONFIGS_A_WORKLOAD 8
/* Of processor time. Should the workloads be so hard to search that it runs out, the older ones are left out. */
#define MAX_GATHER_S 5

static double thread_time_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static tw_status predict(const tw_tiling_context *context, tw_arena *scratch, const char *config_text, double *out_us,
                         tw_error *err)
{
    tw_option option;

    if (strcmp(config_text, TW_VENDOR_CONFIG) == 0) {
        tw_options best;
        TW_TRY(tw_tiling_search(context, scratch, 1, &best, err));
        option = best.items[0];
    } else {
        const cJSON *json;
        tw_config config;
        TW_TRY(tw_json_parse(scratch, config_text, strlen(config_text), &json, err));
        TW_TRY(tw_config_read(json, &config, err));
        TW_TRY(tw_tiling_evaluate(context, scratch, &config, &option, NULL, err));
    }
    *out_us = option.prediction.time_us;
    return TW_OK;
}

static tw_status read_workload(tw_db *db, tw_arena *scratch, int64_t number, tw_workload *out_workload, tw_error *err)
{
    const char *definition;
    const cJSON *json;

    TW_TRY(tw_workloads_definition(db, scratch, number, &definition, err));
    TW_TRY(tw_json_parse(scratch, definition, strlen(definition), &json, err));
    return tw_workload_read(scratch, json, out_workload, err);
}

typedef struct {
    tw_db *db;
    const tw_platform *platform;
    tw_arena *arena;
    tw_observations *observations;
} gathering;

static tw_status observe(const gathering *g, tw_arena *scratch, int64_t number, tw_error *err)
{
    tw_workload workload;
    tw_tiling_context context = {.workload = &workload, .target = &g->platform->target};
    tw_series series;
    tw_measured_list options = {0};

    TW_TRY(read_workload(g->db, scratch, number, &workload, err));
    TW_TRY(tw_series_find(g->db, scratch, number, g->platform->name, NULL, &series, err));
    TW_TRY(tw_options_list(g->db, scratch, &series, true, 0, CONFIGS_A_WORKLOAD, &options, err));
    for (size_t i = 0; i < options.count; i++) {
        const tw_measured *option = &options.items[i];
        double model_us;
        tw_status status = predict(&context, scratch, option->config, &model_us, err);
        if (status == TW_INTERNAL)
            return status;
        /* A config that breaks a rule, or a workload that no tiler takes, has no prediction to compare. */
        if (status != TW_OK || option->ever_wrong || model_us <= 0)
            continue;
        tw_observation *observation = TW_PUSH(g->arena, g->observations);
        if (!observation)
            return tw_fail_memory(err);
        *observation = (tw_observation){tw_profile_of(&workload), number, model_us, option->summary.median_us};
    }
    return TW_OK;
}

tw_status tw_observations_gather(tw_db *db, tw_arena *arena, const tw_platform *platform,
                                 tw_observations *out_observations, tw_error *err)
{
    gathering g = {db, platform, arena, out_observations};
    tw_workload_numbers numbers = {0};
    double end_s = thread_time_s() + MAX_GATHER_S;

    TW_TRY(tw_calibration_workloads(db, arena, platform->name, &numbers, err));
    for (size_t i = 0; i < numbers.count && thread_time_s() < end_s; i++) {
        tw_arena scratch = {0};
        tw_status status = observe(&g, &scratch, numbers.items[i], err);
        tw_arena_deinit(&scratch);
        TW_TRY(status);
    }
    return TW_OK;
}
