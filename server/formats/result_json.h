/* A result's own fields as JSON. What it is a result of (workload, platform, config) is the caller's to read. */
#ifndef TW_FORMATS_RESULT_JSON_H
#define TW_FORMATS_RESULT_JSON_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "server/store/results.h"

/* TW_INVALID unless it is finite, positive and at most TW_MAX_TIME_US. */
tw_status tw_time_check(double time_us, tw_error *err);
/* Reads "status", "time_us", "samples_us", "key", "source" and "metrics". */
tw_status tw_result_read_outcome(tw_arena *arena, const cJSON *json, tw_result *result, tw_error *err);
/* Writes every stored field into the open object. */
void tw_put_result_fields(tw_bytes *out, const tw_result_row *row);

#endif
