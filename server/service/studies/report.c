#include "server/service/studies/report.h"

#include <string.h>

#include "server/service/subject.h"

enum { MAX_CURVE_POINTS = 400, MAX_WORKERS = 200, MAX_LISTED_PARTS = 200 };

static tw_status report_part(tw_service *service, const tw_study_part *part, tw_part_report *out_report, tw_error *err)
{
    tw_leaders leaders;
    TW_TRY(tw_service_leaders(service, &part->series, &leaders, err));
    *out_report = (tw_part_report){*part, .noise = leaders.noise};
    out_report->part.best_us = leaders.items[0].summary.median_us;
    for (size_t i = 0; i < leaders.count && i < TW_STUDY_LEADERS; i++) {
        tw_study_leader *leader = &out_report->leaders[i];
        *leader = (tw_study_leader){leaders.items[i].config, leaders.items[i].backend, .is_tied = leaders.is_tied[i]};
        TW_TRY(tw_service_figures(service, &leaders.items[i], &leader->measured, err));
    }
    return TW_OK;
}

tw_status tw_study_summarize(tw_service *service, const tw_study *study, tw_part_report *out_first, tw_error *err)
{
    tw_study_parts parts;
    TW_TRY(tw_studies_parts(service->db, &service->arena, study->number, 1, &parts, err));
    *out_first = (tw_part_report){parts.items[0]};
    return study->plan ? TW_OK : report_part(service, &parts.items[0], out_first, err);
}

tw_status tw_study_make_report(tw_service *service, const tw_study *study, const char *workload_id,
                               tw_study_report *out_report, tw_error *err)
{
    *out_report = (tw_study_report){0};
    tw_study_parts parts;
    TW_TRY(tw_studies_parts(service->db, &service->arena, study->number, -1, &parts, err));
    size_t shown = 0;
    while (workload_id && strcmp(parts.items[shown].workload_id, workload_id) != 0) {
        if (++shown == parts.count)
            return tw_fail(err, TW_NOT_FOUND, "the study does not tune the workload \"%.64s\"", workload_id);
    }
    for (size_t i = 0; i < parts.count && i < MAX_LISTED_PARTS; i++) {
        tw_part_report *report = TW_PUSH(&service->arena, &out_report->parts);
        TW_TRY(report ? report_part(service, &parts.items[i], report, err) : tw_fail_memory(err));
    }
    TW_TRY(report_part(service, &parts.items[shown], &out_report->shown, err));
    TW_TRY(tw_progress_curve(service->db, &service->arena, &parts.items[shown], MAX_CURVE_POINTS, &out_report->curve,
                             err));
    TW_TRY(tw_progress_workers(service->db, &service->arena, study->number, MAX_WORKERS, &out_report->workers, err));
    return tw_progress_told(service->db, study->number, &out_report->told, err);
}
