/* The approved config of a workload on a platform. */
#ifndef TW_STORE_CHOICES_H
#define TW_STORE_CHOICES_H

#include "server/store/series.h"

typedef struct {
    int64_t proposal;   /* 0 if no choice stands. */
    const char *config; /* Canonical JSON. */
    tw_backend backend;
} tw_choice;

tw_status tw_choices_find(tw_db *db, tw_arena *arena, int64_t workload, const char *platform, tw_choice *out_choice,
                          tw_error *err);

#endif
