/*
 * Fits live in memory and are made again after a restart, in the background. A service holds the fit that it started
 * with, so one plan never mixes two. Lock order: `refit_mutex`, then `list_mutex`.
 */
#include "server/service/calibration.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "server/service/observations.h"
#include "server/service/platforms.h"
#include "server/store/calibration.h"
#include "tiling/core/clock.h"

/* While results stream in, a platform rests this many times as long as its last refit took, or at most so long. */
#define REST_FACTOR 8
#define MAX_REST_S 60
/* A refit quicker than this needs no rest. */
#define QUICK_REFIT_S 0.25

typedef struct held_fit {
    LIST_ENTRY(held_fit) link;
    atomic_int holders; /* Services, and the list while it is the platform's newest. */
    char platform[TW_MAX_PLATFORM_NAME + 1];
    int64_t stamp;
    double rest_until_s;
    tw_arena arena;
    tw_platform_fit fit;
} held_fit;

struct tw_calibrations {
    pthread_mutex_t refit_mutex; /* One refit at a time. */
    pthread_mutex_t list_mutex;
    LIST_HEAD(, held_fit) fits;
};

static void release(void *held)
{
    held_fit *fit = held;

    if (fit && --fit->holders == 0) {
        tw_arena_deinit(&fit->arena);
        free(fit);
    }
}

tw_calibrations *tw_calibrations_open(void)
{
    tw_calibrations *all = calloc(1, sizeof *all);

    if (all) {
        pthread_mutex_init(&all->refit_mutex, NULL);
        pthread_mutex_init(&all->list_mutex, NULL);
    }
    return all;
}

void tw_calibrations_close(tw_calibrations *all)
{
    if (!all)
        return;
    for (held_fit *fit = LIST_FIRST(&all->fits), *next; fit; fit = next) {
        next = LIST_NEXT(fit, link);
        release(fit);
    }
    free(all);
}

/* The platform's newest fit, or NULL. Release it. */
static held_fit *hold(tw_calibrations *all, const char *platform)
{
    pthread_mutex_lock(&all->list_mutex);
    held_fit *fit = LIST_FIRST(&all->fits);
    while (fit && strcmp(fit->platform, platform) != 0)
        fit = LIST_NEXT(fit, link);
    if (fit)
        fit->holders++;
    pthread_mutex_unlock(&all->list_mutex);
    return fit;
}

static tw_status make_fit(tw_db *db, const tw_platform *platform, held_fit *made, tw_error *err)
{
    tw_arena scratch = {0};
    tw_observations gathered = {0};
    tw_status status = tw_observations_gather(db, &scratch, platform, &gathered, err);
    tw_observation *kept = tw_arena_copy(&made->arena, gathered.items, gathered.count, sizeof *kept);

    tw_arena_deinit(&scratch);
    TW_TRY(status);
    if (!kept)
        return tw_fail_memory(err);
    made->fit = (tw_platform_fit){.observations = kept, .observation_count = gathered.count, .fitted_ms = tw_unix_ms()};
    return tw_calibration_fit(&made->arena, kept, gathered.count, &made->fit.calibration, err);
}

/* Puts a new fit in the place of `old`, which may be NULL. */
static tw_status replace_fit(tw_service *service, const tw_platform *platform, int64_t stamp, held_fit *old,
                             tw_error *err)
{
    tw_calibrations *all = service->shared->calibrations;
    held_fit *made = calloc(1, sizeof *made);
    double start_s = tw_steady_s();

    if (!made)
        return tw_fail_memory(err);
    made->holders = 1;
    made->stamp = stamp;
    memcpy(made->platform, platform->name, sizeof made->platform);
    if (make_fit(service->db, platform, made, err) != TW_OK) {
        release(made);
        return err->status;
    }
    double taken_s = tw_steady_s() - start_s;
    if (taken_s > QUICK_REFIT_S)
        made->rest_until_s = start_s + taken_s + fmin(REST_FACTOR * taken_s, MAX_REST_S);

    pthread_mutex_lock(&all->list_mutex);
    if (old) {
        LIST_REMOVE(old, link);
        old->holders--; /* The caller still holds it. */
    }
    LIST_INSERT_HEAD(&all->fits, made, link);
    pthread_mutex_unlock(&all->list_mutex);
    return TW_OK;
}

/* `out_stamp` is that of the results as they stood before any refit. */
static tw_status refit_if_due(tw_service *service, const tw_platform *platform, int64_t *out_stamp, tw_error *err)
{
    tw_calibrations *all = service->shared->calibrations;

    pthread_mutex_lock(&all->refit_mutex);
    held_fit *old = hold(all, platform->name);
    tw_status status = tw_calibration_stamp(service->db, platform->name, out_stamp, err);
    if (status == TW_OK && (!old || (old->stamp != *out_stamp && tw_steady_s() >= old->rest_until_s)))
        status = replace_fit(service, platform, *out_stamp, old, err);
    pthread_mutex_unlock(&all->refit_mutex);
    release(old);
    return status;
}

tw_status tw_service_refit_platforms(tw_service *service, tw_error *err)
{
    const char *name = "";

    for (;;) {
        tw_platform platform;
        int64_t stamp;
        TW_TRY(tw_calibration_next_platform(service->db, &service->arena, name, &name, err));
        if (!name)
            return TW_OK;
        if (tw_service_platform(service, name, &platform, err) == TW_OK &&
            tw_platform_check_plannable(&platform, err) == TW_OK)
            TW_TRY(refit_if_due(service, &platform, &stamp, err));
    }
}

/* A derived chip that has no results of its own takes its base's. */
static tw_status find_calibration(tw_service *service, const tw_platform *platform, bool refits,
                                  const tw_calibration **out_calibration, tw_error *err)
{
    int64_t stamp;
    if (refits)
        TW_TRY(refit_if_due(service, platform, &stamp, err));
    held_fit *newest = hold(service->shared->calibrations, platform->name);

    if (*platform->base && !(newest && newest->fit.observation_count > 0)) {
        tw_platform base;
        release(newest);
        *out_calibration = NULL;
        TW_TRY(tw_service_platform(service, platform->base, &base, err));
        return base.target.arch == platform->target.arch
                   ? find_calibration(service, &base, refits, out_calibration, err)
                   : TW_OK;
    }
    *out_calibration = newest ? newest->fit.calibration : NULL;
    return newest ? tw_service_hold(service, release, newest, err) : TW_OK;
}

tw_status tw_service_calibration(tw_service *service, const tw_platform *platform,
                                 const tw_calibration **out_calibration, tw_error *err)
{
    return find_calibration(service, platform, false, out_calibration, err);
}

tw_status tw_service_fresh_calibration(tw_service *service, const tw_platform *platform,
                                       const tw_calibration **out_calibration, tw_error *err)
{
    TW_TRY(tw_platform_check_plannable(platform, err));
    return find_calibration(service, platform, true, out_calibration, err);
}

tw_status tw_service_platform_fit(tw_service *service, const tw_platform *platform, const tw_platform_fit **out_fit,
                                  bool *out_is_current, tw_error *err)
{
    int64_t stamp;

    TW_TRY(tw_platform_check_plannable(platform, err));
    TW_TRY(refit_if_due(service, platform, &stamp, err));
    held_fit *newest = hold(service->shared->calibrations, platform->name);
    *out_fit = &newest->fit;
    *out_is_current = newest->stamp == stamp;
    return tw_service_hold(service, release, newest, err);
}
