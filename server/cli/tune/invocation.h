/* The user's command as one trial runs it: with the config in its arguments and in its environment. */
#ifndef TW_CLI_TUNE_INVOCATION_H
#define TW_CLI_TUNE_INVOCATION_H

#include "server/formats/json_read.h"

typedef struct {
    char **argv, **environment; /* Both end with NULL. */
    const char *config;         /* As JSON. */
    const char *warning;        /* NULL, or that a placeholder looks misspelt. */
} tw_invocation;

typedef struct {
    const char *id;
    const cJSON *config;
    const char *definition; /* Of a planned workload; NULL for a custom one. */
    const char *kernel;     /* NULL, or the path of its kernel's file. */
    bool is_simulated;
} tw_trial_facts;

tw_status tw_invocation_build(tw_arena *arena, char *const *command, const tw_trial_facts *trial,
                              tw_invocation *out_invocation, tw_error *err);

#endif
