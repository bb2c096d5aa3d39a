#include "server/service/studies/steer.h"

#include "tiling/core/clock.h"

tw_status tw_study_steer(tw_service *service, tw_study *study, bool is_stopped, tw_error *err)
{
    TW_TRY(tw_studies_steer(service->db, study->number, study->budget, is_stopped, err));
    return tw_studies_get(service->db, &service->arena, study->number, study, err);
}

tw_status tw_trial_change_lease(tw_service *service, tw_trial *trial, int64_t attempt, bool renews, tw_error *err)
{
    if (trial->state != TW_TRIAL_LEASED && trial->state != TW_TRIAL_WAITING)
        return tw_fail(err, TW_CONFLICT, "the trial has no lease any more: its state is \"%s\"",
                       tw_trial_state_names[trial->state]);
    if (attempt != trial->attempt)
        return tw_fail(err, TW_CONFLICT,
                       "the trial has since been leased to another worker; a result is still welcome");
    if (renews && !trial->expires_ms)
        return tw_fail(err, TW_CONFLICT, "nobody holds the trial, so there is no lease to renew; ask for one");
    TW_TRY(tw_trials_renew(service->db, trial->number, renews ? tw_unix_ms() : 0, err));
    return tw_trials_get(service->db, &service->arena, trial->number, trial, err);
}
