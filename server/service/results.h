/* Stored results: finding those of a config, and what must be said beside each. */
#ifndef TW_SERVICE_RESULTS_H
#define TW_SERVICE_RESULTS_H

#include "server/formats/marks.h"
#include "server/service/subject.h"
#include "server/store/results.h"

/*
 * Narrows a filter that has its workload to one config, given as JSON in any spelling. The canonical form depends on
 * the chip: where the filter names none, it is the one that last ran the workload.
 */
tw_status tw_service_filter_by_config(tw_service *service, const char *workload_id, const char *config,
                                      tw_result_filter *filter, tw_error *err);

/* Remembers the subject of the last result, which the next in a list tends to share. Start it zeroed; do not copy it.
 */
typedef struct {
    tw_subject subject;
    const char *current_envs[TW_NO_BACKEND + 1]; /* NULL until asked for. */
} tw_result_marker;

tw_status tw_service_mark_result(tw_service *service, tw_result_marker *marker, const tw_result_row *row,
                                 tw_assessment *out_assessment, tw_marks *out_marks, tw_error *err);

#endif
