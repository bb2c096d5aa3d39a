#ifndef TW_API_STUDIES_ASK_H
#define TW_API_STUDIES_ASK_H

#include "server/api/call.h"

/* POST /studies/{id}/ask, on a worker. */
tw_status tw_api_ask(tw_call *call, tw_error *err);

#endif
