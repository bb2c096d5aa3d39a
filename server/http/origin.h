/* Keeps other sites out: a page elsewhere must not reach the server through its user's browser. */
#ifndef TW_HTTP_ORIGIN_H
#define TW_HTTP_ORIGIN_H

#include <stdbool.h>

#include "tiling/core/error.h"

typedef struct {
    bool is_loopback;       /* The server listens on loopback only, so it knows every name that it has. */
    const char *public_url; /* Where a proxy shows it, or NULL. */
} tw_origin_policy;

/* Checks the Host, Origin and Sec-Fetch-Site headers, each NULL if absent. A foreign one is TW_FORBIDDEN. */
tw_status tw_origin_check(const tw_origin_policy *policy, const char *host, const char *origin, const char *fetch_site,
                          tw_error *err);

#endif
