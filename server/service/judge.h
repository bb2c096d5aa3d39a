/* Puts the stored results of a workload on a platform before tiling/evidence/judge.h. Nothing else ranks options. */
#ifndef TW_SERVICE_JUDGE_H
#define TW_SERVICE_JUDGE_H

#include "server/service/service.h"
#include "server/store/choices.h"
#include "server/store/options.h"

/* Which results to judge by. */
typedef struct {
    const char *env;    /* Canonical JSON; NULL for the current one. */
    tw_backend backend; /* TW_NO_BACKEND for either. */
    bool is_simulated;  /* The simulator's times, in place of the measured ones. */
} tw_inquiry;

#define TW_USUAL_INQUIRY ((tw_inquiry){.backend = TW_NO_BACKEND})

/* `workload` is its number, or 0 if it is not stored. The series' number is 0 if no result answers the inquiry. */
tw_status tw_service_series(tw_service *service, int64_t workload, const char *platform, const tw_inquiry *inquiry,
                            tw_series *out_series, tw_error *err);

/* What the evidence says that a kernel should use: the choice, or else the best. */
typedef struct {
    tw_series series;
    /* The one asked for, or else that of the choice or the best. TW_NO_BACKEND if nothing settles it. */
    tw_backend backend;
    tw_choice choice;   /* Zeroed if there is none, it gave a wrong result, or it is the other backend's. */
    tw_measured best;   /* Its config is NULL if no option is TW_TIMED. */
    tw_measured vendor; /* A baseline, never a pick. */
} tw_ruling;

tw_status tw_service_rule(tw_service *service, int64_t workload, const char *platform, const tw_inquiry *inquiry,
                          tw_ruling *out_ruling, tw_error *err);

#define TW_MAX_LEADERS 16

/* Options that are TW_TIMED, never the vendor's kernel: the best, and then the others by median. */
typedef struct {
    tw_measured items[TW_MAX_LEADERS];
    size_t count;
    bool is_tied[TW_MAX_LEADERS]; /* With the best; for the best, with any other. */
    double noise;                 /* The typical deviation of a sample, as a fraction; 0 if none has been seen. */
} tw_leaders;

tw_status tw_service_leaders(tw_service *service, const tw_series *series, tw_leaders *out_leaders, tw_error *err);
/* The first of them alone, for less work. Its config is NULL if there is none. */
tw_status tw_service_best(tw_service *service, const tw_series *series, tw_measured *out_best, tw_error *err);
/* How `a` stands against `b`. */
tw_status tw_service_compare(tw_service *service, const tw_measured *a, const tw_measured *b,
                             tw_comparison *out_comparison, tw_error *err);
/* Whether an option has a faster median than the best, and is not yet believed. */
bool tw_is_unconfirmed(const tw_measured *option, const tw_measured *best);

#endif
