/* The summary of each option in a series. What they mean is for server/service/judge.h to say. */
#ifndef TW_STORE_OPTIONS_H
#define TW_STORE_OPTIONS_H

#include "server/store/series.h"
#include "server/store/summary.h"

typedef struct {
    const char *config; /* Canonical JSON; NULL if a look-up found no result. */
    tw_backend backend;
    tw_summary summary;
    tw_standing standing;
} tw_measured;

typedef TW_LIST(tw_measured) tw_measured_list;

/* Whether the config `c` is in a view under the backend `backend`. The vendor's kernel is in every one. */
#define TW_IN_VIEW(c, backend) \
    "(" backend " < 0 OR " c ".backend IN (" backend ", -1) OR " c ".text = '" TW_VENDOR_CONFIG "')"

/* Part of a series' options. Zeroed, it is all that are ranked: those whose results in this series are TW_TIMED. */
typedef struct {
    bool is_unranked; /* The others instead. */
    double most_us;
    int64_t least_samples;
} tw_option_scan;

/* Fastest first. Read them with `tw_options_next`, whose config is borrowed until the next, then end the rows. */
tw_rows tw_options_scan(tw_db *db, const tw_series *series, const tw_option_scan *scan);
bool tw_options_next(tw_rows *rows, tw_measured *out_option);
/* Ranked or not. */
tw_status tw_options_count(tw_db *db, const tw_series *series, int64_t *out_count, tw_error *err);
/*
 * Its standing is set even if the config has no result in this series. In a view of either backend, a config that
 * has results under both is taken as PyPTO's.
 */
tw_status tw_options_find(tw_db *db, const tw_series *series, const char *config, tw_measured *out_option,
                          tw_error *err);
/* The number of a config, which is added if it is new. */
tw_status tw_configs_add(tw_db *db, const char *text, tw_backend backend, int64_t *out_number, tw_error *err);

#endif
