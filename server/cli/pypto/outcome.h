/* What `tilewright pypto tune` prints at the end, from the reply of GET /programs/{id}. */
#ifndef TW_CLI_PYPTO_OUTCOME_H
#define TW_CLI_PYPTO_OUTCOME_H

#include "server/formats/json_read.h"

typedef struct {
    const cJSON *study, *program;
    const char *patch_path; /* NULL if none was asked for. */
    double confirmed_us;    /* Of the patched script; 0 if it was not run. */
} tw_tuning_outcome;

/* Whether the best config differs from the script, and is faster. */
bool tw_outcome_is_gain(const cJSON *program);
tw_status tw_outcome_print(const tw_tuning_outcome *outcome, bool as_json, tw_error *err);

#endif
