/* An import's results, checked and waiting on disk for the writer. They go in and come out a part at a time. */
#ifndef TW_SERVICE_IMPORTS_STAGING_H
#define TW_SERVICE_IMPORTS_STAGING_H

#include "server/service/imports/spool.h"
#include "server/service/workloads.h"
#include "server/store/results.h"

typedef struct {
    tw_known_workload known; /* What is needed to store it. */
    const char *likeness;    /* NULL unless it is a launch's, and has one. */
} tw_staged_workload;

typedef struct {
    tw_result result;
    size_t workload;    /* Its place in the part's workloads. */
    const char *moment; /* As in `tw_row`. */
} tw_staged_result;

typedef struct {
    TW_LIST(tw_staged_workload) workloads;
    TW_LIST(tw_staged_result) results;
} tw_staged_part;

typedef struct {
    tw_spool spool;
    tw_bytes starts; /* Of its parts. */
    size_t result_count;
    /* What follows from the file by our rules, and so may have been filed otherwise by format 1. */
    bool finds_workloads, has_tiles;
    const char *timelines; /* Of the one result of a trace, or NULL. */
} tw_staging;

/* `first` is the place of the part's first result in the whole import. */
typedef tw_status tw_part_visitor(void *context, tw_arena *arena, tw_staged_part *part, size_t first, tw_error *err);

void tw_staging_close(tw_staging *staging);
tw_status tw_staging_add(tw_staging *staging, const tw_staged_part *part, tw_error *err);
/*
 * Visits the parts from the one that holds result `from`.
 * Each part, and the arena that it is in, lasts only for its visit.
 */
tw_status tw_staging_visit(tw_staging *staging, size_t from, tw_part_visitor *visit, void *context, tw_error *err);

#endif
