#include "server/service/exports.h"

#include "server/formats/config_json.h"
#include "server/service/plan_evidence.h"
#include "tiling/kernel/tiling.h"

static tw_status describe(tw_service *service, const tw_subject *subject, const char *config, tw_backend backend,
                          tw_exported_tile *out_tile, tw_error *err)
{
    tw_assessment assessment;
    TW_TRY(tw_subject_assess(subject, config, backend, &assessment, err));
    *out_tile = (tw_exported_tile){subject->workload.planned, assessment.option.config, .verdict = assessment.verdict};
    return tw_tiling_python(&assessment.context, &service->arena, &out_tile->config, &out_tile->python, err);
}

tw_status tw_service_plan_tiles(tw_service *service, const tw_plan_record *plan, const tw_exported_tile **out_tiles,
                                tw_error *err)
{
    tw_exported_tile *tiles = TW_NEW(&service->arena, tw_exported_tile, plan->groups.count);
    if (!tiles)
        return tw_fail_memory(err);
    for (size_t i = 0; i < plan->groups.count; i++) {
        const tw_group_record *group = &plan->groups.items[i];
        tw_subject subject;
        TW_TRY(tw_subject_by_names(service, group->workload, plan->platform, &subject, err));
        TW_TRY(describe(service, &subject, group->config, group->backend, &tiles[i], err));
    }
    *out_tiles = tiles;
    return TW_OK;
}

tw_status tw_service_top_tiles(tw_service *service, tw_subject *subject, size_t limit,
                               const tw_exported_tile **out_tiles, size_t *out_count, tw_error *err)
{
    if (subject->unpredictable)
        return tw_fail(err, TW_UNSUPPORTED, "%s", subject->unpredictable);
    tw_options options;
    tw_subject_use(subject, TW_BACKEND_PYPTO);
    TW_TRY(tw_tiling_search(&subject->context, &service->arena, limit, &options, err));
    tw_exported_tile *tiles = TW_NEW(&service->arena, tw_exported_tile, options.count);
    if (!tiles)
        return tw_fail_memory(err);
    const tw_series any = {
        .workload = subject->workload.row.number, .platform = subject->platform.name, .backend = TW_NO_BACKEND};
    *out_tiles = tiles;
    *out_count = 0;
    for (size_t i = 0; i < options.count; i++) {
        const char *config = tw_config_text(&service->arena, &options.items[i].config);
        tw_measured measured;
        TW_TRY(config ? tw_options_find(service->db, &any, config, &measured, err) : tw_fail_memory(err));
        if (measured.standing != TW_WRONG)
            TW_TRY(describe(service, subject, config, TW_BACKEND_PYPTO, &tiles[(*out_count)++], err));
    }
    if (*out_count == 0)
        return tw_fail(err, TW_INFEASIBLE, "each of the top options gave a wrong result; ask for a larger count");
    return TW_OK;
}

static tw_status find_pick(tw_service *service, tw_subject *subject, const tw_inquiry *inquiry, tw_config *out_config,
                           const char **out_source, tw_error *err)
{
    tw_lone_pick pick;
    TW_TRY(tw_service_pick(service, subject, &(tw_inquiry){inquiry->env, TW_BACKEND_PYPTO, inquiry->is_simulated},
                           &pick, err));
    if (pick.backend != TW_BACKEND_PYPTO) { /* PyPTO has no valid config, and its search says why. */
        tw_subject_use(subject, TW_BACKEND_PYPTO);
        TW_TRY(tw_tiling_search(&subject->context, &service->arena, 1, &(tw_options){0}, err));
    }
    *out_config = pick.config;
    *out_source =
        inquiry->is_simulated && pick.source == TW_SOURCE_MEASURED ? "simulated" : tw_source_names[pick.source];
    return TW_OK;
}

tw_status tw_service_kernel(tw_service *service, tw_subject *subject, const tw_config *config,
                            const tw_inquiry *inquiry, tw_exported_kernel *out_kernel, tw_error *err)
{
    const tw_known_workload *known = &subject->workload;
    tw_config picked;
    tw_pypto_source source;
    if (subject->unpredictable)
        return tw_fail(err, TW_UNSUPPORTED, "%s", subject->unpredictable);
    *out_kernel = (tw_exported_kernel){known->planned, known->row.id, known->row.title, &subject->platform};
    if (!config)
        TW_TRY(find_pick(service, subject, inquiry, &picked, &out_kernel->source, err));
    tw_status status = tw_tiling_kernel(&subject->context, &service->arena, config ? config : &picked, &source,
                                        &out_kernel->verdict, err);
    out_kernel->prepared = source.prepared;
    out_kernel->body = tw_bytes_finish(&source.text, &service->arena);
    return status != TW_OK || out_kernel->body ? status : tw_fail_memory(err);
}
