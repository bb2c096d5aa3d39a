/* A result's own fields as JSON. What it is a result of (workload, platform, config) is the caller's to read. */
#ifndef TW_FORMATS_RESULT_JSON_H
#define TW_FORMATS_RESULT_JSON_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "server/formats/result.h"

/* TW_INVALID unless it is finite, positive and at most TW_MAX_TIME_US. */
tw_status tw_time_check(double time_us, tw_error *err);
/* The limits of `tw_result_read_outcome`, for a result that did not come as JSON. */
tw_status tw_result_check(const tw_result *result, tw_error *err);
/* Reads "status", "time_us", "samples_us", "simulated", "key", "source" and "metrics", borrowing nothing from `json`.
 */
tw_status tw_result_read_outcome(tw_arena *arena, const cJSON *json, tw_result *result, tw_error *err);
/* An array of its samples, in units of `unit_us`. */
void tw_put_samples(tw_bytes *out, const char *key, const tw_result *result, double unit_us);
/* Writes into the open object the fields that mean the same in any database. */
void tw_put_portable_result_fields(tw_bytes *out, const tw_result_row *row);
/* Writes every stored field into the open object. */
void tw_put_result_fields(tw_bytes *out, const tw_result_row *row);

/* What the samples of one option come to. Zeroed, it has none. */
typedef struct {
    double median_us;
    int64_t sample_count, result_count;
    double low_us, high_us; /* The median's 95% interval; 0 if the samples are too few. */
} tw_measured_figures;

void tw_put_measured_figures(tw_bytes *out, const char *key, const tw_measured_figures *figures);

#endif
