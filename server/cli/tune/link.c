#include "server/cli/tune/link.h"

#include <math.h>

#include "tiling/core/clock.h"

#define FIRST_PATIENCE_S 10.0
#define FIRST_PAUSE_S 0.1
#define MAX_PAUSE_S 2.0
#define RENEWALS_PER_LEASE 4

static tw_status send_patiently(tw_link *link, tw_arena *arena, const tw_request *request, const cJSON **out_reply,
                                tw_error *err)
{
    double deadline_s =
        tw_steady_s() + (link->has_connected ? link->patience_s : fmin(link->patience_s, FIRST_PATIENCE_S));
    double pause_s = FIRST_PAUSE_S;
    for (;;) {
        const cJSON *reply;
        if (request->sink)
            rewind(request->sink);
        tw_status status = tw_client_send(link->client, arena, request, out_reply ? out_reply : &reply, err);
        link->has_connected |= status == TW_OK;
        if ((status != TW_BUSY && status != TW_NO_SPACE) || link->interrupt->is_raised || tw_steady_s() >= deadline_s)
            return status;
        if (pause_s == FIRST_PAUSE_S)
            tw_progress_note(link->progress, "%s; retrying", err->message);
        tw_interrupt_sleep(link->interrupt, pause_s);
        pause_s = fmin(2 * pause_s, MAX_PAUSE_S);
    }
}

tw_status tw_link_get(tw_link *link, tw_arena *arena, const char *path, const cJSON **out_reply, tw_error *err)
{
    return send_patiently(link, arena, &(tw_request){"GET", path}, out_reply, err);
}

tw_status tw_link_download(tw_link *link, tw_arena *arena, const char *path, FILE *sink, tw_error *err)
{
    return send_patiently(link, arena, &(tw_request){"GET", path, .sink = sink}, NULL, err);
}

tw_status tw_link_post(tw_link *link, tw_arena *arena, const char *path, const char *body, const cJSON **out_reply,
                       tw_error *err)
{
    return body ? send_patiently(link, arena, &(tw_request){"POST", path, body}, out_reply, err) : tw_fail_memory(err);
}

/* False if it was told to stop meanwhile. */
static bool await_renewal(tw_lease_keeper *keeper)
{
    double due_s = keeper->renewed_s + keeper->lease_s / RENEWALS_PER_LEASE;
    const struct timespec due = {(time_t)due_s, (long)(fmod(due_s, 1) * 1e9)};
    return sem_clockwait(&keeper->stop, CLOCK_MONOTONIC, &due) != 0;
}

/* A renewal that fails needs no more than the next one: at worst the lease passes on, and a late result is kept. */
static void *keep_lease(void *argument)
{
    tw_lease_keeper *keeper = argument;
    while (await_renewal(keeper)) {
        tw_arena arena = {0};
        tw_error err;
        const cJSON *reply;
        for (size_t i = 0; i < keeper->renewal_count; i++)
            tw_client_send(keeper->client, &arena, &keeper->renewals[i], &reply, &err);
        keeper->renewed_s = tw_steady_s();
        tw_arena_deinit(&arena);
    }
    return NULL;
}

tw_status tw_lease_keeper_start(tw_lease_keeper *keeper, tw_error *err)
{
    sem_init(&keeper->stop, 0, 0);
    if (pthread_create(&keeper->thread, NULL, keep_lease, keeper) != 0)
        return tw_fail(err, TW_INTERNAL, "cannot start a thread");
    return TW_OK;
}

void tw_lease_keeper_stop(tw_lease_keeper *keeper)
{
    sem_post(&keeper->stop);
    pthread_join(keeper->thread, NULL);
    sem_destroy(&keeper->stop);
}
