/* Platforms as requests name them. */
#ifndef TW_API_PLATFORMS_H
#define TW_API_PLATFORMS_H

#include "server/api/call.h"
#include "server/service/platforms.h"

/* The stored spelling of the one that the query parameter "platform" names; NULL if there is no such parameter. */
tw_status tw_api_platform_filter(tw_call *call, const char **out_name, tw_error *err);

#endif
