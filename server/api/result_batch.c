#include "server/api/result_batch.h"

#include <string.h>

#include "server/api/metrics.h"
#include "server/api/platforms.h"
#include "server/api/trials.h"
#include "server/formats/result_json.h"

struct tw_batch_config {
    const char *text;
    bool breaks_rules;
};

/* The slot of the text in `key`, which is freed. NULL when memory runs out. */
static size_t *slot_of(tw_call *call, tw_map *map, tw_bytes *key)
{
    size_t *slot = key->failed ? NULL : tw_map_intern(map, &call->arena, key->data, key->size, NULL);
    tw_bytes_deinit(key);
    return slot;
}

tw_status tw_result_batch_reserve(tw_call *call, tw_result_batch *batch, size_t count, tw_error *err)
{
    assert(batch->results.count == 0);
    batch->results.items = TW_NEW(&call->arena, tw_result, count);
    batch->subject_of_result.items = TW_NEW(&call->arena, size_t, count);
    if (!batch->results.items || !batch->subject_of_result.items)
        return tw_fail_memory(err);
    batch->results.capacity = batch->subject_of_result.capacity = count;
    return TW_OK;
}

tw_status tw_result_batch_define(tw_call *call, tw_result_batch *batch, const char *text,
                                 const tw_known_workload **out_workload, tw_error *err)
{
    size_t index = tw_map_get(&batch->workload_index, text, strlen(text));
    if (index == TW_NONE) {
        const cJSON *json;
        tw_known_workload workload;
        TW_TRY(tw_json_parse(&call->arena, text, strlen(text), &json, err));
        TW_TRY(tw_api_workload(call, json, &workload, err));
        const char *quoted_id = tw_arena_printf(&call->arena, "\"%s\"", workload.row.id);
        if (!quoted_id || !TW_PUSH(&call->arena, &batch->workloads))
            return tw_fail_memory(err);
        index = batch->workloads.count - 1;
        batch->workloads.items[index] = workload;
        for (const char *const *key = TW_KEYS(text, quoted_id); *key; key++) {
            size_t *slot = tw_map_intern(&batch->workload_index, &call->arena, *key, strlen(*key), NULL);
            if (!slot)
                return tw_fail_memory(err);
            *slot = index;
        }
    }
    *out_workload = &batch->workloads.items[index];
    return TW_OK;
}

static tw_status add_subject(tw_call *call, tw_result_batch *batch, const cJSON *json, tw_error *err)
{
    const cJSON *given;
    const char *platform;
    TW_TRY(tw_json_field(json, "workload", &given, err));
    TW_TRY(tw_json_field_string(json, "platform", TW_REQUIRED, SIZE_MAX, &platform, err));
    tw_bytes text = {0};
    tw_put_tree(&text, NULL, given);
    const tw_known_workload *workload;
    tw_status status =
        text.failed ? tw_fail_memory(err) : tw_result_batch_define(call, batch, text.data, &workload, err);
    tw_bytes_deinit(&text);
    TW_TRY(tw_at_key(status, "workload", err));

    tw_subject found = {.workload = *workload};
    TW_TRY(tw_at_key(tw_api_platform(call, platform, &found.platform, err), "platform", err));
    tw_subject *subject = tw_arena_copy(&call->arena, &found, 1, sizeof found);
    if (!subject || !TW_PUSH(&call->arena, &batch->subjects))
        return tw_fail_memory(err);
    batch->subjects.items[batch->subjects.count - 1] = subject;
    return tw_subject_prepare(call, subject, err);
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
        TW_TRY(add_subject(call, batch, json, err));
        *slot = batch->subjects.count - 1;
    }
    *out_index = *slot;
    return TW_OK;
}

static tw_status read_config(tw_call *call, tw_result_batch *batch, size_t subject, const cJSON *json,
                             tw_result *result, tw_error *err)
{
    if (!json)
        return tw_fail(err, TW_INVALID, "\"config\" is required; null means the vendor's own kernel");
    tw_bytes key = {0};
    tw_put_int(&key, NULL, (int64_t)subject);
    tw_put_tree(&key, NULL, json);
    size_t *slot = slot_of(call, &batch->config_index, &key);
    if (!slot)
        return tw_fail_memory(err);
    if (*slot == TW_NONE) {
        const char *text;
        tw_assessment assessment;
        TW_TRY(tw_subject_config(call, &batch->subjects.items[subject]->workload, json, &text, err));
        TW_TRY(tw_subject_assess(batch->subjects.items[subject], text, &assessment, err));
        if (!TW_PUSH(&call->arena, &batch->configs))
            return tw_fail_memory(err);
        *slot = batch->configs.count - 1;
        batch->configs.items[*slot] = (struct tw_batch_config){text, assessment.verdict.violations.count > 0};
    }
    result->config = batch->configs.items[*slot].text;
    batch->flagged += batch->configs.items[*slot].breaks_rules;
    return TW_OK;
}

static tw_status read_direct(tw_call *call, tw_result_batch *batch, const cJSON *json, tw_result *result,
                             size_t *out_subject, tw_error *err)
{
    TW_TRY(find_subject(call, batch, json, out_subject, err));
    result->platform = batch->subjects.items[*out_subject]->platform.name;
    TW_TRY(tw_at_key(tw_env_read(&call->arena, tw_json_get(json, "env"), &result->env, err), "env", err));
    const cJSON *config = cJSON_GetObjectItemCaseSensitive(json, "config");
    return tw_at_key(read_config(call, batch, *out_subject, config, result, err), "config", err);
}

static tw_status need_same(const char *key, const char *given, const char *of_trial, tw_error *err)
{
    return strcmp(given, of_trial) == 0
               ? TW_OK
               : tw_fail(err, TW_INVALID, "the trial's %s is %.200s; send that, or leave it out", key, of_trial);
}

static tw_status check_workload(tw_call *call, const cJSON *json, const tw_trial *trial, tw_error *err)
{
    tw_known_workload workload;
    TW_TRY(tw_api_workload(call, json, &workload, err));
    return need_same("workload", workload.row.id, trial->workload_id, err);
}

static tw_status check_platform(tw_call *call, const cJSON *json, const tw_trial *trial, tw_error *err)
{
    const char *name;
    tw_platform platform;
    TW_TRY(tw_json_string(json, SIZE_MAX, &name, err));
    TW_TRY(tw_api_platform(call, name, &platform, err));
    return need_same("platform", platform.name, trial->series.platform, err);
}

static tw_status check_config(tw_call *call, const cJSON *json, const tw_trial *trial, tw_error *err)
{
    const char *text;
    tw_known_workload workload;
    TW_TRY(tw_api_workload_by_id(call, trial->workload_id, &workload, err));
    TW_TRY(tw_subject_config(call, &workload, json, &text, err));
    return need_same("config", text, trial->config, err);
}

/* A worker may send back what its trial says, but nothing else: the time would be filed under what did not run. */
static tw_status check_repeated(tw_call *call, const cJSON *json, const tw_trial *trial, tw_error *err)
{
    static const struct {
        const char *key;
        tw_status (*check)(tw_call *, const cJSON *, const tw_trial *, tw_error *);
    } fields[] = {{"workload", check_workload}, {"platform", check_platform}, {"config", check_config}};
    for (size_t i = 0; i < TW_COUNT(fields); i++) {
        const cJSON *given = tw_json_get(json, fields[i].key);
        if (given)
            TW_TRY(tw_at_key(fields[i].check(call, given, trial, err), fields[i].key, err));
    }
    return TW_OK;
}

static tw_status read_told(tw_call *call, const cJSON *json, tw_result *result, tw_error *err)
{
    const char *id;
    tw_trial trial;
    TW_TRY(tw_at_key(tw_json_label(&call->arena, tw_json_get(json, "trial"), SIZE_MAX, &id, err), "trial", err));
    TW_TRY(tw_at_key(tw_api_trial(call, id ? id : "", &trial, err), "trial", err));
    TW_TRY(check_repeated(call, json, &trial, err));
    result->trial = trial.number;
    result->workload = trial.series.workload;
    result->platform = trial.series.platform;
    result->env = trial.series.env;
    result->config = trial.config;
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
