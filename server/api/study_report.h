/* A study as JSON. */
#ifndef TW_API_STUDY_REPORT_H
#define TW_API_STUDY_REPORT_H

#include "server/api/call.h"
#include "server/store/studies.h"

/* Its settings, its counts and its best config: one object, quick enough for a list. */
tw_status tw_put_study(tw_call *call, const char *key, const tw_study *study, tw_error *err);
/* The same with its workloads, workers and failures, and the leaders and curve of one workload (NULL: the first). */
tw_status tw_put_study_report(tw_call *call, const tw_study *study, const char *workload_id, tw_error *err);

#endif
