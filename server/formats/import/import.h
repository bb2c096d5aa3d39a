/*
 * Result files of profilers and tuners. A reader turns each row into a result as POST /results takes it, so that
 * imported results pass the same checks as posted ones.
 */
#ifndef TW_IMPORT_IMPORT_H
#define TW_IMPORT_IMPORT_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "tiling/graph/workload.h"

typedef struct {
    size_t line;
    const char *why;
} tw_skipped_row;

typedef struct tw_import tw_import;

struct tw_import {
    /* From the caller. */
    tw_arena *arena;
    const char *text; /* A NUL follows it. */
    size_t size;
    const char *platform; /* What the user said of the file; each may be NULL. */
    const char *workload; /* An id. */
    const tw_workload *planned;
    const char *env;   /* JSON. */
    const char *order; /* What the numbers of a PyPTO tuner's row are. */
    void *context;
    /* Makes a workload known to later rows, and gives its id. */
    tw_status (*define)(tw_import *import, const char *definition, const char **out_id, tw_error *err);
    /* Takes one result, which is good only for the call. `created_ms` is 0 unless the file keeps it. */
    tw_status (*take)(tw_import *import, const cJSON *result, int64_t created_ms, tw_error *err);

    /* The outcome. */
    const char *format;
    size_t rows;
    size_t skipped_count;
    TW_LIST(tw_skipped_row) skipped; /* The first TW_MAX_LISTED_SKIPS. */
    const char *needs;               /* After a failure: what the user must still say, or NULL. */

    /* For server/formats/import/row.h. */
    bool is_refused; /* The failure in hand is the whole file's, not one row's. */
    tw_bytes row;
    tw_arena row_arena;
    tw_arena count_arena;
    tw_map row_counts; /* In `count_arena`. */
};

#define TW_MAX_IMPORT_ROWS 1000000
#define TW_MAX_LISTED_SKIPS 100000

/* A guess from its lines, for making room. */
size_t tw_import_expected_rows(const tw_import *import);
/* Tells the format from the content, and reads every row. A row that cannot be used is listed, not a failure. */
tw_status tw_import_read(tw_import *import, tw_error *err);

#endif
