/* The user's command as one trial runs it: with the config in its arguments and in its environment. */
#ifndef TW_CLI_TUNE_INVOCATION_H
#define TW_CLI_TUNE_INVOCATION_H

#include "server/formats/json_read.h"

typedef struct {
    char **argv, **environment; /* Both end with NULL. */
    const char *config;         /* As JSON. */
    const char *warning;        /* NULL, or that a placeholder looks misspelt. */
} tw_invocation;

/* `json` is the config. `definition` is that of a planned workload, or NULL for a custom one. */
tw_status tw_invocation_build(tw_arena *arena, char *const *command, const char *trial, const cJSON *json,
                              const char *definition, tw_invocation *out_invocation, tw_error *err);

#endif
