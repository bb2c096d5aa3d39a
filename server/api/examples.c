#include "server/api/examples.h"

tw_status tw_api_plan_examples(tw_call *call, tw_error *err)
{
    (void)call;
    return tw_fail(err, TW_UNSUPPORTED, "the examples are not written yet");
}
