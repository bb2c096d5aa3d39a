/*
 * A request's body as it arrives. A small one is kept in memory; a larger one goes to a nameless file beside the
 * database, so that many uploads at once cannot use the memory up.
 */
#ifndef TW_HTTP_BODY_H
#define TW_HTTP_BODY_H

#include <stdio.h>

#include "server/api/call.h"

/* Zeroed, it is empty. */
typedef struct {
    int64_t size; /* Bytes received. */
    tw_bytes memory;
    FILE *file;
    void *mapping;
} tw_body;

/* For a routed call, before any bytes. `declared_size` is its Content-Length, or 0. */
tw_status tw_body_begin(tw_call *call, int64_t declared_size, tw_error *err);
tw_status tw_body_add(tw_body *body, tw_call *call, const char *data, size_t size, tw_error *err);
/* Hands the whole body to the call. */
tw_status tw_body_finish(tw_body *body, tw_call *call, tw_error *err);
void tw_body_deinit(tw_body *body);

#endif
