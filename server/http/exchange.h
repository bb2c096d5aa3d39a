/*
 * One request and its reply on a libmicrohttpd connection. All of this runs on the polling thread. While a call is
 * with the app, its connection is suspended and the polling thread does not touch it.
 */
#ifndef TW_HTTP_EXCHANGE_H
#define TW_HTTP_EXCHANGE_H

#include <microhttpd.h>
#include <pthread.h>

#include "server/http/log.h"
#include "server/http/origin.h"

typedef struct tw_exchange tw_exchange;

/* What the exchanges of one server share. */
typedef struct {
    tw_app *app;
    tw_db *db; /* For access checks, which come before the body is read. */
    tw_origin_policy origins;
    bool is_tls;
    bool is_logging;
    tw_log log;
    bool is_stopping;
    size_t in_flight; /* Exchanges that have begun and not ended. */

    pthread_mutex_t mutex; /* Guards `returned`: the one field that other threads touch. */
    tw_exchange *returned; /* Those whose calls the app has finished. */
    int wake_event;        /* An eventfd, signalled when that list stops being empty. */
} tw_front;

/* Resumes the connections of the returned exchanges. */
void tw_front_resume(tw_front *front);

/* `target` is the request's path and query as sent. NULL when memory runs out. */
tw_exchange *tw_exchange_begin(tw_front *front, struct MHD_Connection *connection, const char *target);
/* The body of libmicrohttpd's access handler. */
enum MHD_Result tw_exchange_step(tw_exchange *exchange, const char *method, const char *data, size_t *size);
/* Whether the client has taken so long to send its request that it should be cut off. A body adds to its grace. */
bool tw_exchange_is_overdue(const tw_exchange *exchange, double now_s, double grace_s);
/* Whether the app has its call. */
bool tw_exchange_is_suspended(const tw_exchange *exchange);
void tw_exchange_end(tw_exchange *exchange);

#endif
