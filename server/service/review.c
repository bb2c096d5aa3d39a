#include "server/service/review.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "server/service/dossier.h"
#include "server/service/flags.h"
#include "server/service/judge.h"
#include "tiling/core/clock.h"
#include "tiling/kernel/tiling.h"

enum { MAX_REVIEWS = 1000, RETRY_WINDOW_MS = 10 * 60 * 1000 };

const char *const tw_act_names[] = {"approve", "reject", "withdraw", "comment", NULL};

static const tw_proposal_state state_after[] = {
    [TW_ACT_APPROVE] = TW_APPROVED, [TW_ACT_REJECT] = TW_REJECTED, [TW_ACT_WITHDRAW] = TW_WITHDRAWN};

static bool is_same_person(const char *a, const char *b)
{
    return a && b ? strcasecmp(a, b) == 0 : a == b;
}

static tw_status check_never_wrong(tw_service *service, const tw_proposal *proposal, tw_status status, tw_error *err)
{
    const tw_series any = {.workload = proposal->workload, .platform = proposal->platform};
    tw_measured results;
    TW_TRY(tw_proposal_results(service, proposal, &any, &results, err));
    if (results.standing == TW_WRONG)
        return tw_fail(err, status,
                       "this config gave a wrong result on %s, so no plan would use it; if that result was"
                       " a mistake, retract it",
                       proposal->platform);
    return TW_OK;
}

tw_status tw_review_read_config(tw_service *service, const tw_subject *subject, const cJSON *json,
                                tw_proposal *proposal, tw_error *err)
{
    bool is_named = proposal->backend != TW_NO_BACKEND;
    TW_TRY(tw_subject_config(service, subject, json, &proposal->backend, &proposal->config, err));
    if (is_named)
        return TW_OK;
    tw_series series;
    tw_measured results;
    TW_TRY(tw_service_series(service, subject->workload.row.number, subject->platform.name, &TW_USUAL_INQUIRY, &series,
                             err));
    TW_TRY(tw_options_find(service->db, &series, proposal->config, &results, err));
    if (results.summary.sample_count > 0)
        proposal->backend = results.backend;
    return TW_OK;
}

tw_status tw_review_check_rules(tw_service *service, tw_subject *subject, const tw_proposal *proposal,
                                tw_proposal_refusal *out_refusal, tw_error *err)
{
    const tw_assessment *assessment = &out_refusal->assessment;
    TW_TRY(tw_subject_assess(subject, proposal->config, proposal->backend, &out_refusal->assessment, err));
    const tw_findings *violations = &assessment->verdict.violations;
    if (violations->count == 0)
        return TW_OK;
    tw_subject_use(subject, proposal->backend);
    out_refusal->has_nearest =
        assessment->is_tile &&
        tw_tiling_nearest(&subject->context, &service->arena, &assessment->option.config, &out_refusal->nearest);
    return tw_fail(err, TW_INFEASIBLE, "the config breaks %s: %s", violations->items[0].rule,
                   violations->items[0].detail);
}

static tw_status add_comment(tw_service *service, int64_t proposal, const char *author, const char *text,
                             bool *out_is_new, tw_error *err)
{
    tw_review_list reviews = {0};
    TW_TRY(tw_reviews_list(service->db, &service->arena, proposal, &reviews, err));
    const tw_review *last = NULL;
    for (size_t i = 0; i < reviews.count; i++)
        last = is_same_person(reviews.items[i].author, author) ? &reviews.items[i] : last;
    *out_is_new = !last || strcmp(last->verdict, tw_act_names[TW_ACT_COMMENT]) != 0 || strcmp(last->text, text) != 0 ||
                  tw_unix_ms() - last->created_ms > RETRY_WINDOW_MS;
    if (!*out_is_new)
        return TW_OK;
    if (reviews.count >= MAX_REVIEWS)
        return tw_fail(err, TW_CONFLICT, "a proposal takes at most %d comments", MAX_REVIEWS);
    const tw_review comment = {.verdict = tw_act_names[TW_ACT_COMMENT], .author = author, .text = text};
    return tw_reviews_add(service->db, proposal, &comment, err);
}

tw_status tw_review_propose(tw_service *service, tw_subject *subject, tw_proposal *proposal, bool *out_is_new,
                            tw_error *err)
{
    TW_TRY(tw_service_workload_store(service, &subject->workload, err));
    proposal->workload = subject->workload.row.number;
    proposal->platform = subject->platform.name;
    TW_TRY(tw_at_key(check_never_wrong(service, proposal, TW_INVALID, err), "config", err));
    TW_TRY(tw_proposals_add(service->db, proposal, out_is_new, err));
    tw_proposal open;
    TW_TRY(tw_proposals_get(service->db, &service->arena, proposal->number, &open, err));
    if (is_same_person(open.author, proposal->author) && strcmp(open.reason, proposal->reason) == 0)
        return TW_OK;
    bool is_said;
    return add_comment(service, open.number, proposal->author, proposal->reason, &is_said, err);
}

static tw_status check_right(const tw_proposal *proposal, const tw_review_request *request, tw_error *err)
{
    bool is_author = request->author && is_same_person(request->author, proposal->author);
    if (request->act == TW_ACT_APPROVE && is_author)
        return tw_fail(err, TW_FORBIDDEN, "authors cannot approve their own proposals; ask another reviewer");
    if (request->act == TW_ACT_WITHDRAW && proposal->state == TW_OPEN) {
        if (is_author || request->is_admin)
            return TW_OK;
        return tw_fail(err, TW_FORBIDDEN, "only its author or an admin can withdraw an open proposal");
    }
    if (!request->is_reviewer)
        return tw_fail(err, TW_FORBIDDEN, "to %s a proposal needs the reviewer role", tw_act_names[request->act]);
    return TW_OK;
}

tw_status tw_review_revision(tw_service *service, const tw_proposal *proposal, const char **out_revision, tw_error *err)
{
    tw_choice choice;
    TW_TRY(tw_choices_find(service->db, &service->arena, proposal->workload, proposal->platform, &choice, err));
    *out_revision =
        tw_arena_printf(&service->arena, "%s-%" PRId64, tw_proposal_state_names[proposal->state], choice.proposal);
    return *out_revision ? TW_OK : tw_fail_memory(err);
}

static tw_status check_revision(tw_service *service, const tw_proposal *proposal, const char *seen, tw_error *err)
{
    const char *revision;
    TW_TRY(tw_review_revision(service, proposal, &revision, err));
    if (!seen || strcmp(seen, revision) == 0)
        return TW_OK;
    const char *state = tw_proposal_state_names[proposal->state];
    if (strncmp(seen, state, strlen(state)) != 0)
        return tw_fail(err, TW_CONFLICT, "since you read it, the proposal has become %s; read it again", state);
    return tw_fail(err, TW_CONFLICT, "since you read the proposal, the choice has changed; read it again");
}

/* The environment on whose evidence it is decided. Only a regression is a reason to approve a choice again. */
static tw_status find_grounds(tw_service *service, const tw_proposal *proposal, tw_act act, tw_series *out_series,
                              tw_error *err)
{
    tw_regression regression = {0};
    bool is_choice = proposal->state == TW_APPROVED;
    if (is_choice && act == TW_ACT_APPROVE)
        TW_TRY(tw_choice_find_regression(service, proposal, &regression, err));
    if (proposal->state != TW_OPEN && !regression.detail && !(is_choice && act == TW_ACT_WITHDRAW))
        return tw_fail(err, TW_CONFLICT, "the proposal is already %s", tw_proposal_state_names[proposal->state]);
    *out_series = regression.series;
    return regression.is_slower ? TW_OK : tw_proposal_series(service, proposal, out_series, err);
}

static tw_status make_choice(tw_service *service, const tw_proposal *successor, const char *author, tw_error *err)
{
    tw_choice choice;
    TW_TRY(check_never_wrong(service, successor, TW_CONFLICT, err));
    TW_TRY(tw_choice_accept_results(service, successor, err));
    TW_TRY(tw_choices_find(service->db, &service->arena, successor->workload, successor->platform, &choice, err));
    if (!choice.proposal || choice.proposal == successor->number)
        return TW_OK;
    const tw_review review = {
        .verdict = "supersede",
        .author = author,
        .text = tw_arena_printf(&service->arena, "proposal %" PRId64 " was approved", successor->number)};
    TW_TRY(tw_reviews_add(service->db, choice.proposal, &review, err));
    return tw_proposals_set_state(service->db, choice.proposal, TW_SUPERSEDED, 0, err);
}

static tw_status decide(tw_service *service, const tw_proposal *proposal, const tw_review_request *request,
                        tw_error *err)
{
    tw_series series;
    tw_dossier dossier;
    TW_TRY(check_revision(service, proposal, request->revision, err));
    TW_TRY(check_right(proposal, request, err));
    TW_TRY(find_grounds(service, proposal, request->act, &series, err));
    TW_TRY(tw_dossier_gather(service, proposal, &series, &dossier, err));
    tw_bytes evidence = {0};
    tw_put_dossier(&evidence, NULL, &dossier);
    const tw_review review = {.verdict = tw_act_names[request->act],
                              .author = request->author,
                              .text = request->text,
                              .evidence = tw_bytes_finish(&evidence, &service->arena)};
    if (!review.evidence)
        return tw_fail_memory(err);
    if (request->act == TW_ACT_APPROVE)
        TW_TRY(make_choice(service, proposal, request->author, err));
    TW_TRY(tw_proposals_set_state(service->db, proposal->number, state_after[request->act], series.number, err));
    return tw_reviews_add(service->db, proposal->number, &review, err);
}

tw_status tw_review_add(tw_service *service, const tw_proposal *proposal, const tw_review_request *request,
                        bool *out_is_new, tw_error *err)
{
    *out_is_new = true;
    return request->act == TW_ACT_COMMENT
               ? add_comment(service, proposal->number, request->author, request->text, out_is_new, err)
               : decide(service, proposal, request, err);
}

tw_status tw_review_case(tw_service *service, int64_t proposal, tw_proposal_case *out_case, tw_error *err)
{
    *out_case = (tw_proposal_case){0};
    tw_series series;
    TW_TRY(tw_proposals_get(service->db, &service->arena, proposal, &out_case->proposal, err));
    TW_TRY(tw_reviews_list(service->db, &service->arena, proposal, &out_case->reviews, err));
    /* That of its last approval, or else of what closed it. */
    for (size_t i = 0; i < out_case->reviews.count; i++) {
        const tw_review *review = &out_case->reviews.items[i];
        if (!out_case->evidence_then || strcmp(review->verdict, tw_act_names[TW_ACT_APPROVE]) == 0)
            out_case->evidence_then = review->evidence;
    }
    TW_TRY(tw_review_revision(service, &out_case->proposal, &out_case->revision, err));
    TW_TRY(tw_choice_find_flags(service, &out_case->proposal, &out_case->flags, err));
    TW_TRY(tw_proposal_series(service, &out_case->proposal, &series, err));
    return tw_dossier_gather(service, &out_case->proposal, &series, &out_case->evidence, err);
}

static tw_status has_flag(const tw_service *service, const tw_proposal *proposal, bool *out_has, tw_error *err)
{
    tw_service scratch = {service->shared, service->db};
    tw_choice_flags flags;
    tw_status status = tw_choice_find_flags(&scratch, proposal, &flags, err);
    *out_has = flags.count > 0;
    tw_service_deinit(&scratch);
    return status;
}

tw_status tw_review_list_flagged(tw_service *service, const tw_proposal_filter *filter, tw_page *page,
                                 tw_proposal_list *out_proposals, tw_error *err)
{
    tw_proposal_filter choices = *filter;
    choices.state = filter->state ? filter->state : tw_proposal_state_names[TW_APPROVED];
    TW_TRY(tw_proposals_list(service->db, &service->arena, &choices,
                             &(tw_page){INT64_MAX, INT64_MAX, .sort = page->sort}, out_proposals, err));
    size_t count = out_proposals->count;
    out_proposals->count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_flagged;
        TW_TRY(has_flag(service, &out_proposals->items[i], &is_flagged, err));
        page->total += is_flagged;
        int64_t number = out_proposals->items[i].number;
        if (is_flagged && number < page->before && tw_page_takes(page, number))
            out_proposals->items[out_proposals->count++] = out_proposals->items[i];
    }
    return TW_OK;
}
