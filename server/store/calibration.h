/* Finds the results that a calibration learns from. No query here reads more than a fixed number of series. */
#ifndef TW_STORE_CALIBRATION_H
#define TW_STORE_CALIBRATION_H

#include "server/store/db.h"

/* A platform is calibrated on the workloads of its newest series, at most this many. */
#define TW_CALIBRATION_SERIES 2048

typedef TW_LIST(int64_t) tw_workload_numbers;

/* The first platform with results whose name sorts after `after`; NULL if there is none. */
tw_status tw_calibration_next_platform(tw_db *db, tw_arena *arena, const char *after, const char **out_platform,
                                       tw_error *err);
/* A number that changes whenever one of those series gains or loses a result. 0 if there are none. */
tw_status tw_calibration_stamp(tw_db *db, const char *platform, int64_t *out_stamp, tw_error *err);
/* The planned workloads of those series, newest first. */
tw_status tw_calibration_workloads(tw_db *db, tw_arena *arena, const char *platform, tw_workload_numbers *out_numbers,
                                   tw_error *err);
tw_status tw_calibration_workload_names(tw_db *db, tw_arena *arena, int64_t number, const char **out_id,
                                        const char **out_title, tw_error *err);

#endif
