/* Results: added, listed and retracted, never edited. Adding and retracting keep the options' summaries in step. */
#ifndef TW_STORE_RESULTS_H
#define TW_STORE_RESULTS_H

#include "server/store/db.h"

/* Eleven days: a time past it is a mistake of units, or a tuner's marker for a failure. */
#define TW_MAX_TIME_US 1e12
#define TW_MAX_SAMPLES 10000

/* Stored as these numbers. */
typedef enum {
    TW_RESULT_OK,
    TW_RESULT_COMPILE_ERROR,
    TW_RESULT_RUNTIME_ERROR,
    TW_RESULT_WRONG,
    TW_RESULT_TIMEOUT,
} tw_result_status;

/* Ends with NULL. */
extern const char *const tw_result_status_names[];

typedef struct {
    int64_t workload;     /* Its number. */
    const char *platform; /* Its canonical name. */
    const char *env;      /* Canonical JSON, or TW_NO_ENV. */
    const char *config;   /* Canonical JSON, or TW_VENDOR_CONFIG. */
    tw_result_status status;
    const double *samples_us; /* At least one for a success, none for a failure; each in (0, TW_MAX_TIME_US]. */
    size_t sample_count;

    /* Each of these may be NULL or 0. */
    const char *key; /* A second result with it, in the same series, is a duplicate. */
    const char *author;
    const char *source;
    const char *metrics; /* A JSON object. */
    int64_t trial;       /* A second result for it is a duplicate. */
    int64_t import;
    int64_t created_ms; /* 0 for now. With one of its own, it is a duplicate of a stored result that has the same. */

    /* Set by the store. */
    int64_t number; /* 0 for a duplicate. */
    double time_us; /* The median of the samples. */
} tw_result;

typedef struct {
    tw_result result;
    const char *workload_id, *workload_title;
    const char *retraction_reason; /* NULL while it stands. */
    const char *retracted_by;
    int64_t retracted_ms;
} tw_result_row;

typedef TW_LIST(tw_result_row) tw_result_rows;

/* Each may be left NULL, 0 or false. */
typedef struct {
    int64_t number;
    int64_t workload;
    const char *platform;
    const char *env;
    const char *config; /* Only with a workload. */
    bool has_status;    /* Only with a workload. */
    tw_result_status status;
    int64_t import;
    bool retracted; /* The retracted ones, in place of those that stand. */
} tw_result_filter;

/* Results in order of arrival, for a chart of bounded size. */
typedef struct {
    int64_t count, failure_count;
    int64_t last_ms;
    double min_us, max_us; /* 0 if all failed. */
} tw_history_bucket;

/* Adds those that are not duplicates, and counts them. Its work in memory is freed before it returns. */
tw_status tw_results_add(tw_db *db, tw_result *results, size_t count, int64_t *out_stored, tw_error *err);
/* Retracts the results that stand and have the filter's `number` or `import`, and counts them. */
tw_status tw_results_retract(tw_db *db, const tw_result_filter *filter, const char *reason, const char *author,
                             int64_t *out_count, tw_error *err);

tw_status tw_results_count(tw_db *db, const tw_result_filter *filter, int64_t *out_count, tw_error *err);
/* Appends one page, newest first. It leaves `page->total` to `tw_results_count`. */
tw_status tw_results_list(tw_db *db, tw_arena *arena, const tw_result_filter *filter, tw_page *page,
                          tw_result_rows *out_rows, tw_error *err);
/* Appends up to `limit` results numbered in (`after`, `last`], oldest first. */
tw_status tw_results_list_after(tw_db *db, tw_arena *arena, const tw_result_filter *filter, int64_t after, int64_t last,
                                int64_t limit, tw_result_rows *out_rows, tw_error *err);
tw_status tw_results_last_number(tw_db *db, int64_t *out_number, tw_error *err);
/* Spreads a series' results over buckets of `bucket_size` each. The vendor's kernel is counted but not timed. */
tw_status tw_results_history(tw_db *db, int64_t series, int64_t bucket_size, tw_history_bucket *out_buckets,
                             size_t bucket_count, tw_error *err);

#endif
