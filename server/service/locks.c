#include "server/service/locks.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/formats/config_json.h"
#include "server/formats/id.h"
#include "server/formats/settings_json.h"
#include "server/service/graphs.h"
#include "server/service/judge.h"
#include "server/service/subject.h"
#include "tiling/kernel/canonical.h"

static int compare_choices(const void *a, const void *b)
{
    return strcmp(((const tw_locked_choice *)a)->workload, ((const tw_locked_choice *)b)->workload);
}

static tw_status add_choice(tw_service *service, const tw_group_record *group, tw_lock_file *lock, tw_error *err)
{
    tw_workload_row workload;
    tw_ruling ruling;
    const tw_inquiry inquiry = {.backend = lock->terms.has_backend ? group->backend : TW_NO_BACKEND};
    TW_TRY(tw_service_workload_row(service, group->workload, &workload, err));
    TW_TRY(tw_service_rule(service, workload.number, lock->platform, &inquiry, &ruling, err));
    if (!ruling.choice.proposal)
        return TW_OK;
    tw_locked_choice *locked = TW_PUSH(&service->arena, &lock->choices);
    if (!locked)
        return tw_fail_memory(err);
    *locked = (tw_locked_choice){group->workload, group->title, ruling.choice.backend};
    return tw_config_of_text(&service->arena, ruling.choice.config, &locked->config, err);
}

tw_status tw_service_lock(tw_service *service, const tw_plan_record *plan, tw_lock_file *out_lock, tw_error *err)
{
    *out_lock = (tw_lock_file){plan->graph_fingerprint, plan->graph_name, plan->platform, plan->terms};
    tw_map seen = {0};
    for (const tw_group_record *group = plan->groups.items; group && group < plan->groups.items + plan->groups.count;
         group++) {
        size_t *slot = tw_map_slot(&seen, &service->arena, group->workload, strlen(group->workload));
        if (!slot)
            return tw_fail_memory(err);
        if (*slot == TW_NONE)
            TW_TRY(add_choice(service, group, out_lock, err));
        *slot = 0;
    }
    if (out_lock->choices.count > 0)
        qsort(out_lock->choices.items, out_lock->choices.count, sizeof(tw_locked_choice), compare_choices);
    return TW_OK;
}

/* An id means something only on the server that gave it. We take it for ours if our graph has the file's name. */
static tw_status find_fingerprint(tw_service *service, const tw_lock_file *kept, const char **out_fingerprint,
                                  tw_error *err)
{
    int64_t id;
    *out_fingerprint = kept->graph;
    if (tw_is_graph_fingerprint(kept->graph) || !tw_parse_int(kept->graph, 1, INT64_MAX, &id))
        return TW_OK;
    tw_graph_row row;
    tw_status status = tw_graphs_get(service->db, &service->arena, id, &row, err);
    *out_fingerprint = status == TW_OK && strcmp(row.name, kept->graph_name) == 0 ? row.fingerprint : NULL;
    return status == TW_NOT_FOUND ? TW_OK : status;
}

static bool have_same_dims(const tw_bindings *a, const tw_bindings *b)
{
    bool are_same = a->dim_count == b->dim_count;
    for (size_t i = 0; are_same && i < a->dim_count; i++)
        are_same = a->dims[i].extent == b->dims[i].extent && strcmp(a->dims[i].symbol, b->dims[i].symbol) == 0;
    return are_same;
}

static bool has_other_request(const tw_lock_check *check)
{
    return check->has_other_graph || check->has_other_platform || check->has_other_dims || check->has_other_settings ||
           check->has_other_dtype;
}

static tw_status add_change(tw_service *service, tw_lock_check *check, tw_choice_change change, tw_error *err)
{
    tw_choice_change *added = TW_PUSH(&service->arena, &check->changes);
    if (!added)
        return tw_fail_memory(err);
    *added = change;
    return TW_OK;
}

/* An older release, or a person, may have spelt the config another way. Sets `backend` if the file has none. */
static tw_status spell(tw_service *service, tw_subject *subject, const tw_config *config, tw_backend *backend,
                       const char **out_text, tw_error *err)
{
    tw_config canonical = *config;
    if (!subject->unpredictable) {
        *backend = tw_subject_use(subject,
                                  *backend == TW_NO_BACKEND ? tw_tiling_backend(&subject->context, config) : *backend);
        tw_tiling_canonical(&subject->context, config, &canonical);
    }
    return (*out_text = tw_config_text(&service->arena, &canonical)) ? TW_OK : tw_fail_memory(err);
}

/* `is` is NULL if a new file would have no choice for the workload. */
static tw_status check_choice(tw_service *service, const tw_locked_choice *was, const tw_locked_choice *is,
                              tw_lock_check *check, tw_error *err)
{
    static const char no_kernel[] = "the graph has no such kernel";
    tw_subject subject;
    tw_status status = tw_subject_by_names(service, was->workload, check->current.platform, &subject, err);
    if (status == TW_NOT_FOUND)
        return add_change(service, check, (tw_choice_change){was, is, no_kernel}, err);
    TW_TRY(status);

    tw_ruling ruling;
    tw_measured results;
    const char *config;
    TW_TRY(
        tw_service_rule(service, subject.workload.row.number, subject.platform.name, &TW_USUAL_INQUIRY, &ruling, err));
    const tw_choice *choice = &ruling.choice;
    tw_backend backend = was->backend == TW_NO_BACKEND && choice->proposal ? choice->backend : was->backend;
    TW_TRY(spell(service, &subject, &was->config, &backend, &config, err));
    if (choice->proposal && choice->backend == backend && strcmp(choice->config, config) == 0) {
        /* A later release may fuse the same graph into other kernels. The choice stands, so the file holds. */
        bool is_unused = !is && check->is_graph_compared && !has_other_request(check);
        check->unused_count += is_unused;
        return is || is_unused ? TW_OK : add_change(service, check, (tw_choice_change){was, is, no_kernel}, err);
    }
    TW_TRY(tw_options_find(service->db, &ruling.series, config, &results, err));
    const char *why = results.standing == TW_WRONG ? "the locked config gave a wrong result"
                      : choice->proposal           ? "another config has been approved"
                                                   : "it is not an approved choice";
    return add_change(service, check, (tw_choice_change){was, is, why}, err);
}

static tw_status check_choices(tw_service *service, const tw_lock_file *kept, tw_lock_check *check, tw_error *err)
{
    const tw_locked_choice *current = check->current.choices.items;
    size_t count = check->current.choices.count;
    bool *is_kept = TW_NEW(&service->arena, bool, count);
    if (!is_kept)
        return tw_fail_memory(err);
    for (size_t i = 0; i < kept->choices.count; i++) {
        const tw_locked_choice *was = &kept->choices.items[i];
        const tw_locked_choice *is = count ? bsearch(was, current, count, sizeof *current, compare_choices) : NULL;
        if (is)
            is_kept[is - current] = true;
        TW_TRY(check_choice(service, was, is, check, err));
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_kept[i])
            TW_TRY(
                add_change(service, check, (tw_choice_change){NULL, &current[i], "the file lacks this choice"}, err));
    }
    return TW_OK;
}

tw_status tw_service_check_lock(tw_service *service, const tw_plan_record *plan, const tw_lock_file *kept,
                                tw_lock_check *out_check, tw_error *err)
{
    const char *fingerprint;
    TW_TRY(find_fingerprint(service, kept, &fingerprint, err));
    *out_check = (tw_lock_check){
        .is_graph_compared = fingerprint != NULL,
        .has_other_graph = fingerprint && strcmp(fingerprint, plan->graph_fingerprint) != 0,
        .has_other_platform = strcasecmp(kept->platform, plan->platform) != 0,
        .has_other_dims = !have_same_dims(&kept->terms.bindings, &plan->terms.bindings),
        .has_other_settings = !tw_have_same_settings(&kept->terms.bindings, &plan->terms.bindings),
        .has_other_dtype = kept->terms.bindings.dtype != plan->terms.bindings.dtype,
    };
    TW_TRY(tw_service_lock(service, plan, &out_check->current, err));
    TW_TRY(check_choices(service, kept, out_check, err));
    out_check->is_up_to_date = !has_other_request(out_check) && out_check->changes.count == 0;
    return TW_OK;
}
