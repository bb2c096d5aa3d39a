/* What must be said beside a stored result. */
#ifndef TW_SERVICE_RESULTS_H
#define TW_SERVICE_RESULTS_H

#include "server/formats/marks.h"
#include "server/service/subject.h"

/* Remembers the subject of the last result, which the next in a list tends to share. Start it zeroed; do not copy it.
 */
typedef struct {
    tw_subject subject;
    const char *current_envs[TW_NO_BACKEND + 1]; /* NULL until asked for. */
} tw_result_marker;

tw_status tw_service_mark_result(tw_service *service, tw_result_marker *marker, const tw_result_row *row,
                                 tw_assessment *out_assessment, tw_marks *out_marks, tw_error *err);

#endif
