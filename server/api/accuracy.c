/* How well a platform's predictions match its stored results. */
#include "server/service/accuracy.h"
#include "server/api/platforms.h"
#include "server/api/routes.h"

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

static void put_figures(tw_bytes *out, const tw_accuracy_figures *figures)
{
    tw_put_bool(out, "calibrated", figures->is_calibrated);
    tw_put_int(out, "count", (int64_t)figures->built_in.count);
    tw_put_int(out, "outliers", figures->outliers);
    put_error(out, "built_in", &figures->built_in);
    put_error(out, "in_use", &figures->in_use);
}

static void put_point(tw_bytes *out, const tw_accuracy_point *point)
{
    const tw_observation *observation = point->observation;
    tw_put_object(out, NULL);
    tw_put_string(out, "workload", point->workload_id);
    tw_put_string(out, "title", point->title);
    tw_put_string(out, "kind", tw_families[observation->profile.family]->name);
    tw_put_string(out, "backend", tw_backend_names[observation->backend]);
    tw_put_double(out, "measured_us", observation->measured_us);
    tw_put_rounded(out, "built_in_us", observation->model_us);
    tw_put_rounded(out, "predicted_us", point->predicted_us);
    tw_put_bool(out, "outlier", observation->is_outlier);
    tw_end_object(out);
}

static void put_report_fields(tw_bytes *out, const tw_accuracy_report *report)
{
    tw_put_time(out, "fitted_at", report->fitted_ms);
    tw_put_bool(out, "current", report->is_current);
    put_figures(out, &report->all);
    tw_put_array(out, "kinds");
    for (tw_family_index family = 0; family < TW_FAMILY_COUNT; family++) {
        const tw_accuracy_figures *figures = &report->families[family];
        if (figures->built_in.count == 0 && figures->outliers == 0)
            continue;
        tw_put_object(out, NULL);
        tw_put_string(out, "kind", tw_families[family]->name);
        put_figures(out, figures);
        tw_end_object(out);
    }
    tw_end_array(out);
    tw_put_array(out, "points");
    for (size_t i = 0; i < report->points.count; i++)
        put_point(out, &report->points.items[i]);
    tw_end_array(out);
}

static tw_status get_accuracy(tw_call *call, tw_error *err)
{
    tw_platform platform;
    tw_accuracy_report report;
    int backend = TW_NO_BACKEND;
    TW_TRY(tw_service_platform(&call->service, call->params[0], &platform, err));
    TW_TRY(tw_call_query_word(call, "backend", tw_backend_names, &backend, err));
    TW_TRY(tw_service_accuracy(&call->service, &platform, (tw_backend)backend, &report, err));
    tw_put_object(&call->out, NULL);
    tw_put_string(&call->out, "platform", platform.name);
    put_report_fields(&call->out, &report);
    tw_end_object(&call->out);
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
