/* A worker's calls to the API. Each is safe to repeat, so they are retried while the server is away. */
#ifndef TW_CLI_TUNE_LINK_H
#define TW_CLI_TUNE_LINK_H

#include <semaphore.h>

#include "server/cli/client.h"
#include "server/cli/tune/interrupt.h"
#include "server/cli/tune/progress.h"

typedef struct {
    tw_client *client;
    const tw_interrupt *interrupt;
    tw_progress *progress;
    double patience_s;
    bool has_connected; /* Until then the patience is short, since the URL may be wrong. */
} tw_link;

/* A NULL path or POST body is out of memory. `out_reply` may be NULL. */
tw_status tw_link_get(tw_link *link, tw_arena *arena, const char *path, const cJSON **out_reply, tw_error *err);
tw_status tw_link_download(tw_link *link, tw_arena *arena, const char *path, FILE *sink, tw_error *err);
tw_status tw_link_post(tw_link *link, tw_arena *arena, const char *path, const char *body, const cJSON **out_reply,
                       tw_error *err);

/* Renews leases from a thread of its own, so that a slow server never delays a time-out. */
typedef struct {
    tw_client *client; /* The keeper's alone until it stops. */
    const tw_request *renewals;
    size_t renewal_count;
    double lease_s;
    double renewed_s; /* When the oldest of the leases began or was last renewed, by `tw_steady_s`. */
    sem_t stop;
    pthread_t thread;
} tw_lease_keeper;

/* Set the first five fields. */
tw_status tw_lease_keeper_start(tw_lease_keeper *keeper, tw_error *err);
void tw_lease_keeper_stop(tw_lease_keeper *keeper);

#endif
