/* Changes to a study that is under way, and to the leases of its trials. All are for the writer. */
#ifndef TW_SERVICE_STUDIES_STEER_H
#define TW_SERVICE_STUDIES_STEER_H

#include "server/service/service.h"
#include "server/store/trials.h"

/* Stores the study's `budget`, and reads it afresh. */
tw_status tw_study_steer(tw_service *service, tw_study *study, bool is_stopped, tw_error *err);
/*
 * Restarts a trial's lease or hands it back, and reads it afresh. TW_CONFLICT if it has passed from `attempt` to
 * another worker. A lease that has run out is still its holder's until another ask takes the trial.
 */
tw_status tw_trial_change_lease(tw_service *service, tw_trial *trial, int64_t attempt, bool renews, tw_error *err);

#endif
