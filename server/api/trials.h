/* Trials: asking for them, keeping or ending a lease, and listing them. The routes are in studies.c. */
#ifndef TW_API_TRIALS_H
#define TW_API_TRIALS_H

#include "server/api/call.h"

/* On a worker. */
tw_status tw_api_ask(tw_call *call, tw_error *err);
tw_status tw_api_get_trial(tw_call *call, tw_error *err);
tw_status tw_api_list_trials(tw_call *call, tw_error *err);
/* Both on the writer. */
tw_status tw_api_renew_trial(tw_call *call, tw_error *err);
tw_status tw_api_release_trial(tw_call *call, tw_error *err);

#endif
