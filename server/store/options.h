/* What has been measured: the series of a workload, and the summary of each option in one. */
#ifndef TW_STORE_OPTIONS_H
#define TW_STORE_OPTIONS_H

#include "server/formats/result.h"
#include "server/store/summary.h"

/* The results that may be compared with each other. */
typedef struct {
    int64_t number; /* 0 if there are none. */
    int64_t workload;
    const char *platform;
    const char *env; /* Canonical JSON. */
    int64_t result_count;
    int64_t last_result;
} tw_series;

typedef TW_LIST(tw_series) tw_series_list;

typedef struct {
    const char *config; /* Canonical JSON; NULL if a look-up found none. */
    tw_summary summary;
    bool ever_wrong;        /* It gave a wrong result on this platform, in any environment. */
    double low_us, high_us; /* Set by `tw_options_interval`. */
} tw_measured;

typedef TW_LIST(tw_measured) tw_measured_list;

typedef enum { TW_NOT_MEASURED, TW_FASTER, TW_SLOWER, TW_TIE } tw_comparison;

/* With fewer samples on either side, no difference is called real. */
#define TW_MIN_COMPARED_SAMPLES 3

/* The series that have results, the one with the newest result first. `platform` may be NULL for all. */
tw_status tw_series_of_workload(tw_db *db, tw_arena *arena, int64_t workload, const char *platform, size_t limit,
                                tw_series_list *out_series, tw_error *err);
/* With a NULL `env`, the current series: that of the newest result, a tile's for preference over the vendor's. */
tw_status tw_series_find(tw_db *db, tw_arena *arena, int64_t workload, const char *platform, const char *env,
                         tw_series *out_series, tw_error *err);

/* Ranked options have a time and no wrong result in this series; the others have only failed, or were wrong. */
tw_status tw_options_count(tw_db *db, const tw_series *series, bool ranked, int64_t *out_count, tw_error *err);
/* Appends them, fastest first. A negative limit gives all. */
tw_status tw_options_list(tw_db *db, tw_arena *arena, const tw_series *series, bool ranked, int64_t offset,
                          int64_t limit, tw_measured_list *out_options, tw_error *err);
/* `ever_wrong` is set even if the config has no result in this series. */
tw_status tw_options_find(tw_db *db, const tw_series *series, const char *config, tw_measured *out_option,
                          tw_error *err);
/* The 95% interval of the median, free of any assumed distribution. It stays 0 below six samples. */
tw_status tw_options_interval(tw_db *db, tw_measured *option, tw_error *err);
/*
 * How `a` stands against `b`. One is faster only if their intervals (below six samples, their whole ranges) do not
 * meet and their medians differ by more than 1%; anything less is a tie.
 */
tw_status tw_options_compare(tw_db *db, const tw_measured *a, const tw_measured *b, tw_comparison *out_comparison,
                             tw_error *err);

#endif
