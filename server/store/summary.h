/*
 * Keeps each option's exact median as results come and go, in time that does not grow with its history. The samples
 * lie in order, and the option remembers how many are under its median, so any rank near it is a short walk away.
 */
#ifndef TW_STORE_SUMMARY_H
#define TW_STORE_SUMMARY_H

#include "server/store/db.h"

/* The `rank_us` of an option that has no time, or gave a wrong result. */
#define TW_UNRANKED_US 1e300

typedef struct {
    int64_t series, config;
    double median_us; /* 0 if it has no sample. */
    int64_t below;
    int64_t sample_count, result_count, failure_count, wrong_count;
} tw_summary;

/* The columns of `options o` that `tw_summary_of_row` reads. */
#define TW_SUMMARY_COLUMNS                                                                                   \
    "o.series, o.config, iif(o.sample_count, coalesce(o.median_us, o.rank_us), 0), o.below, o.sample_count," \
    " o.result_count, o.failure_count, o.wrong_count"
#define TW_SUMMARY_COLUMN_COUNT 8

tw_summary tw_summary_of_row(const tw_rows *rows);

/* To change an option: load it, count samples and results in or out, then save it. */
tw_status tw_summary_load(tw_db *db, int64_t series, int64_t config, tw_summary *out_summary, tw_error *err);
/* `change` is 1 or -1. */
tw_status tw_summary_count_sample(tw_db *db, tw_summary *summary, double time_us, int change, tw_error *err);
tw_status tw_summary_save(tw_db *db, tw_summary *summary, tw_error *err);

/* The sample at `rank`, counting from 0 in ascending order. */
tw_status tw_summary_sample_at(tw_db *db, const tw_summary *summary, int64_t rank, double *out_time_us, tw_error *err);

#endif
