/* The rows that drive dispatch, access checks, body limits, the 405 `Allow` header and the API description. */
#ifndef TW_API_ROUTE_H
#define TW_API_ROUTE_H

#include <stdbool.h>
#include <stdint.h>

#include "tiling/core/error.h"

#define TW_API_PREFIX "/api/v1"

typedef struct tw_call tw_call;

typedef enum { TW_GET, TW_POST, TW_PATCH, TW_DELETE, TW_METHOD_COUNT } tw_method;

/* Each role may do all that those before it may. */
typedef enum { TW_ANYONE, TW_VIEWER, TW_TUNER, TW_REVIEWER, TW_ADMIN, TW_ROLE_COUNT } tw_role;

/* Where a handler runs, and so what its database is. */
typedef enum {
    TW_READER, /* Quick work, on one read-only snapshot. A call with a large body is moved to a worker. */
    TW_WORKER, /* Planning, searching, parsing: read-only, and each query sees the latest commit. */
    TW_WRITER, /* Quick changes, in the writer's transaction. The reply waits for the commit. */
} tw_lane;

/* Digests a large body as it arrives, so that it is never held. It runs on the polling thread and must be quick. */
typedef struct {
    const char *content_type; /* The bodies that it takes; others are kept whole as usual. */
    int64_t body_limit;       /* In place of the route's. */
    void *(*open)(void);      /* NULL when memory runs out. The handler finds the state in `call->filtered`. */
    tw_status (*feed)(void *state, const void *data, size_t size, tw_error *err);
    void (*close)(void *state);
} tw_body_filter;

typedef struct {
    tw_method method;
    const char *pattern; /* Under TW_API_PREFIX. "{name}" takes one segment, and "{path}" all the rest. */
    tw_role least_role;
    tw_lane lane;
    int64_t body_limit;
    tw_status (*handler)(tw_call *call, tw_error *err);
    const char *query; /* The query parameters that it takes, separated by spaces; any other is refused. */
    const tw_body_filter *filter;
} tw_route;

/* What one file of this folder adds to the server. All but `routes` may be left out. */
typedef struct {
    const tw_route *routes; /* Ends with a zeroed row. */
    bool is_at_root;        /* Its patterns are not under TW_API_PREFIX. */
    /* State that its calls share across threads; see `tw_call_state`. NULL when memory runs out. Must be quick. */
    void *(*open)(void);
    void (*close)(void *state);
    /* Called on a worker about once a second while serving, never twice at once. A failure is logged. */
    tw_status (*background)(tw_call *call, tw_error *err);
} tw_resource;

#endif
