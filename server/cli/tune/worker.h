/* The loop of one worker: ask, run the command, tell. */
#ifndef TW_CLI_TUNE_WORKER_H
#define TW_CLI_TUNE_WORKER_H

#include "server/cli/tune/link.h"
#include "server/cli/tune/reading.h"

typedef struct {
    tw_link link;
    const char *study_path; /* "/studies/ID" */
    const char *name;
    char *const *command;
    const tw_time_rules *rules;
    double timeout_s;
    int64_t repeats, max_trials, max_failures;
    bool echoes;
} tw_tune_worker;

/* Until the study ends, the worker has done its `max_trials`, or it is interrupted. No trial is left leased. */
tw_status tw_tune_worker_run(tw_tune_worker *worker, tw_error *err);

#endif
