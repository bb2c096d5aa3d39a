#include "server/service/plan_evidence.h"

#include <string.h>

#include "server/formats/config_json.h"
#include "server/service/calibration.h"
#include "server/store/choices.h"
#include "server/store/options.h"
#include "server/store/plans.h"

/* The first measured option nearly always serves. */
#define OPTIONS_PER_QUERY 8

typedef struct {
    tw_db *db;
    tw_arena *arena;
    tw_series series;
} series_reader;

static tw_status find_runs(void *state, tw_backend backend, const tw_config *config, tw_runs *out_runs, tw_error *err)
{
    (void)backend;
    series_reader *reader = state;
    const char *canonical = tw_config_text(reader->arena, config);
    if (!canonical)
        return tw_fail_memory(err);
    tw_measured option;
    TW_TRY(tw_options_find(reader->db, &reader->series, canonical, &option, err));
    *out_runs = (tw_runs){
        .was_tried = option.config != NULL,
        .gave_wrong_result = option.ever_wrong,
        .median_us = option.summary.median_us,
        .count = option.summary.sample_count,
    };
    return TW_OK;
}

static tw_status read_config(tw_arena *arena, const char *text, const tw_config **out_config, tw_error *err)
{
    tw_config *config = TW_NEW(arena, tw_config, 1);
    if (!config)
        return tw_fail_memory(err);
    *out_config = config;
    return tw_config_of_text(arena, text, config, err);
}

static tw_status find_fastest(const series_reader *reader, const tw_config **out_config, tw_error *err)
{
    for (int64_t offset = 0;; offset += OPTIONS_PER_QUERY) {
        tw_measured_list options = {0};
        TW_TRY(tw_options_list(reader->db, reader->arena, &reader->series, true, offset, OPTIONS_PER_QUERY, &options,
                               err));
        for (size_t i = 0; i < options.count; i++)
            if (!options.items[i].ever_wrong && strcmp(options.items[i].config, TW_VENDOR_CONFIG) != 0)
                return read_config(reader->arena, options.items[i].config, out_config, err);
        if (options.count < OPTIONS_PER_QUERY)
            return TW_OK;
    }
}

static tw_status read_evidence(const tw_stored_evidence *stored, tw_arena *arena, int64_t workload,
                               tw_evidence *evidence, tw_error *err)
{
    tw_db *db = stored->service->db;
    tw_choice choice;
    TW_TRY(tw_choices_find(db, arena, workload, stored->platform, &choice, err));
    if (choice.proposal)
        TW_TRY(read_config(arena, choice.config, &evidence->approved, err));

    series_reader *reader = TW_NEW(arena, series_reader, 1);
    if (!reader)
        return tw_fail_memory(err);
    *reader = (series_reader){.db = db, .arena = arena};
    TW_TRY(tw_series_find(db, &stored->service->arena, workload, stored->platform, stored->env, &reader->series, err));
    if (!reader->series.number)
        return TW_OK;
    evidence->env = reader->series.env;
    tw_measured vendor;
    TW_TRY(tw_options_find(db, &reader->series, TW_VENDOR_CONFIG, &vendor, err));
    evidence->vendor_us = vendor.summary.median_us;
    evidence->find_runs = find_runs;
    evidence->state = reader;
    return find_fastest(reader, &evidence->fastest, err);
}

static tw_status find_evidence(void *user, tw_arena *arena, const tw_workload *workload, tw_backend backend,
                               tw_evidence *out_evidence, tw_error *err)
{
    (void)backend;
    tw_stored_evidence *stored = user;
    tw_service *service = stored->service;
    tw_consulted_workload *consulted = TW_PUSH(&service->arena, &stored->consulted);
    if (!consulted)
        return tw_fail_memory(err);
    TW_TRY(tw_service_workload_of_kernel(service, workload, &consulted->workload, err));
    consulted->workload.planned = NULL; /* The planner only lends it. */
    int64_t number = consulted->workload.row.number;
    TW_TRY(tw_plans_read_stamp(service->db, &service->arena, number, stored->platform, &consulted->stamp, err));
    *out_evidence = (tw_evidence){0};
    return number ? read_evidence(stored, arena, number, out_evidence, err) : TW_OK;
}

tw_status tw_stored_evidence_attach(tw_stored_evidence *out_stored, tw_service *service, const tw_platform *platform,
                                    const char *env, tw_plan_request *request, tw_error *err)
{
    /* Not whichever fit the background has reached: the same results must give the same plan. */
    const tw_platform_fit *fit;
    bool is_current;
    TW_TRY(tw_service_platform_fit(service, platform, &fit, &is_current, err));
    *out_stored = (tw_stored_evidence){service, platform->name, env};
    request->calibration = fit->calibration;
    request->find_evidence = find_evidence;
    request->user = out_stored;
    return TW_OK;
}
