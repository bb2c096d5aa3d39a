/* Who is calling, and what they may do. */
#ifndef TW_API_TOKENS_H
#define TW_API_TOKENS_H

#include "server/api/call.h"

#define TW_SESSION_COOKIE "tilewright_session"

/*
 * Sets the call's user and role from a bearer token (or NULL) or else its session, and checks them against its
 * route. Until the first token is made, everyone who can reach the server is its admin.
 */
tw_status tw_api_authorize(tw_call *call, const char *bearer, tw_error *err);

#endif
