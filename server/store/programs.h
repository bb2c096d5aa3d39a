/* The scripts and timelines of programs. A program itself is a custom workload. */
#ifndef TW_STORE_PROGRAMS_H
#define TW_STORE_PROGRAMS_H

#include "server/store/db.h"

typedef struct {
    int64_t number; /* 0 if a look-up found none. */
    int64_t workload;
    const char *text;
} tw_script_row;

/* Stores it unless its text is there, makes it its workload's latest, and sets its number. */
tw_status tw_scripts_add(tw_db *db, tw_script_row *script, tw_error *err);
/* The workload's script of that number; for 0, its latest. */
tw_status tw_scripts_find(tw_db *db, tw_arena *arena, int64_t workload, int64_t number, tw_script_row *out_script,
                          tw_error *err);

typedef struct {
    int64_t workload;
    const char *platform;
    bool is_simulated;
    const char *config;
} tw_trace_key;

tw_status tw_traces_put(tw_db *db, const tw_trace_key *key, const char *launches, tw_error *err);
/* Gives NULL if there is none. */
tw_status tw_traces_find(tw_db *db, tw_arena *arena, const tw_trace_key *key, const char **out_launches, tw_error *err);

#endif
