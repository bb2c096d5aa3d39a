#include "server/api/trials.h"

tw_status tw_api_trial_resolve(tw_call *call, const char *id, tw_result *result, tw_error *err)
{
    (void)call, (void)result;
    return tw_fail(err, TW_NOT_FOUND, "no trial has the id \"%.64s\"", id);
}
