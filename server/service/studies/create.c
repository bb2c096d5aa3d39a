#include "server/service/studies/create.h"

#include <stdlib.h>
#include <string.h>

#include "server/formats/digest.h"
#include "server/service/plan_evidence.h"
#include "server/service/plans.h"
#include "server/service/studies/picks.h"
#include "server/service/studies/space.h"
#include "server/store/programs.h"
#include "tiling/plan/buckets.h"

typedef struct {
    tw_study study;
    const tw_study_request *request;
    tw_study_part *parts;
    tw_known_workload *workloads; /* One for each part. */
    size_t part_count;
    bool is_new;
} draft;

static tw_status make_room(tw_service *service, draft *d, size_t part_count, tw_error *err)
{
    d->parts = TW_NEW(&service->arena, tw_study_part, part_count);
    d->workloads = TW_NEW(&service->arena, tw_known_workload, part_count);
    return d->parts && d->workloads ? TW_OK : tw_fail_memory(err);
}

/* Puts the subject under the backend that was named, or else the one that a plan would take. */
static tw_status settle_backend(tw_service *service, tw_subject *subject, const tw_study_request *request,
                                tw_backend *out_backend, tw_error *err)
{
    const tw_inquiry inquiry = {strcmp(request->env, TW_NO_ENV) ? request->env : NULL, request->backend,
                                request->is_simulated};
    tw_ruling ruling;
    TW_TRY(tw_service_rule(service, subject->workload.row.number, subject->platform.name, &inquiry, &ruling, err));
    /* Results of the other backend may be too poor to be taken, which only a search tells. */
    if (request->backend == TW_NO_BACKEND && ruling.best.config && !subject->unpredictable &&
        ruling.backend != tw_subject_use(subject, TW_NO_BACKEND)) {
        tw_lone_pick pick;
        tw_status status = tw_service_pick(service, subject, &inquiry, &pick, err);
        if (status == TW_INTERNAL)
            return status;
        ruling.backend = status == TW_OK ? pick.backend : ruling.backend;
    }
    *out_backend = tw_subject_use(subject, ruling.backend);
    return TW_OK;
}

static tw_status take_subject(tw_service *service, tw_subject *subject, draft *d, tw_error *err)
{
    const tw_study_space *space;
    tw_backend backend = TW_NO_BACKEND;
    TW_TRY(settle_backend(service, subject, d->request, &backend, err));
    tw_script_row script;
    TW_TRY(
        tw_scripts_find(service->db, &service->arena, subject->workload.row.number, d->request->script, &script, err));
    if (d->request->script && !script.number)
        return tw_at_key(tw_fail(err, TW_NOT_FOUND, "the workload has no such script"), "script", err);
    TW_TRY(make_room(service, d, 1, err));
    d->parts[0] = (tw_study_part){.series = {.backend = backend, .is_simulated = d->request->is_simulated},
                                  .launches = 1,
                                  .script = script.number};
    /* Preparing the space now refuses an empty one here, and not at some worker's first ask. */
    TW_TRY(tw_at_key(tw_study_space_of_subject(service, subject, &d->parts[0], &space, err), "workload", err));
    d->workloads[d->part_count++] = subject->workload;
    d->study.platform = tw_arena_strdup(&service->arena, subject->platform.name);
    return d->study.platform ? TW_OK : tw_fail_memory(err);
}

static int compare_by_headroom(const void *a, const void *b)
{
    const tw_study_part *left = a, *right = b;
    double left_us = tw_part_headroom_us(left), right_us = tw_part_headroom_us(right);
    return left_us != right_us ? (left_us < right_us) - (left_us > right_us)
                               : strcmp(left->workload_id, right->workload_id);
}

/* As in a plan, a kernel that PyPTO lacks stays ascendc's. */
static tw_status switch_backend(tw_service *service, const draft *d, tw_study_part *part, tw_error *err)
{
    tw_subject subject;
    TW_TRY(tw_subject_by_names(service, part->workload_id, d->study.platform, &subject, err));
    part->series.backend =
        tw_subject_use(&subject, d->request->backend == TW_BACKEND_PYPTO ? TW_NO_BACKEND : d->request->backend);
    return TW_OK;
}

static tw_status take_kernels(tw_service *service, const tw_plan_record *plan, draft *d, tw_error *err)
{
    d->study.plan = plan->id;
    d->study.platform = plan->platform;
    TW_TRY(make_room(service, d, plan->groups.count, err));
    for (size_t i = 0; i < plan->groups.count; i++) {
        const tw_group_record *group = &plan->groups.items[i];
        tw_study_part *part = &d->parts[d->part_count];
        *part = (tw_study_part){
            .series.backend = group->backend,
            .workload_id = group->workload,
            .launches = group->count,
            .predicted_us = group->predicted_us,
            .floor_us = tw_group_time_us(group) - group->headroom_us,
            .best_us = group->measured_us,
        };
        if (d->request->backend != TW_NO_BACKEND && d->request->backend != group->backend)
            TW_TRY(switch_backend(service, d, part, err));
        d->part_count += !d->request->is_only_backend || part->series.backend == d->request->backend;
    }
    if (d->part_count == 0)
        return tw_fail(err, TW_INVALID,
                       "the plan has no kernel to tune: none is planned, scopes pin them all, or the"
                       " backend lacks them");
    qsort(d->parts, d->part_count, sizeof *d->parts, compare_by_headroom);
    for (size_t i = 0; i < d->part_count; i++)
        TW_TRY(tw_service_workload_by_id(service, d->parts[i].workload_id, &d->workloads[i], err));
    return TW_OK;
}

/* A kernel that a scope pins would not use what tuning found. */
static tw_status merge_groups(tw_arena *arena, const tw_plan_record *other, tw_map *by_workload, tw_plan_record *all,
                              tw_error *err)
{
    for (size_t i = 0; i < other->groups.count; i++) {
        const tw_group_record *group = &other->groups.items[i];
        if (strcmp(group->source, tw_source_names[TW_SOURCE_SCOPE]) == 0)
            continue;
        size_t *index = tw_map_slot(by_workload, arena, group->workload, strlen(group->workload));
        if (index && *index != TW_NONE) {
            all->groups.items[*index].count += group->count;
            continue;
        }
        tw_group_record *added = index ? TW_PUSH(arena, &all->groups) : NULL;
        if (!added)
            return tw_fail_memory(err);
        *added = *group;
        *index = all->groups.count - 1;
    }
    return TW_OK;
}

tw_status tw_study_plans(tw_service *service, const char *ids, tw_plan_record *out_plan, tw_error *err)
{
    char *rest = tw_arena_strdup(&service->arena, ids);
    tw_map by_workload = {0};
    if (!rest)
        return tw_fail_memory(err);
    for (size_t count = 0; rest; count++) {
        tw_plan_record plan;
        if (count == TW_MAX_BUCKETS)
            return tw_fail(err, TW_INVALID, "a study takes at most %d plans", TW_MAX_BUCKETS);
        TW_TRY(tw_service_plan(service, strsep(&rest, ","), TW_PLAN_GROUPS, &plan, err));
        if (count == 0) {
            *out_plan = plan;
            memset(&out_plan->groups, 0, sizeof out_plan->groups);
        }
        if (strcmp(plan.platform, out_plan->platform) != 0)
            return tw_fail(err, TW_INVALID, "a study is on one platform, and the plans are for %s and %s",
                           out_plan->platform, plan.platform);
        TW_TRY(merge_groups(&service->arena, &plan, &by_workload, out_plan, err));
    }
    return TW_OK;
}

static tw_status set_fingerprint(tw_service *service, draft *d, tw_error *err)
{
    tw_study *study = &d->study;
    tw_bytes text = {0};
    tw_put_string(&text, NULL, study->plan ? d->request->plan_ids : d->workloads[0].row.id);
    tw_put_string(&text, NULL, study->platform);
    tw_put_raw(&text, NULL, d->request->env);
    tw_put_string(&text, NULL, study->name);
    tw_put_ints(&text, NULL,
                (const int64_t[]){study->budget, study->seed, study->lease_ms, study->remeasure, study->uses_history},
                5);
    if (d->request->backend != TW_NO_BACKEND || d->request->is_simulated) /* So release 0.1.0's studies are found. */
        tw_put_ints(&text, NULL, (const int64_t[]){d->request->backend, d->request->is_simulated}, 2);
    if (d->request->is_only_backend && study->plan)
        tw_put_bool(&text, NULL, true);
    if (d->parts[0].script)
        tw_put_int(&text, NULL, d->parts[0].script);
    tw_digest digest = tw_digest_of(text.data, text.size);
    study->fingerprint = text.failed ? NULL : tw_arena_strdup(&service->arena, digest.text);
    tw_bytes_deinit(&text);
    return study->fingerprint ? TW_OK : tw_fail_memory(err);
}

/* Workers that start with the same settings share one study. Once it has ended, only a name brings them back to it. */
static tw_status find_or_add(tw_service *service, void *context, tw_error *err)
{
    draft *d = context;
    const tw_study_filter same = {!d->study.name, TW_STUDY_RUNNING, .fingerprint = d->study.fingerprint};
    tw_study_list found = {0};
    TW_TRY(tw_studies_list(service->db, &service->arena, &same, &(tw_page){.limit = 1}, &found, err));
    if (found.count > 0) {
        d->study = found.items[0];
        return TW_OK;
    }
    for (size_t i = 0; i < d->part_count; i++) {
        TW_TRY(tw_service_workload_store(service, &d->workloads[i], err));
        d->parts[i].series = (tw_series){0,
                                         d->workloads[i].row.number,
                                         d->study.platform,
                                         d->request->env,
                                         d->parts[i].series.backend,
                                         d->request->is_simulated};
    }
    d->is_new = true;
    TW_TRY(tw_studies_add(service->db, &d->study, d->parts, d->part_count, err));
    return tw_studies_get(service->db, &service->arena, d->study.number, &d->study, err);
}

tw_status tw_study_create(tw_service *service, const tw_study_request *request, tw_study *out_study, bool *out_is_new,
                          tw_error *err)
{
    draft d = {request->settings, request};
    TW_TRY(request->plan ? tw_at_key(take_kernels(service, request->plan, &d, err), "plan", err)
                         : take_subject(service, request->subject, &d, err));
    TW_TRY(set_fingerprint(service, &d, err));
    TW_TRY(tw_service_write(service, find_or_add, &d, err));
    *out_study = d.study;
    *out_is_new = d.is_new;
    return TW_OK;
}
