/* Trials: telling one, keeping or ending its lease, and listing them. The routes are in studies.c. */
#ifndef TW_API_TRIALS_H
#define TW_API_TRIALS_H

#include "server/api/call.h"
#include "server/store/trials.h"

/* An unknown id is TW_NOT_FOUND. */
tw_status tw_api_trial(tw_call *call, const char *id, tw_trial *out_trial, tw_error *err);

void tw_put_trial(tw_bytes *out, const tw_trial *trial);

tw_status tw_api_get_trial(tw_call *call, tw_error *err);
tw_status tw_api_list_trials(tw_call *call, tw_error *err);
/* Both on the writer. */
tw_status tw_api_renew_trial(tw_call *call, tw_error *err);
tw_status tw_api_release_trial(tw_call *call, tw_error *err);

#endif
