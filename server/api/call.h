/*
 * One request and its reply, whether it came over HTTP or from a command. One thread has it at a time.
 *
 * A handler reads the request, writes JSON to `call->out` and returns TW_OK; or it returns a failure, which becomes
 * a problem document in place of anything written.
 */
#ifndef TW_API_CALL_H
#define TW_API_CALL_H

#include <time.h>

#include "server/api/route.h"
#include "server/formats/id.h"
#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "server/service/service.h"
#include "tiling/core/arithmetic.h"

#define TW_MAX_PATH_PARAMS 2
#define TW_DEFAULT_PAGE 100
#define TW_MAX_PAGE 1000

typedef struct tw_app tw_app;

typedef struct {
    const char *name, *value;
} tw_pair;

/* More of a handler, run elsewhere or later. */
typedef tw_status tw_call_step(tw_call *call, void *context, tw_error *err);

struct tw_call {
    tw_app *app;
    tw_service service; /* Lasts until the reply has been sent. Its database depends on the thread; see `tw_lane`. */

    /* The request. */
    const tw_resource *resource;
    const tw_route *route;
    const char *params[TW_MAX_PATH_PARAMS]; /* What the pattern's braces matched, decoded. */
    TW_LIST(tw_pair) query;
    const char *content_type; /* In lower case, without parameters; "" if there is none. */
    const char *body;         /* A NUL follows it. */
    size_t body_size;
    void *filtered;      /* The state of the route's filter, if that took the body. */
    const char *user;    /* The token's name; NULL where access control is off. */
    tw_role role;        /* TW_ADMIN where access control is off. */
    const char *session; /* The sign-in cookie, or NULL. */
    bool is_secure;      /* The browser reaches us over TLS. */
    /* Optional: whether the client has hung up. Whichever thread has the call may ask. */
    bool (*is_abandoned)(const tw_call *call);

    /* The reply. */
    int status;             /* 200 unless the handler sets it. */
    const char *reply_type; /* JSON unless the handler sets it. */
    tw_bytes out;
    const char *static_body; /* In place of `out`: bytes that never go away. */
    size_t static_size;
    TW_LIST(tw_pair) headers;
    tw_bytes problem;   /* See `tw_call_problem`. */
    int failure_status; /* For a failure whose HTTP status does not follow from its `tw_status`. */

    /* For server/api/app.c. */
    tw_error err;
    tw_arena request_arena; /* On a worker: what the service's arena held when the call arrived. */
    enum { TW_BRIEF, TW_LONG, TW_PUT_OFF, TW_SET_APART } pace;
    clockid_t work_clock; /* The processor time of its worker, */
    double worked_s;      /* and what that was when it started. */
    double checked_s;
    tw_call_step *deferred, *stream;
    void *deferred_context, *stream_context;
    tw_write write;
    void (*finished)(tw_call *call);
    void *finished_context;
    tw_call *next;
};

/* The body, parsed. */
tw_status tw_call_json(tw_call *call, const cJSON **out_json, tw_error *err);
/* The same, as an object with only these keys. An empty body counts as `{}`. */
tw_status tw_call_object(tw_call *call, const char *const *keys, const cJSON **out_json, tw_error *err);

/* A query parameter; NULL if it is absent or empty. The others leave their output as it was in that case. */
const char *tw_call_query(const tw_call *call, const char *name);
tw_status tw_call_query_required(const tw_call *call, const char *name, const char **out_value, tw_error *err);
tw_status tw_call_query_int(const tw_call *call, const char *name, int64_t min, int64_t max, int64_t *out_value,
                            tw_error *err);
tw_status tw_call_query_word(const tw_call *call, const char *name, const char *const *words, int *out_index,
                             tw_error *err);

/* Reads `limit` and `cursor`, and `offset` and `sort` where the route takes them. */
tw_status tw_call_page(const tw_call *call, tw_page *out_page, tw_error *err);
/* Bracket the items of a list reply. Other fields may follow `tw_end_list`; the caller then closes the object. */
void tw_put_list(tw_bytes *out, const char *plural);
void tw_end_list(tw_bytes *out, const tw_page *page);

/* Adds a header to the reply. Both strings must last as long as the call; a NULL value is out of memory. */
tw_status tw_call_header(tw_call *call, const char *name, const char *value, tw_error *err);
/* Makes the reply a file to save. `file_name` is our own text, never a user's. */
tw_status tw_call_attachment(tw_call *call, const char *media_type, const char *file_name, tw_error *err);
/* The open object of the problem document, for a handler that is about to fail to add fields to. */
tw_bytes *tw_call_problem(tw_call *call);
/* Replaces the reply with the problem document of `call->err`. */
void tw_call_fail(tw_call *call);
/* Frees what the call holds, but not the call. */
void tw_call_deinit(tw_call *call);

/* What the resource's `open` returned. */
void *tw_call_state(const tw_call *call, const tw_resource *resource);

/* For a worker: `tw_service_write`, for a step that needs the call. */
tw_status tw_call_write(tw_call *call, tw_call_step *step, void *context, tw_error *err);
/* The same without holding a thread: `step` runs once the handler has returned TW_OK, and writes the reply. */
void tw_call_defer_write(tw_call *call, tw_call_step *step, void *context);
/*
 * Sends a long reply in parts, the first being what the handler wrote. Each time the client has taken a part, `step`
 * runs on a worker and writes the next to the emptied `call->out`, until it writes nothing. No query stays open in
 * between, so a slow client holds up nothing.
 */
void tw_call_stream(tw_call *call, tw_call_step *step, void *context);

#endif
