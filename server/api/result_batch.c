#include "server/api/result_batch.h"

#include <string.h>

#include "server/api/metrics.h"
#include "server/api/trials.h"
#include "server/formats/result_json.h"

/* The slot of the text in `key`, which is freed. NULL when memory runs out. */
static size_t *slot_of(tw_call *call, tw_map *map, tw_bytes *key)
{
    const char *kept = key->failed ? NULL : key->data;
    if (kept && tw_map_get(map, kept, key->size) == TW_NONE)
        kept = tw_arena_copy(&call->arena, kept, key->size, 1);
    size_t *slot = kept ? tw_map_slot(map, &call->arena, kept, key->size) : NULL;
    tw_bytes_deinit(key);
    return slot;
}

static tw_status find_subject(tw_call *call, tw_result_batch *batch, const cJSON *json, size_t *out_index,
                              tw_error *err)
{
    tw_bytes key = {0};
    tw_put_tree(&key, NULL, tw_json_get(json, "workload"));
    tw_put_tree(&key, NULL, tw_json_get(json, "platform"));
    size_t *slot = slot_of(call, &batch->subject_index, &key);
    if (!slot)
        return tw_fail_memory(err);
    if (*slot == TW_NONE) {
        tw_subject *subject = TW_NEW(&call->arena, tw_subject, 1);
        if (!subject)
            return tw_fail_memory(err);
        TW_TRY(tw_subject_read(call, json, subject, err));
        tw_subject **kept = TW_PUSH(&call->arena, &batch->subjects);
        if (!kept)
            return tw_fail_memory(err);
        *kept = subject;
        *slot = batch->subjects.count - 1;
    }
    *out_index = *slot;
    return TW_OK;
}

static tw_status count_if_flagged(tw_call *call, tw_result_batch *batch, size_t subject, const char *config,
                                  tw_error *err)
{
    tw_bytes key = {0};
    tw_bytes_append(&key, &subject, sizeof subject);
    tw_bytes_puts(&key, config);
    size_t *breaks_rules = slot_of(call, &batch->config_index, &key);
    if (!breaks_rules)
        return tw_fail_memory(err);
    if (*breaks_rules == TW_NONE) {
        tw_assessment assessment;
        TW_TRY(tw_subject_assess(batch->subjects.items[subject], config, &assessment, err));
        *breaks_rules = assessment.verdict.violations.count > 0;
    }
    batch->flagged += (int64_t)*breaks_rules;
    return TW_OK;
}

static tw_status read_direct(tw_call *call, tw_result_batch *batch, const cJSON *json, tw_result *result,
                             size_t *out_subject, tw_error *err)
{
    TW_TRY(find_subject(call, batch, json, out_subject, err));
    const tw_subject *subject = batch->subjects.items[*out_subject];
    result->platform = subject->platform.name;
    TW_TRY(tw_at_key(tw_env_read(&call->arena, tw_json_get(json, "env"), &result->env, err), "env", err));
    const cJSON *config = cJSON_GetObjectItemCaseSensitive(json, "config");
    if (!config)
        return tw_at_key(tw_fail(err, TW_INVALID, "\"config\" is required; null means the vendor's own kernel"),
                         "config", err);
    TW_TRY(tw_at_key(tw_subject_config(call, &subject->workload, config, &result->config, err), "config", err));
    return count_if_flagged(call, batch, *out_subject, result->config, err);
}

static tw_status read_told(tw_call *call, const cJSON *json, tw_result *result, tw_error *err)
{
    for (const char *const *key = TW_KEYS("workload", "platform", "config"); *key; key++) {
        if (tw_json_get(json, *key))
            return tw_at_key(tw_fail(err, TW_INVALID, "a trial already says its %s; leave that out", *key), *key, err);
    }
    const char *trial;
    TW_TRY(tw_json_field_string(json, "trial", TW_REQUIRED, SIZE_MAX, &trial, err));
    TW_TRY(tw_at_key(tw_api_trial_resolve(call, trial, result, err), "trial", err));
    const cJSON *env = tw_json_get(json, "env");
    return env ? tw_at_key(tw_env_read(&call->arena, env, &result->env, err), "env", err) : TW_OK;
}

tw_status tw_result_batch_read(tw_call *call, tw_result_batch *batch, const cJSON *json, tw_error *err)
{
    TW_TRY(tw_json_object(json,
                          TW_KEYS("workload", "platform", "config", "time_us", "samples_us", "status", "trial", "key",
                                  "env", "metrics", "source"),
                          err));
    tw_result result = {.author = call->user};
    size_t subject = TW_NONE;
    TW_TRY(tw_result_read_outcome(&call->arena, json, &result, err));
    TW_TRY(tw_json_get(json, "trial") ? read_told(call, json, &result, err)
                                      : read_direct(call, batch, json, &result, &subject, err));
    if (!TW_PUSH(&call->arena, &batch->subject_of_result) || !TW_PUSH(&call->arena, &batch->results))
        return tw_fail_memory(err);
    batch->results.items[batch->results.count - 1] = result;
    batch->subject_of_result.items[batch->results.count - 1] = subject;
    return TW_OK;
}

tw_status tw_result_batch_store(tw_call *call, tw_result_batch *batch, tw_error *err)
{
    for (size_t i = 0; i < batch->results.count; i++) {
        if (batch->subject_of_result.items[i] == TW_NONE)
            continue;
        tw_known_workload *workload = &batch->subjects.items[batch->subject_of_result.items[i]]->workload;
        TW_TRY(tw_api_workload_store(call, workload, err));
        batch->results.items[i].workload = workload->row.number;
    }
    TW_TRY(tw_results_add(call->db, batch->results.items, batch->results.count, &batch->stored, err));
    tw_metrics_count_results(call, batch->stored);
    return TW_OK;
}
