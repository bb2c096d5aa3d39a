#include "server/service/accuracy.h"

#include "server/store/calibration.h"

#define ALL_FAMILIES TW_FAMILY_COUNT

typedef struct {
    const tw_calibration *calibration;
    const tw_observation **items;
    size_t count;
    double *built_in_ratios, *in_use_ratios; /* Room for one for each item. */
} selection;

static bool is_corrected(const selection *chosen, const tw_observation *observation)
{
    return tw_calibration_covers(chosen->calibration, observation->backend, observation->profile.family);
}

static double predicted_us(const selection *chosen, const tw_observation *observation)
{
    return is_corrected(chosen, observation) ? observation->held_out_us : observation->model_us;
}

static tw_accuracy_figures figures_of(const selection *chosen, tw_family_index family)
{
    tw_accuracy_figures figures = {0};
    size_t count = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        const tw_observation *observation = chosen->items[i];
        if (family != ALL_FAMILIES && observation->profile.family != family)
            continue;
        figures.is_calibrated |= is_corrected(chosen, observation);
        figures.outliers += observation->is_outlier;
        if (observation->is_outlier)
            continue;
        chosen->built_in_ratios[count] = observation->model_us / observation->measured_us;
        chosen->in_use_ratios[count++] = predicted_us(chosen, observation) / observation->measured_us;
    }
    figures.built_in = tw_accuracy_of(chosen->built_in_ratios, count);
    figures.in_use = tw_accuracy_of(chosen->in_use_ratios, count);
    return figures;
}

static bool is_only_family(const selection *chosen, tw_family_index family)
{
    for (size_t i = 0; i < chosen->count; i++) {
        if (chosen->items[i]->profile.family != family)
            return false;
    }
    return true;
}

static tw_status add_points(tw_service *service, const selection *chosen, tw_accuracy_report *report, tw_error *err)
{
    size_t count = chosen->count < TW_MAX_ACCURACY_POINTS ? chosen->count : TW_MAX_ACCURACY_POINTS;
    for (size_t i = 0; i < count; i++) {
        const tw_observation *observation = chosen->items[i * chosen->count / count];
        tw_accuracy_point *point = TW_PUSH(&service->arena, &report->points);
        if (!point)
            return tw_fail_memory(err);
        *point = (tw_accuracy_point){observation, .predicted_us = predicted_us(chosen, observation)};
        TW_TRY(tw_calibration_workload_names(service->db, &service->arena, observation->workload, &point->workload_id,
                                             &point->title, err));
    }
    return TW_OK;
}

tw_status tw_service_accuracy(tw_service *service, const tw_platform *platform, tw_backend backend,
                              tw_accuracy_report *out_report, tw_error *err)
{
    const tw_platform_fit *fit;
    *out_report = (tw_accuracy_report){0};
    TW_TRY(tw_service_platform_fit(service, platform, &fit, &out_report->is_current, err));
    tw_arena *arena = &service->arena;
    size_t room = fit->observation_count;
    selection chosen = {fit->calibration, TW_NEW(arena, const tw_observation *, room), 0, TW_NEW(arena, double, room),
                        TW_NEW(arena, double, room)};
    if (!chosen.items || !chosen.built_in_ratios || !chosen.in_use_ratios)
        return tw_fail_memory(err);
    for (size_t i = 0; i < room; i++) {
        if (backend == TW_NO_BACKEND || fit->observations[i].backend == backend)
            chosen.items[chosen.count++] = &fit->observations[i];
    }
    out_report->fitted_ms = fit->fitted_ms;
    out_report->all = figures_of(&chosen, ALL_FAMILIES);
    for (tw_family_index family = 0; family < TW_FAMILY_COUNT; family++)
        out_report->families[family] = is_only_family(&chosen, family) ? out_report->all : figures_of(&chosen, family);
    return add_points(service, &chosen, out_report, err);
}
