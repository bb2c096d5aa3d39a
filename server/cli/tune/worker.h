/*
 * The loop of one worker: ask, run the command, tell.
 *
 * A failure may be the command's or the device's, and not the config's. So the worker holds failed trials back until
 * a later run succeeds: that of the next trial, or else of a config that is known to work. If none does, it hands
 * them back untold and stops.
 */
#ifndef TW_CLI_TUNE_WORKER_H
#define TW_CLI_TUNE_WORKER_H

#include "server/cli/tune/link.h"
#include "server/cli/tune/process.h"
#include "server/cli/tune/reading.h"

#define TW_DEFAULT_MAX_FAILURES 20
#define TW_DEFAULT_MAX_CRASHES 5

/* For a command that needs more than to be run and read. */
typedef struct {
    /* In place of `tw_process_run`. It may add to the reading, and sets `out_cause` if it gives that a failure. */
    tw_status (*run)(void *context, tw_arena *arena, const cJSON *config, const tw_process *process,
                     tw_reading *reading, tw_process_end *out_end, const char **out_cause, tw_error *err);
    /* A config in a few words, for progress. NULL when memory runs out. */
    const char *(*describe)(void *context, tw_arena *arena, const cJSON *config);
    void *context;
} tw_runner;

typedef struct {
    tw_link link;
    const char *study_path; /* "/studies/ID" */
    const char *platform;   /* The study's. */
    bool is_simulated;      /* Likewise. */
    const char *name;
    char *const *command;
    bool takes_kernel; /* The command runs the kernel that Tilewright writes for each trial. */
    const tw_time_rules *rules;
    double timeout_s;
    int64_t repeats, max_trials;
    /* Trials in a row that may fail while no config is known to work, and those of them that may give no verdict. */
    int64_t max_failures, max_crashes;
    bool echoes;
    const tw_runner *runner; /* Usually NULL. */
} tw_tune_worker;

/* Until the study ends, the worker has done its `max_trials`, or it is interrupted. No trial is left leased. */
tw_status tw_tune_worker_run(tw_tune_worker *worker, tw_error *err);

#endif
