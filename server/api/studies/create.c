#include "server/api/studies/create.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "server/api/plans.h"
#include "server/api/platforms.h"
#include "server/api/studies/picks.h"
#include "server/api/studies/report.h"
#include "server/api/studies/space.h"
#include "server/formats/digest.h"

enum { MAX_NAME_BYTES = 256 };

#define DEFAULT_LEASE_S 600.0
#define MIN_LEASE_S 0.01
#define MAX_LEASE_S (7 * 24 * 3600.0)

typedef struct {
    tw_study study;
    const char *env;
    tw_study_part *parts;
    tw_known_workload *workloads; /* One for each part. */
    size_t part_count;
} draft;

static tw_status read_settings(tw_call *call, const cJSON *body, draft *d, tw_error *err)
{
    tw_study *study = &d->study;
    double lease_s = DEFAULT_LEASE_S;
    int remeasure = TW_REMEASURE_AUTO;
    *study = (tw_study){.author = call->user, .uses_history = true};
    TW_TRY(tw_json_field_int(body, "budget", TW_REQUIRED, 1, TW_MAX_BUDGET, &study->budget, err));
    TW_TRY(tw_json_field_int(body, "seed", TW_OPTIONAL, -TW_JSON_MAX_INT, TW_JSON_MAX_INT, &study->seed, err));
    TW_TRY(tw_json_field_double(body, "lease_s", TW_OPTIONAL, &lease_s, err));
    if (lease_s < MIN_LEASE_S || lease_s > MAX_LEASE_S)
        return tw_at_key(tw_fail(err, TW_INVALID, "expected seconds from %g to %g", MIN_LEASE_S, MAX_LEASE_S),
                         "lease_s", err);
    study->lease_ms = llround(lease_s * 1000);
    TW_TRY(tw_json_field_word(body, "remeasure", TW_OPTIONAL, tw_remeasure_names, &remeasure, err));
    study->remeasure = (tw_remeasure)remeasure;
    TW_TRY(tw_json_field_bool(body, "history", TW_OPTIONAL, &study->uses_history, err));
    TW_TRY(tw_json_field_string(body, "name", TW_OPTIONAL, MAX_NAME_BYTES, &study->name, err));
    study->name = study->name && *study->name ? study->name : NULL;
    return tw_at_key(tw_env_read(&call->service.arena, tw_json_get(body, "env"), &d->env, err), "env", err);
}

static tw_status make_room(tw_call *call, draft *d, size_t part_count, tw_error *err)
{
    d->parts = TW_NEW(&call->service.arena, tw_study_part, part_count);
    d->workloads = TW_NEW(&call->service.arena, tw_known_workload, part_count);
    return d->parts && d->workloads ? TW_OK : tw_fail_memory(err);
}

static tw_status read_workload(tw_call *call, const cJSON *body, draft *d, tw_error *err)
{
    tw_subject subject;
    const tw_study_space *space;
    TW_TRY(tw_subject_read(&call->service, body, &subject, err));
    /* Preparing the space now refuses an empty one here, and not at some worker's first ask. */
    TW_TRY(tw_at_key(tw_study_space_of_subject(call, &subject, &space, err), "workload", err));
    TW_TRY(make_room(call, d, 1, err));
    d->parts[0].launches = 1;
    d->workloads[d->part_count++] = subject.workload;
    d->study.platform = tw_arena_strdup(&call->service.arena, subject.platform.name);
    return d->study.platform ? TW_OK : tw_fail_memory(err);
}

static int compare_by_headroom(const void *a, const void *b)
{
    const tw_study_part *left = a, *right = b;
    double left_us = tw_part_headroom_us(left), right_us = tw_part_headroom_us(right);
    return left_us != right_us ? (left_us < right_us) - (left_us > right_us)
                               : strcmp(left->workload_id, right->workload_id);
}

/* A kernel that a scope pins would not use what tuning found. */
static tw_status take_kernels(tw_call *call, const tw_plan_record *plan, draft *d, tw_error *err)
{
    TW_TRY(make_room(call, d, plan->groups.count, err));
    for (size_t i = 0; i < plan->groups.count; i++) {
        const tw_group_record *group = &plan->groups.items[i];
        if (strcmp(group->source, tw_source_names[TW_SOURCE_SCOPE]) == 0)
            continue;
        d->parts[d->part_count++] = (tw_study_part){
            .workload_id = group->workload,
            .launches = group->count,
            .predicted_us = group->predicted_us,
            .floor_us = tw_group_time_us(group) - group->headroom_us,
            .best_us = group->measured_us,
        };
    }
    if (d->part_count == 0)
        return tw_fail(err, TW_INVALID, "the plan has no kernel to tune: none is planned, or scopes pin them all");
    qsort(d->parts, d->part_count, sizeof *d->parts, compare_by_headroom);
    for (size_t i = 0; i < d->part_count; i++)
        TW_TRY(tw_service_workload_by_id(&call->service, d->parts[i].workload_id, &d->workloads[i], err));
    return TW_OK;
}

static tw_status read_plan(tw_call *call, const cJSON *body, draft *d, tw_error *err)
{
    tw_plan_record plan;
    if (tw_json_get(body, "workload"))
        return tw_at_key(tw_fail(err, TW_INVALID, "give a \"workload\" or a \"plan\", not both"), "plan", err);
    TW_TRY(tw_json_field_string(body, "plan", TW_REQUIRED, SIZE_MAX, &d->study.plan, err));
    TW_TRY(tw_at_key(tw_api_plan(call, d->study.plan, &plan, err), "plan", err));
    d->study.platform = plan.platform;
    if (tw_json_get(body, "platform")) {
        tw_platform given;
        TW_TRY(tw_service_platform_field(&call->service, body, "platform", &given, err));
        if (strcmp(given.name, plan.platform) != 0)
            return tw_at_key(tw_fail(err, TW_INVALID, "the plan is for %s", plan.platform), "platform", err);
    }
    return tw_at_key(take_kernels(call, &plan, d, err), "plan", err);
}

static tw_status set_fingerprint(tw_call *call, draft *d, tw_error *err)
{
    tw_study *study = &d->study;
    tw_bytes text = {0};
    tw_put_string(&text, NULL, study->plan ? study->plan : d->workloads[0].row.id);
    tw_put_string(&text, NULL, study->platform);
    tw_put_raw(&text, NULL, d->env);
    tw_put_string(&text, NULL, study->name);
    tw_put_ints(&text, NULL,
                (const int64_t[]){study->budget, study->seed, study->lease_ms, study->remeasure, study->uses_history},
                5);
    tw_digest digest = tw_digest_of(text.data, text.size);
    study->fingerprint = text.failed ? NULL : tw_arena_strdup(&call->service.arena, digest.text);
    tw_bytes_deinit(&text);
    return study->fingerprint ? TW_OK : tw_fail_memory(err);
}

/* Workers that start with the same settings share one study. Once it has ended, only a name brings them back to it. */
static tw_status find_or_add(tw_call *call, void *context, tw_error *err)
{
    draft *d = context;
    const tw_study_filter same = {!d->study.name, TW_STUDY_RUNNING, .fingerprint = d->study.fingerprint};
    tw_study_list found = {0};
    TW_TRY(tw_studies_list(call->service.db, &call->service.arena, &same, &(tw_page){.limit = 1}, &found, err));
    if (found.count > 0) {
        d->study = found.items[0];
        return TW_OK;
    }
    for (size_t i = 0; i < d->part_count; i++) {
        TW_TRY(tw_service_workload_store(&call->service, &d->workloads[i], err));
        d->parts[i].series = (tw_series){0, d->workloads[i].row.number, d->study.platform, d->env};
    }
    call->status = 201;
    TW_TRY(tw_studies_add(call->service.db, &d->study, d->parts, d->part_count, err));
    return tw_studies_get(call->service.db, &call->service.arena, d->study.number, &d->study, err);
}

tw_status tw_api_create_study(tw_call *call, tw_error *err)
{
    const cJSON *body;
    draft d = {0};
    TW_TRY(tw_call_object(
        call,
        TW_KEYS("workload", "plan", "platform", "budget", "seed", "lease_s", "env", "name", "remeasure", "history"),
        &body, err));
    TW_TRY(read_settings(call, body, &d, err));
    TW_TRY(tw_json_get(body, "plan") ? read_plan(call, body, &d, err) : read_workload(call, body, &d, err));
    TW_TRY(set_fingerprint(call, &d, err));
    TW_TRY(tw_call_write(call, find_or_add, &d, err));
    return tw_put_study(call, &d.study, err);
}
