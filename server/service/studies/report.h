/* How a study stands. What these give is good until the service ends. */
#ifndef TW_SERVICE_STUDIES_REPORT_H
#define TW_SERVICE_STUDIES_REPORT_H

#include "server/formats/result_json.h"
#include "server/service/studies/leaders.h"
#include "server/store/study_progress.h"

typedef struct {
    const char *config; /* NULL if there is no such leader. */
    tw_backend backend;
    tw_measured_figures measured;
    bool is_tied;
} tw_study_leader;

typedef struct {
    tw_study_part part;
    tw_study_leader leaders[TW_STUDY_LEADERS]; /* The best first. */
    double noise;
} tw_part_report;

typedef struct {
    TW_LIST(tw_part_report) parts; /* The first 200. */
    tw_part_report shown;
    tw_curve curve; /* Of the one that is shown. */
    tw_worker_list workers;
    tw_told_counts told;
} tw_study_report;

/* Its first part, with leaders unless the study is of a plan: quick enough for a list. */
tw_status tw_study_summarize(tw_service *service, const tw_study *study, tw_part_report *out_first, tw_error *err);
/* `workload_id` is that of the part to show; NULL for the first. */
tw_status tw_study_make_report(tw_service *service, const tw_study *study, const char *workload_id,
                               tw_study_report *out_report, tw_error *err);

#endif
