/*
 * Trials and their leases. A trial is open until a result names it. An open trial whose
 * lease has run out, was handed back or was never given is *waiting*: the next ask takes it.
 */
#ifndef TW_STORE_TRIALS_H
#define TW_STORE_TRIALS_H

#include "server/store/results.h"
#include "server/store/studies.h"

/* A config that has outlived this many workers may well be what kills them, so it is not offered again. */
#define TW_MAX_LAPSES 5

/* The first five are stored as these numbers. */
typedef enum {
    TW_TRIAL_LEASED,
    TW_TRIAL_SUCCEEDED,
    TW_TRIAL_FAILED,
    TW_TRIAL_ABANDONED, /* After TW_MAX_LAPSES. */
    TW_TRIAL_DROPPED,   /* While it waited, its config was measured or leased elsewhere. It costs no budget. */
    TW_TRIAL_WAITING,   /* Stored as TW_TRIAL_LEASED, and told from that by the time. */
} tw_trial_state;

/* Ends with NULL. */
extern const char *const tw_trial_state_names[];

typedef struct {
    int64_t number, study, part;
    tw_trial_state state;
    tw_series series; /* Its counts are not set. */
    const char *workload_id;
    const char *config;
    tw_backend backend;
    bool is_repeat; /* It measures a leader again, or tries a failed config again. */
    int64_t attempt;
    const char *worker; /* The latest to hold it; may be NULL. */
    int64_t leased_ms, expires_ms;

    /* Once it is told. */
    int64_t result, told_ms;
    tw_result_status status;
    double time_us;
    const char *metrics;
    bool is_retracted, is_impossible;
} tw_trial;

typedef TW_LIST(tw_trial) tw_trial_list;

/* Who asks for how many trials. */
typedef struct {
    int64_t count;
    const char *key, *worker; /* Each may be NULL. */
} tw_lease_request;

/* Adds a waiting trial; or does nothing if it is no repeat, and the config is measured, leased or in the part. */
tw_status tw_trials_add(tw_db *db, int64_t part, const char *config, tw_backend backend, bool is_repeat,
                        bool *out_is_added, tw_error *err);
/* Abandons and drops the waiting trials that are not to be offered again. */
tw_status tw_trials_prune(tw_db *db, int64_t study, int64_t now_ms, tw_error *err);
/* Leases the oldest waiting trials, up to the count, and appends them. */
tw_status tw_trials_lease(tw_db *db, tw_arena *arena, const tw_study *study, const tw_lease_request *request,
                          int64_t now_ms, tw_trial_list *out_trials, tw_error *err);
/* Restarts the lease of an open trial; or, with a `now_ms` of 0, hands it back. */
tw_status tw_trials_renew(tw_db *db, int64_t trial, int64_t now_ms, tw_error *err);
/* Closes the trial that a result, just stored in `series`, tells. */
tw_status tw_trials_tell(tw_db *db, const tw_result *result, int64_t series, tw_error *err);

/* TW_NOT_FOUND if there is none. */
tw_status tw_trials_get(tw_db *db, tw_arena *arena, int64_t number, tw_trial *out_trial, tw_error *err);
/* Appends what an ask with this key was given, each with the attempt that it then had. */
tw_status tw_trials_of_key(tw_db *db, tw_arena *arena, int64_t study, const char *key, tw_trial_list *out_trials,
                           tw_error *err);
/* `state` may be NULL for all. */
tw_status tw_trials_list(tw_db *db, tw_arena *arena, int64_t study, const tw_trial_state *state, tw_page *page,
                         tw_trial_list *out_trials, tw_error *err);
/* Appends those that failed or were abandoned, and are their configs' latest. `trial` is 0, or the only one to look at.
 */
tw_status tw_trials_unsuccessful(tw_db *db, tw_arena *arena, int64_t study, int64_t trial, tw_trial_list *out_trials,
                                 tw_error *err);
tw_status tw_trials_count_waiting(tw_db *db, int64_t study, int64_t now_ms, int64_t *out_count, tw_error *err);
/* When the first lease of the study runs out; 0 if it has none. */
tw_status tw_trials_next_expiry(tw_db *db, int64_t study, int64_t *out_ms, tw_error *err);
/* The trials in which a part has measured this config again, or is about to. */
tw_status tw_trials_count_repeats(tw_db *db, int64_t part, int64_t config, int64_t *out_count, tw_error *err);

#endif
