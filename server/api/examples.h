/* The example graphs that a first start shows. */
#ifndef TW_API_EXAMPLES_H
#define TW_API_EXAMPLES_H

#include "server/api/call.h"

/* Stores and plans them, as a worker's call would. Doing so again adds nothing. */
tw_status tw_api_plan_examples(tw_call *call, tw_error *err);

#endif
