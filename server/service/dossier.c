#include "server/service/dossier.h"

#include "server/service/judge.h"

static tw_status find_under(tw_service *service, const tw_series *series, const char *config, tw_backend backend,
                            tw_measured *out_results, tw_error *err)
{
    tw_series view = *series;
    view.backend = backend;
    return tw_options_find(service->db, &view, config, out_results, err);
}

tw_status tw_proposal_results(tw_service *service, const tw_proposal *proposal, const tw_series *series,
                              tw_measured *out_results, tw_error *err)
{
    return find_under(service, series, proposal->config, proposal->backend, out_results, err);
}

/* Where the judge keeps the backends apart, a proposal's rivals are those of its own. */
static tw_status find_series(tw_service *service, const tw_proposal *proposal, const char *env, tw_series *out_series,
                             tw_error *err)
{
    const tw_inquiry inquiry = {env, TW_NO_BACKEND};
    TW_TRY(tw_service_series(service, proposal->workload, proposal->platform, &inquiry, out_series, err));
    if (out_series->backend != TW_NO_BACKEND)
        out_series->backend = proposal->backend;
    return TW_OK;
}

tw_status tw_proposal_series(tw_service *service, const tw_proposal *proposal, tw_series *out_series, tw_error *err)
{
    tw_measured results;
    TW_TRY(find_series(service, proposal, NULL, out_series, err));
    TW_TRY(tw_proposal_results(service, proposal, out_series, &results, err));
    if (results.standing != TW_UNTRIED && results.config)
        return TW_OK;
    tw_series_list all = {0};
    TW_TRY(
        tw_series_list_of(service->db, &service->arena, proposal->workload, proposal->platform, INT64_MAX, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        TW_TRY(tw_proposal_results(service, proposal, &all.items[i], &results, err));
        if (results.summary.sample_count > 0 && !all.items[i].is_simulated)
            return find_series(service, proposal, all.items[i].env, out_series, err);
    }
    return TW_OK;
}

typedef struct {
    tw_service *service;
    const tw_series *series;
    tw_subject subject;
    tw_measured proposed;
    tw_dossier *dossier;
} clerk;

static tw_status add_side(clerk *c, tw_side_role role, const char *config, tw_backend backend, tw_error *err)
{
    tw_measured results;
    tw_assessment assessment;
    TW_TRY(find_under(c->service, c->series, config, backend, &results, err));
    TW_TRY(tw_subject_assess(&c->subject, config, backend, &assessment, err));
    tw_side *side = &c->dossier->sides[role];
    *side = (tw_side){.config = config,
                      .is_tile = assessment.is_tile,
                      .predicted_us = tw_assessed_us(&assessment),
                      .failures = results.summary.failure_count,
                      .is_wrong = results.standing == TW_WRONG};
    if (side->is_tile) {
        side->tile = assessment.option.config;
        side->warnings = assessment.verdict.warnings;
        TW_TRY(tw_tiling_python(&assessment.context, &c->service->arena, &side->tile, &side->python, err));
    }
    TW_TRY(tw_service_figures(c->service, &results, &side->measured, err));
    if (role == TW_SIDE_PROPOSED) {
        c->proposed = results;
        return TW_OK;
    }
    const tw_summary *ours = &c->proposed.summary, *theirs = &results.summary;
    TW_TRY(tw_service_compare(c->service, &c->proposed, &results, &side->verdict, err));
    side->has_enough_samples = tw_min(ours->sample_count, theirs->sample_count) >= TW_MIN_COMPARED_SAMPLES;
    side->speedup = side->verdict == TW_NOT_MEASURED ? 0 : theirs->median_us / ours->median_us;
    return TW_OK;
}

static tw_status add_best_other(clerk *c, tw_error *err)
{
    tw_leaders leaders;
    TW_TRY(tw_service_leaders(c->service, c->series, &leaders, err));
    for (const tw_measured *leader = leaders.items; leader < leaders.items + leaders.count; leader++) {
        if (leader->summary.config != c->proposed.summary.config)
            return add_side(c, TW_SIDE_BEST_OTHER, leader->config, leader->backend, err);
    }
    return TW_OK;
}

tw_status tw_dossier_gather(tw_service *service, const tw_proposal *proposal, const tw_series *series,
                            tw_dossier *out_dossier, tw_error *err)
{
    *out_dossier = (tw_dossier){series->env};
    clerk c = {service, series, .dossier = out_dossier};
    tw_choice choice;
    TW_TRY(tw_subject_by_names(service, proposal->workload_id, proposal->platform, &c.subject, err));
    TW_TRY(tw_choices_find(service->db, &service->arena, proposal->workload, proposal->platform, &choice, err));
    TW_TRY(add_side(&c, TW_SIDE_PROPOSED, proposal->config, proposal->backend, err));
    if (choice.proposal && choice.proposal != proposal->number)
        TW_TRY(add_side(&c, TW_SIDE_CHOICE, choice.config, choice.backend, err));
    TW_TRY(add_best_other(&c, err));
    return add_side(&c, TW_SIDE_VENDOR, TW_VENDOR_CONFIG, TW_NO_BACKEND, err);
}
