/* Threads that take calls from a queue, each with a read-only connection of its own. */
#ifndef TW_API_POOL_H
#define TW_API_POOL_H

#include "server/api/call.h"

typedef struct tw_pool tw_pool;

typedef struct {
    size_t thread_count;
    int niceness;               /* Above 0, its threads give way to the others. */
    void (*run)(tw_call *call); /* Called with `call->service.db` set. */
} tw_pool_settings;

tw_status tw_pool_open(const tw_store *store, const tw_pool_settings *settings, tw_pool **out_pool, tw_error *err);
/* Finishes the queued calls. */
void tw_pool_close(tw_pool *pool);
void tw_pool_submit(tw_pool *pool, tw_call *call);
/* Calls that no thread has started on. */
size_t tw_pool_waiting(tw_pool *pool);

#endif
