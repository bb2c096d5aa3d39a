#include "server/service/observations.h"

#include <time.h>

#include "server/formats/config_json.h"
#include "server/service/judge.h"
#include "server/service/workloads.h"
#include "server/store/calibration.h"
#include "server/store/results.h"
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

    if (tw_is_vendor_config(config_text)) {
        tw_options best;
        TW_TRY(tw_tiling_search(context, scratch, 1, &best, err));
        option = best.items[0];
    } else {
        tw_config config;
        TW_TRY(tw_config_of_text(scratch, config_text, &config, err));
        TW_TRY(tw_tiling_evaluate(context, scratch, &config, &option, NULL, err));
    }
    *out_us = option.prediction.time_us;
    return TW_OK;
}

typedef struct {
    tw_service *service; /* For one workload. */
    tw_tiling_context context;
    int64_t workload;
    tw_arena *arena;
    tw_observations *observations;
} gathering;

static tw_status observe(gathering *g, const char *config, tw_backend backend, double time_us, bool is_impossible,
                         tw_error *err)
{
    double model_us;
    g->context.backend = backend;
    tw_status status = predict(&g->context, &g->service->arena, config, &model_us, err);
    /* A config that breaks a rule, or a workload that no tiler takes, has no prediction to compare. */
    if (status != TW_OK || model_us <= 0)
        return status == TW_INTERNAL ? status : TW_OK;
    tw_observation *observation = TW_PUSH(g->arena, g->observations);
    if (!observation)
        return tw_fail_memory(err);
    *observation =
        (tw_observation){tw_profile_of(g->context.workload), g->workload, model_us, time_us, backend, is_impossible};
    return TW_OK;
}

static tw_status observe_series(gathering *g, const tw_series *series, tw_error *err)
{
    tw_service *service = g->service;
    size_t count = 0;
    tw_rows rows = tw_options_scan(service->db, series, &(tw_option_scan){0});
    for (tw_measured option; count < CONFIGS_A_WORKLOAD && tw_options_next(&rows, &option);) {
        if (option.standing != TW_TIMED || option.backend != series->backend)
            continue;
        count++;
        TW_TRY(observe(g, option.config, option.backend, option.summary.median_us, false, err));
    }
    TW_TRY(tw_rows_end(&rows, err));
    tw_result impossible;
    TW_TRY(tw_results_find_impossible(service->db, &service->arena, series->number, &impossible, err));
    if (!impossible.config || impossible.backend != series->backend)
        return TW_OK;
    return observe(g, impossible.config, impossible.backend, impossible.time_us, true, err);
}

static tw_status observe_workload(gathering *g, const char *platform, tw_workload *workload, tw_error *err)
{
    TW_TRY(tw_stored_workload_read(g->service->db, &g->service->arena, g->workload, workload, err));
    for (tw_backend backend = 0; backend < TW_BACKEND_COUNT; backend++) {
        tw_series series;
        TW_TRY(tw_service_series(g->service, g->workload, platform, &(tw_inquiry){.backend = backend}, &series, err));
        TW_TRY(observe_series(g, &series, err));
    }
    return TW_OK;
}

tw_status tw_observations_gather(tw_db *db, tw_arena *arena, const tw_platform *platform,
                                 tw_observations *out_observations, tw_error *err)
{
    tw_workload_numbers numbers = {0};
    double end_s = thread_time_s() + MAX_GATHER_S;

    TW_TRY(tw_calibration_workloads(db, arena, platform->name, &numbers, err));
    for (size_t i = 0; i < numbers.count && thread_time_s() < end_s; i++) {
        tw_service step = {.db = db};
        tw_workload workload;
        gathering g = {
            &step, {.workload = &workload, .target = &platform->target}, numbers.items[i], arena, out_observations};
        tw_status status = observe_workload(&g, platform->name, &workload, err);
        tw_service_deinit(&step);
        TW_TRY(status);
    }
    return TW_OK;
}
