#ifndef TW_API_STUDIES_CREATE_H
#define TW_API_STUDIES_CREATE_H

#include "server/api/call.h"

#define TW_MAX_BUDGET 1000000000

/* POST /studies, on a worker. */
tw_status tw_api_create_study(tw_call *call, tw_error *err);

#endif
