#include "server/service/results.h"

#include <string.h>

#include "server/service/judge.h"

tw_status tw_service_filter_by_config(tw_service *service, const char *workload_id, const char *config,
                                      tw_result_filter *filter, tw_error *err)
{
    const cJSON *json;
    tw_series_list newest = {0};
    TW_TRY(tw_json_parse(&service->arena, config, strlen(config), &json, err));
    TW_TRY(tw_series_list_of(service->db, &service->arena, filter->workload, filter->platform, 1, &newest, err));
    tw_subject subject = {.unpredictable = "it has no results"};
    TW_TRY(newest.count ? tw_subject_by_names(service, workload_id, newest.items[0].platform, &subject, err)
                        : tw_service_workload_by_id(service, workload_id, &subject.workload, err));
    tw_backend backend = filter->backend ? *filter->backend : TW_NO_BACKEND;
    return tw_subject_config(service, &subject, json, &backend, &filter->config, err);
}

static tw_status is_stale(tw_service *service, tw_result_marker *marker, const tw_result *result, bool *out_is,
                          tw_error *err)
{
    tw_backend backend = tw_is_vendor_config(result->config) ? TW_NO_BACKEND : result->backend;
    if (!marker->current_envs[backend]) {
        tw_series current;
        TW_TRY(tw_service_series(service, result->workload, result->platform, &(tw_inquiry){.backend = backend},
                                 &current, err));
        marker->current_envs[backend] = current.env;
    }
    *out_is = strcmp(marker->current_envs[backend], result->env) != 0;
    return TW_OK;
}

tw_status tw_service_mark_result(tw_service *service, tw_result_marker *marker, const tw_result_row *row,
                                 tw_assessment *out_assessment, tw_marks *out_marks, tw_error *err)
{
    const tw_result *result = &row->result;
    tw_subject *subject = &marker->subject;
    if (subject->workload.row.number != result->workload || strcmp(subject->platform.name, result->platform) != 0) {
        *marker = (tw_result_marker){0};
        TW_TRY(tw_subject_by_names(service, row->workload_id, result->platform, subject, err));
    }
    TW_TRY(tw_subject_assess(subject, result->config, result->backend, out_assessment, err));
    *out_marks = (tw_marks){{[TW_MARK_INVALID] = out_assessment->verdict.violations.count > 0,
                             [TW_MARK_IMPOSSIBLE] = result->is_impossible,
                             [TW_MARK_IMPLAUSIBLE] = result->is_implausible,
                             [TW_MARK_SIMULATED] = result->is_simulated}};
    if (result->is_simulated)
        return TW_OK;
    return is_stale(service, marker, result, &out_marks->has[TW_MARK_STALE], err);
}
