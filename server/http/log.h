/* The request log on standard error. It never blocks: if nobody reads it, lines are dropped and counted. */
#ifndef TW_HTTP_LOG_H
#define TW_HTTP_LOG_H

#include "server/api/call.h"

/* Zeroed, it is ready. For the polling thread alone. */
typedef struct {
    tw_bytes pending;
    size_t dropped;
} tw_log;

/* Adds one line of JSON. It leaves out the query, the headers and the body, any of which could hold a secret. */
void tw_log_request(tw_log *log, const char *method, const char *target, const tw_call *call, double seconds);
void tw_log_flush(tw_log *log);
void tw_log_deinit(tw_log *log);

#endif
