/* The statements that refile a format 1 database, for server/service/upgrade.c. All run in its one transaction. */
#ifndef TW_STORE_UPGRADE_H
#define TW_STORE_UPGRADE_H

#include "server/store/series.h"

typedef TW_LIST(int64_t) tw_row_numbers;

/* A workload on a platform that has a series or a proposal. */
typedef struct {
    int64_t workload;
    const char *workload_id, *platform;
} tw_stored_subject;

typedef TW_LIST(tw_stored_subject) tw_stored_subjects;

typedef struct {
    const char *text;
    double least_us, most_us; /* Of its results; 0 if none has a time. */
} tw_stored_config;

typedef TW_LIST(tw_stored_config) tw_stored_configs;

typedef struct {
    const char *text;
    tw_backend backend;
    double floor_us, ceiling_us; /* Its results under the one are impossible, and over the other implausible. */
} tw_move;

tw_status tw_upgrade_begin(tw_db *db, tw_error *err);
/* The planned workloads. */
tw_status tw_upgrade_workloads(tw_db *db, tw_arena *arena, tw_row_numbers *out_numbers, tw_error *err);
tw_status tw_upgrade_set_kinship(tw_db *db, int64_t workload, const char *kinship, tw_error *err);
/* Those of planned workloads. */
tw_status tw_upgrade_subjects(tw_db *db, tw_arena *arena, tw_stored_subjects *out_subjects, tw_error *err);
/* Each that a result, a trial or a proposal of the subject names. */
tw_status tw_upgrade_configs(tw_db *db, tw_arena *arena, const tw_stored_subject *subject,
                             tw_stored_configs *out_configs, tw_error *err);
/* Notes where a config goes. */
tw_status tw_upgrade_move(tw_db *db, const tw_stored_subject *subject, const char *old_text, const tw_move *move,
                          tw_error *err);
/* Makes the moves, and counts every series afresh. */
tw_status tw_upgrade_finish(tw_db *db, tw_arena *arena, tw_error *err);

#endif
