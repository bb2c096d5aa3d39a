/* A lock file: the choices of one graph on one platform, for a user's repository. */
#ifndef TW_FORMATS_LOCK_FILE_H
#define TW_FORMATS_LOCK_FILE_H

#include "server/formats/json_read.h"
#include "server/formats/plan_json.h"

#define TW_MAX_LOCK_BYTES (32 << 20)

typedef struct {
    const char *workload; /* Its id. */
    const char *title;
    tw_backend backend; /* TW_NO_BACKEND in a file of release 0.1.0. */
    tw_config config;
} tw_locked_choice;

typedef struct {
    const char *graph;      /* Its fingerprint; in a file of release 0.1.0, its id on the server that wrote the file. */
    const char *graph_name; /* Only a label. */
    const char *platform;
    tw_plan_terms terms;
    TW_LIST(tw_locked_choice) choices;
} tw_lock_file;

/* Borrows from `json`. */
tw_status tw_lock_file_read(tw_arena *arena, const cJSON *json, tw_lock_file *out_lock, tw_error *err);
/* One choice a line, and nothing that changes unless the graph or a choice does. */
void tw_put_lock_file(tw_bytes *out, const tw_lock_file *lock);
void tw_put_locked_choice(tw_bytes *out, const char *key, const tw_locked_choice *choice);

#endif
