#include "server/formats/result_json.h"

#include <math.h>
#include <string.h>

enum { MAX_KEY_BYTES = 256, MAX_SOURCE_BYTES = 512, MAX_METRICS = 256, MAX_METRICS_BYTES = 16 << 10 };

tw_status tw_time_check(double time_us, tw_error *err)
{
    if (time_us > 0 && time_us <= TW_MAX_TIME_US)
        return TW_OK;
    return tw_fail(
        err, TW_INVALID,
        "a time must be finite, positive and at most %g microseconds, not %g; for a failed run, send a status",
        TW_MAX_TIME_US, time_us);
}

static tw_status check_length(const char *text, const char *key, size_t max_bytes, tw_error *err)
{
    if (!text || strlen(text) <= max_bytes)
        return TW_OK;
    return tw_at_key(tw_fail(err, TW_INVALID, "longer than the limit of %zu bytes", max_bytes), key, err);
}

tw_status tw_result_check(const tw_result *result, tw_error *err)
{
    if ((result->status == TW_RESULT_OK) != (result->sample_count > 0) || result->sample_count > TW_MAX_SAMPLES)
        return tw_fail(err, TW_INVALID, "a success has 1 to %d times, and a failure has none", TW_MAX_SAMPLES);
    for (size_t i = 0; i < result->sample_count; i++)
        TW_TRY(tw_time_check(result->samples_us[i], err));
    TW_TRY(check_length(result->key, "key", MAX_KEY_BYTES, err));
    TW_TRY(check_length(result->source, "source", MAX_SOURCE_BYTES, err));
    return check_length(result->metrics, "metrics", MAX_METRICS_BYTES, err);
}

static tw_status read_time(const cJSON *json, double *out_time_us, tw_error *err)
{
    TW_TRY(tw_json_double(json, out_time_us, err));
    return tw_time_check(*out_time_us, err);
}

static tw_status read_one_sample(tw_arena *arena, const cJSON *json, tw_result *result, tw_error *err)
{
    double *time_us = TW_NEW(arena, double, 1);
    result->samples_us = time_us;
    result->sample_count = 1;
    return time_us ? read_time(json, time_us, err) : tw_fail_memory(err);
}

static tw_status read_samples(tw_arena *arena, const cJSON *json, tw_result *result, tw_error *err)
{
    TW_TRY(tw_json_array(json, TW_MAX_SAMPLES, &result->sample_count, err));
    if (result->sample_count == 0)
        return tw_fail(err, TW_INVALID, "expected at least one time");
    double *samples_us = TW_NEW(arena, double, result->sample_count);
    if (!samples_us)
        return tw_fail_memory(err);
    result->samples_us = samples_us;
    size_t index = 0;
    const cJSON *sample;
    cJSON_ArrayForEach(sample, json) {
        TW_TRY(tw_at_index(read_time(sample, &samples_us[index], err), index, err));
        index++;
    }
    return TW_OK;
}

static tw_status read_metrics(tw_arena *arena, const cJSON *json, tw_result *result, tw_error *err)
{
    size_t count;
    TW_TRY(tw_json_dictionary(arena, json, MAX_METRICS, &count, err));
    if (count == 0)
        return TW_OK;
    return (result->metrics = tw_json_text(arena, json)) ? TW_OK : tw_fail_memory(err);
}

static tw_status read_text(tw_arena *arena, const cJSON *json, const char *key, size_t max_bytes, const char **out_text,
                           tw_error *err)
{
    return tw_at_key(tw_json_label(arena, tw_json_get(json, key), max_bytes, out_text, err), key, err);
}

tw_status tw_result_read_outcome(tw_arena *arena, const cJSON *json, tw_result *result, tw_error *err)
{
    int status = TW_RESULT_OK;
    TW_TRY(tw_json_field_word(json, "status", TW_OPTIONAL, tw_result_status_names, &status, err));
    result->status = (tw_result_status)status;
    const cJSON *time = tw_json_get(json, "time_us"), *samples = tw_json_get(json, "samples_us");
    if ((time != NULL) + (samples != NULL) + (status != TW_RESULT_OK) != 1)
        return tw_fail(err, TW_INVALID,
                       "a result has exactly one of \"time_us\", \"samples_us\" and a failing \"status\"");
    if (time)
        TW_TRY(tw_at_key(read_one_sample(arena, time, result, err), "time_us", err));
    if (samples)
        TW_TRY(tw_at_key(read_samples(arena, samples, result, err), "samples_us", err));

    TW_TRY(tw_json_field_bool(json, "simulated", TW_OPTIONAL, &result->is_simulated, err));
    TW_TRY(read_text(arena, json, "key", MAX_KEY_BYTES, &result->key, err));
    TW_TRY(read_text(arena, json, "source", MAX_SOURCE_BYTES, &result->source, err));
    const cJSON *metrics = tw_json_get(json, "metrics");
    if (metrics)
        TW_TRY(tw_at_key(read_metrics(arena, metrics, result, err), "metrics", err));
    return tw_result_check(result, err);
}

void tw_put_samples(tw_bytes *out, const char *key, const tw_result *result, double unit_us)
{
    tw_put_array(out, key);
    for (size_t i = 0; i < result->sample_count; i++)
        tw_put_double(out, NULL, result->samples_us[i] / unit_us);
    tw_end_array(out);
}

void tw_put_portable_result_fields(tw_bytes *out, const tw_result_row *row)
{
    const tw_result *result = &row->result;
    tw_put_string(out, "workload", row->workload_id);
    tw_put_string(out, "platform", result->platform);
    tw_put_raw(out, "env", result->env);
    tw_put_raw(out, "config", result->config);
    tw_put_string(out, "backend", tw_backend_names[result->backend]);
    tw_put_bool(out, "simulated", result->is_simulated);
    tw_put_string(out, "status", tw_result_status_names[result->status]);
    if (result->status == TW_RESULT_OK) {
        tw_put_double(out, "time_us", result->time_us);
        tw_put_samples(out, "samples_us", result, 1);
    } else {
        tw_put_null(out, "time_us");
        tw_put_null(out, "samples_us");
    }
    tw_put_raw(out, "metrics", result->metrics);
    tw_put_string(out, "key", result->key);
    tw_put_string(out, "source", result->source);
    tw_put_time(out, "created_at", result->created_ms);
}

void tw_put_result_fields(tw_bytes *out, const tw_result_row *row)
{
    tw_put_id(out, "id", row->result.number);
    tw_put_portable_result_fields(out, row);
    tw_put_string(out, "workload_title", row->workload_title);
    tw_put_string(out, "author", row->result.author);
    tw_put_id(out, "trial", row->result.trial);
    tw_put_id(out, "import", row->result.import);
    if (row->retraction_reason) {
        tw_put_object(out, "retraction");
        tw_put_string(out, "reason", row->retraction_reason);
        tw_put_string(out, "author", row->retracted_by);
        tw_put_time(out, "created_at", row->retracted_ms);
        tw_end_object(out);
    }
}

void tw_put_measured_figures(tw_bytes *out, const char *key, const tw_measured_figures *figures)
{
    if (figures->sample_count == 0) {
        tw_put_null(out, key);
        return;
    }
    tw_put_object(out, key);
    tw_put_double(out, "median_us", figures->median_us);
    tw_put_int(out, "count", figures->sample_count);
    tw_put_int(out, "results", figures->result_count);
    tw_put_double(out, "low_us", figures->low_us > 0 ? figures->low_us : NAN);
    tw_put_double(out, "high_us", figures->high_us > 0 ? figures->high_us : NAN);
    tw_end_object(out);
}
