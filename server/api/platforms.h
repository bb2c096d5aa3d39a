/* Platforms by name, for every resource. */
#ifndef TW_API_PLATFORMS_H
#define TW_API_PLATFORMS_H

#include "platform/platform.h"
#include "server/api/call.h"

/*
 * A built-in or stored platform, in any letter case; `out_platform->name` is the spelling to store things under. An
 * unknown name is TW_NOT_FOUND, with the nearest one suggested.
 */
tw_status tw_api_platform(tw_call *call, const char *name, tw_platform *out_platform, tw_error *err);
/* The one that a required field of a request's body names. A failure points at the field. */
tw_status tw_api_platform_field(tw_call *call, const cJSON *object, const char *key, tw_platform *out_platform,
                                tw_error *err);
/* The stored spelling of the one that the query parameter "platform" names; NULL if there is no such parameter. */
tw_status tw_api_platform_filter(tw_call *call, const char **out_name, tw_error *err);

#endif
