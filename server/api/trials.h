/* What posting a result needs to know of the trial that it tells. */
#ifndef TW_API_TRIALS_H
#define TW_API_TRIALS_H

#include "server/api/call.h"
#include "server/store/results.h"

/* Sets the result's trial, workload, platform, config and environment. An unknown id is TW_NOT_FOUND. */
tw_status tw_api_trial_resolve(tw_call *call, const char *id, tw_result *result, tw_error *err);

#endif
