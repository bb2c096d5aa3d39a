/* What was measured elsewhere that a study can start from. */
#ifndef TW_SERVICE_STUDIES_HISTORY_H
#define TW_SERVICE_STUDIES_HISTORY_H

#include "server/service/studies/space.h"

typedef struct {
    tw_history items[TW_MAX_HISTORIES];
    size_t count;
} tw_histories;

/*
 * The same workload on other platforms and in other environments, then similar workloads, nearest first. The result
 * is good until the service ends, and may lag a few of the part's trials behind the store.
 */
tw_status tw_study_histories(tw_service *service, const tw_study_part *part, const tw_study_space *space,
                             const tw_histories **out_histories, tw_error *err);

#endif
