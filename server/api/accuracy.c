/* How well a platform's predictions match its stored results. */
#include "server/api/platforms.h"
#include "server/api/routes.h"
#include "server/service/calibration.h"
#include "server/store/calibration.h"

#define MAX_POINTS 500
#define ALL_KINDS TW_FAMILY_COUNT

static bool is_of_kind(const tw_observation *observation, tw_family_index kind)
{
    return kind == ALL_KINDS || observation->profile.family == kind;
}

static bool is_corrected(const tw_platform_fit *fit, const tw_observation *observation)
{
    return tw_calibration_covers(fit->calibration, observation->backend, observation->profile.family);
}

static bool is_calibrated(const tw_platform_fit *fit, tw_family_index kind)
{
    for (size_t i = 0; i < fit->observation_count; i++) {
        if (is_of_kind(&fit->observations[i], kind) && is_corrected(fit, &fit->observations[i]))
            return true;
    }
    return false;
}

/* What is predicted today, but by a fit that did not see the result itself. */
static double predicted_us(const tw_platform_fit *fit, const tw_observation *observation)
{
    return is_corrected(fit, observation) ? observation->held_out_us : observation->model_us;
}

/* `ratios` has room for every observation. */
static tw_accuracy accuracy_of(const tw_platform_fit *fit, tw_family_index kind, bool is_built_in, double *ratios)
{
    size_t count = 0;

    for (size_t i = 0; i < fit->observation_count; i++) {
        const tw_observation *observation = &fit->observations[i];
        if (is_of_kind(observation, kind) && !observation->is_outlier)
            ratios[count++] =
                (is_built_in ? observation->model_us : predicted_us(fit, observation)) / observation->measured_us;
    }
    return tw_accuracy_of(ratios, count);
}

static void put_error(tw_bytes *out, const char *key, const tw_accuracy *accuracy)
{
    if (accuracy->count == 0) {
        tw_put_null(out, key);
        return;
    }
    tw_put_object(out, key);
    tw_put_rounded(out, "median_error", accuracy->median_error);
    tw_put_rounded(out, "p90_error", accuracy->p90_error);
    tw_put_rounded(out, "median_ratio", accuracy->median_ratio);
    tw_end_object(out);
}

static int64_t count_of_kind(const tw_platform_fit *fit, tw_family_index kind)
{
    int64_t count = 0;

    for (size_t i = 0; i < fit->observation_count; i++)
        count += is_of_kind(&fit->observations[i], kind);
    return count;
}

static void put_figures(tw_bytes *out, const tw_platform_fit *fit, tw_family_index kind, double *ratios)
{
    tw_accuracy built_in = accuracy_of(fit, kind, true, ratios), in_use = accuracy_of(fit, kind, false, ratios);

    tw_put_bool(out, "calibrated", is_calibrated(fit, kind));
    tw_put_int(out, "count", (int64_t)built_in.count);
    tw_put_int(out, "outliers", count_of_kind(fit, kind) - (int64_t)built_in.count);
    put_error(out, "built_in", &built_in);
    put_error(out, "in_use", &in_use);
}

static tw_status put_point(tw_call *call, const tw_platform_fit *fit, const tw_observation *observation, tw_error *err)
{
    tw_bytes *out = &call->out;
    const char *id, *title;

    TW_TRY(
        tw_calibration_workload_names(call->service.db, &call->service.arena, observation->workload, &id, &title, err));
    tw_put_object(out, NULL);
    tw_put_string(out, "workload", id);
    tw_put_string(out, "title", title);
    tw_put_string(out, "kind", tw_families[observation->profile.family]->name);
    tw_put_string(out, "backend", tw_backend_names[observation->backend]);
    tw_put_double(out, "measured_us", observation->measured_us);
    tw_put_rounded(out, "built_in_us", observation->model_us);
    tw_put_rounded(out, "predicted_us", predicted_us(fit, observation));
    tw_put_bool(out, "outlier", observation->is_outlier);
    tw_end_object(out);
    return TW_OK;
}

static tw_status put_points(tw_call *call, const tw_platform_fit *fit, tw_error *err)
{
    size_t count = fit->observation_count < MAX_POINTS ? fit->observation_count : MAX_POINTS;

    tw_put_array(&call->out, "points");
    for (size_t i = 0; i < count; i++)
        TW_TRY(put_point(call, fit, &fit->observations[i * fit->observation_count / count], err));
    tw_end_array(&call->out);
    return TW_OK;
}

/* Leaves only the observations of the backend that the query names, if it names one. */
static tw_status narrow(tw_call *call, tw_platform_fit *fit, tw_error *err)
{
    int backend = -1;
    TW_TRY(tw_call_query_word(call, "backend", tw_backend_names, &backend, err));
    if (backend < 0)
        return TW_OK;
    tw_observation *kept = TW_NEW(&call->service.arena, tw_observation, fit->observation_count);
    size_t count = 0;
    if (!kept)
        return tw_fail_memory(err);
    for (size_t i = 0; i < fit->observation_count; i++) {
        if ((int)fit->observations[i].backend == backend)
            kept[count++] = fit->observations[i];
    }
    fit->observations = kept;
    fit->observation_count = count;
    return TW_OK;
}

static tw_status get_accuracy(tw_call *call, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_platform platform;
    const tw_platform_fit *fit;
    bool is_current;

    TW_TRY(tw_service_platform(&call->service, call->params[0], &platform, err));
    TW_TRY(tw_service_platform_fit(&call->service, &platform, &fit, &is_current, err));
    tw_platform_fit shown = *fit;
    TW_TRY(narrow(call, &shown, err));
    fit = &shown;
    double *ratios = TW_NEW(&call->service.arena, double, fit->observation_count);
    if (!ratios)
        return tw_fail_memory(err);
    tw_put_object(out, NULL);
    tw_put_string(out, "platform", platform.name);
    tw_put_time(out, "fitted_at", fit->fitted_ms);
    tw_put_bool(out, "current", is_current);
    put_figures(out, fit, ALL_KINDS, ratios);
    tw_put_array(out, "kinds");
    for (tw_family_index kind = 0; kind < TW_FAMILY_COUNT; kind++) {
        if (count_of_kind(fit, kind) == 0)
            continue;
        tw_put_object(out, NULL);
        tw_put_string(out, "kind", tw_families[kind]->name);
        put_figures(out, fit, kind, ratios);
        tw_end_object(out);
    }
    tw_end_array(out);
    TW_TRY(put_points(call, fit, err));
    tw_end_object(out);
    return TW_OK;
}

static tw_status refit_platforms(tw_call *call, tw_error *err)
{
    return tw_service_refit_platforms(&call->service, err);
}

static const tw_route routes[] = {
    {TW_GET, "/platforms/{name}/accuracy", TW_VIEWER, TW_WORKER, 0, get_accuracy, "backend"},
    {0},
};

const tw_resource tw_accuracy_resource = {.routes = routes, .background = refit_platforms};
