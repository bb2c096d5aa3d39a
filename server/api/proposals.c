#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "server/api/evidence.h"
#include "server/api/platforms.h"
#include "server/api/routes.h"
#include "server/api/workloads.h"
#include "server/formats/config_json.h"
#include "server/formats/option_json.h"
#include "server/formats/proposal_markdown.h"
#include "server/store/choices.h"
#include "tiling/kernel/tiling.h"

enum { MAX_TEXT_BYTES = 16 << 10, MAX_REVIEWS = 1000 };

typedef enum { APPROVE, REJECT, WITHDRAW, COMMENT } verdict;

static const char *const verdict_names[] = {"approve", "reject", "withdraw", "comment", NULL};
static const tw_proposal_state state_after[] = {
    [APPROVE] = TW_APPROVED, [REJECT] = TW_REJECTED, [WITHDRAW] = TW_WITHDRAWN};

static tw_status put_summary_fields(tw_call *call, const tw_proposal *proposal, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_put_id(out, "id", proposal->number);
    tw_put_string(out, "state", tw_proposal_state_names[proposal->state]);
    tw_put_string(out, "workload", proposal->workload_id);
    tw_put_string(out, "workload_title", proposal->workload_title);
    tw_put_string(out, "platform", proposal->platform);
    tw_put_raw(out, "config", proposal->config);
    tw_put_string(out, "reason", proposal->reason);
    tw_put_string(out, "author", proposal->author);
    tw_put_time(out, "created_at", proposal->created_ms);
    return tw_put_choice_flags(call, "flags", proposal, err);
}

/* Gives the evidence of the first decision, or NULL if there has been none. */
static const char *put_reviews(tw_bytes *out, const tw_review_list *reviews)
{
    const char *evidence = NULL;
    tw_put_array(out, "reviews");
    for (size_t i = 0; i < reviews->count; i++) {
        const tw_review *review = &reviews->items[i];
        tw_put_object(out, NULL);
        tw_put_string(out, "verdict", review->verdict);
        tw_put_string(out, "author", review->author);
        tw_put_string(out, "text", review->text);
        tw_put_time(out, "created_at", review->created_ms);
        tw_end_object(out);
        evidence = evidence ? evidence : review->evidence;
    }
    tw_end_array(out);
    return evidence;
}

static tw_status put_proposal(tw_call *call, int64_t number, tw_error *err)
{
    tw_proposal proposal;
    tw_subject subject;
    tw_review_list reviews = {0};
    const char *evidence_now;
    int64_t series;
    TW_TRY(tw_proposals_get(call->service.db, &call->service.arena, number, &proposal, err));
    TW_TRY(tw_reviews_list(call->service.db, &call->service.arena, number, &reviews, err));
    TW_TRY(tw_subject_by_names(&call->service, proposal.workload_id, proposal.platform, &subject, err));
    TW_TRY(tw_evidence_gather(call, &subject, &proposal, &evidence_now, &series, err));

    tw_put_object(&call->out, NULL);
    TW_TRY(put_summary_fields(call, &proposal, err));
    const char *evidence_then = put_reviews(&call->out, &reviews);
    tw_put_raw(&call->out, "evidence", evidence_then ? evidence_then : evidence_now);
    tw_put_raw(&call->out, "evidence_now", evidence_then ? evidence_now : NULL);
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status check_never_wrong(tw_call *call, const tw_proposal *proposal, tw_status status, tw_error *err)
{
    const tw_series any = {.workload = proposal->workload, .platform = proposal->platform};
    tw_measured measured;
    TW_TRY(tw_options_find(call->service.db, &any, proposal->config, &measured, err));
    if (measured.standing == TW_WRONG)
        return tw_fail(err, status,
                       "this config gave a wrong result on %s, so no plan would use it; if that result was"
                       " a mistake, retract it",
                       proposal->platform);
    return TW_OK;
}

static tw_status check_rules(tw_call *call, const tw_subject *subject, const char *config, tw_error *err)
{
    tw_assessment assessment;
    TW_TRY(tw_subject_assess(subject, config, TW_NO_BACKEND, &assessment, err));
    const tw_findings *violations = &assessment.verdict.violations;
    if (violations->count == 0)
        return TW_OK;
    tw_put_findings(tw_call_problem(call), "violations", violations);
    tw_config nearest;
    if (assessment.is_tile &&
        tw_tiling_nearest(&subject->context, &call->service.arena, &assessment.option.config, &nearest))
        tw_put_config(tw_call_problem(call), "nearest", &nearest);
    return tw_fail(err, TW_INFEASIBLE, "the config breaks %s: %s", violations->items[0].rule,
                   violations->items[0].detail);
}

typedef struct {
    tw_subject subject;
    tw_proposal proposal;
} draft;

static tw_status store_draft(tw_call *call, void *context, tw_error *err)
{
    draft *fresh = context;
    bool is_new;
    TW_TRY(tw_service_workload_store(&call->service, &fresh->subject.workload, err));
    fresh->proposal.workload = fresh->subject.workload.row.number;
    TW_TRY(tw_at_key(check_never_wrong(call, &fresh->proposal, TW_INVALID, err), "config", err));
    TW_TRY(tw_proposals_add(call->service.db, &fresh->proposal, &is_new, err));
    call->status = is_new ? 201 : 200;
    return put_proposal(call, fresh->proposal.number, err);
}

static tw_status propose(tw_call *call, tw_error *err)
{
    const cJSON *body, *config;
    TW_TRY(tw_call_object(call, TW_KEYS("workload", "platform", "config", "reason"), &body, err));
    draft *fresh = TW_NEW(&call->service.arena, draft, 1);
    if (!fresh)
        return tw_fail_memory(err);
    tw_proposal *proposal = &fresh->proposal;
    TW_TRY(tw_subject_read(&call->service, body, &fresh->subject, err));
    TW_TRY(tw_json_field_string(body, "reason", TW_REQUIRED, MAX_TEXT_BYTES, &proposal->reason, err));
    TW_TRY(tw_json_field(body, "config", &config, err));
    proposal->backend = TW_NO_BACKEND;
    TW_TRY(tw_at_key(
        tw_subject_config(&call->service, &fresh->subject, config, &proposal->backend, &proposal->config, err),
        "config", err));
    TW_TRY(tw_at_key(check_rules(call, &fresh->subject, proposal->config, err), "config", err));
    proposal->platform = fresh->subject.platform.name;
    proposal->author = call->user;
    tw_call_defer_write(call, store_draft, fresh);
    return TW_OK;
}

static tw_status check_right(const tw_call *call, const tw_proposal *proposal, verdict act, tw_error *err)
{
    bool is_author = call->user && proposal->author && strcasecmp(call->user, proposal->author) == 0;
    if (act == APPROVE && is_author)
        return tw_fail(err, TW_FORBIDDEN, "authors cannot approve their own proposals; ask another reviewer");
    if (act == WITHDRAW && proposal->state == TW_OPEN) {
        if (is_author || call->role == TW_ADMIN)
            return TW_OK;
        return tw_fail(err, TW_FORBIDDEN, "only its author or an admin can withdraw an open proposal");
    }
    if (call->role < TW_REVIEWER)
        return tw_fail(err, TW_FORBIDDEN, "to %s a proposal needs the reviewer role", verdict_names[act]);
    if (proposal->state != TW_OPEN && !(act == WITHDRAW && proposal->state == TW_APPROVED))
        return tw_fail(err, TW_CONFLICT, "the proposal is already %s", tw_proposal_state_names[proposal->state]);
    return TW_OK;
}

static tw_status supersede_choice(tw_call *call, const tw_proposal *successor, tw_error *err)
{
    tw_choice choice;
    TW_TRY(tw_choices_find(call->service.db, &call->service.arena, successor->workload, successor->platform, &choice,
                           err));
    if (!choice.proposal)
        return TW_OK;
    const tw_review review = {
        .verdict = "supersede",
        .author = call->user,
        .text = tw_arena_printf(&call->service.arena, "proposal %" PRId64 " was approved", successor->number)};
    TW_TRY(tw_reviews_add(call->service.db, choice.proposal, &review, err));
    return tw_proposals_set_state(call->service.db, choice.proposal, TW_SUPERSEDED, 0, err);
}

/* On the writer, so decisions come one at a time: of two approvals that race, the later supersedes the earlier. */
static tw_status decide(tw_call *call, const tw_proposal *proposal, verdict act, tw_review *review, tw_error *err)
{
    tw_subject subject;
    int64_t series;
    TW_TRY(check_right(call, proposal, act, err));
    TW_TRY(tw_subject_by_names(&call->service, proposal->workload_id, proposal->platform, &subject, err));
    TW_TRY(tw_evidence_gather(call, &subject, proposal, &review->evidence, &series, err));
    if (act == APPROVE) {
        TW_TRY(check_never_wrong(call, proposal, TW_CONFLICT, err));
        TW_TRY(supersede_choice(call, proposal, err));
    }
    return tw_proposals_set_state(call->service.db, proposal->number, state_after[act], series, err);
}

static tw_status check_room(tw_call *call, int64_t proposal, tw_error *err)
{
    tw_review_list reviews = {0};
    TW_TRY(tw_reviews_list(call->service.db, &call->service.arena, proposal, &reviews, err));
    if (reviews.count >= MAX_REVIEWS)
        return tw_fail(err, TW_CONFLICT, "a proposal takes at most %d comments", MAX_REVIEWS);
    return TW_OK;
}

static tw_status add_review(tw_call *call, tw_error *err)
{
    const cJSON *body;
    int64_t number;
    int act;
    tw_proposal proposal;
    TW_TRY(tw_parse_id(call->params[0], "proposal", &number, err));
    TW_TRY(tw_proposals_get(call->service.db, &call->service.arena, number, &proposal, err));
    TW_TRY(tw_call_object(call, TW_KEYS("verdict", "text"), &body, err));
    TW_TRY(tw_json_field_word(body, "verdict", TW_REQUIRED, verdict_names, &act, err));
    tw_review review = {.verdict = verdict_names[act], .author = call->user};
    TW_TRY(tw_json_field_string(body, "text", act == COMMENT ? TW_REQUIRED : TW_OPTIONAL, MAX_TEXT_BYTES, &review.text,
                                err));
    TW_TRY(act == COMMENT ? check_room(call, number, err) : decide(call, &proposal, (verdict)act, &review, err));
    TW_TRY(tw_reviews_add(call->service.db, number, &review, err));
    call->status = 201;
    return put_proposal(call, number, err);
}

static tw_status get_proposal(tw_call *call, tw_error *err)
{
    int64_t number;
    TW_TRY(tw_parse_id(call->params[0], "proposal", &number, err));
    return put_proposal(call, number, err);
}

static tw_status get_markdown(tw_call *call, tw_error *err)
{
    TW_TRY(get_proposal(call, err));
    const char *text = tw_bytes_finish(&call->out, &call->service.arena);
    if (!text)
        return tw_fail_memory(err);
    const cJSON *proposal;
    TW_TRY(tw_json_parse(&call->service.arena, text, strlen(text), &proposal, err));
    call->reply_type = "text/markdown; charset=utf-8";
    tw_proposal_markdown(&call->out, proposal);
    return TW_OK;
}

static tw_status read_filter(tw_call *call, tw_proposal_filter *out_filter, tw_error *err)
{
    int state;
    TW_TRY(tw_call_query_word(call, "state", tw_proposal_state_names, &state, err));
    *out_filter = (tw_proposal_filter){.state = tw_call_query(call, "state"), .text = tw_call_query(call, "q")};
    TW_TRY(tw_api_platform_filter(call, &out_filter->platform, err));
    return tw_api_workload_filter(call, &out_filter->workload, err);
}

static tw_status list_proposals(tw_call *call, tw_error *err)
{
    tw_page page;
    tw_proposal_filter filter;
    tw_proposal_list proposals = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(read_filter(call, &filter, err));
    TW_TRY(tw_proposals_list(call->service.db, &call->service.arena, &filter, &page, &proposals, err));
    tw_put_list(&call->out, "proposals");
    for (size_t i = 0; i < proposals.count; i++) {
        tw_put_object(&call->out, NULL);
        TW_TRY(put_summary_fields(call, &proposals.items[i], err));
        tw_end_object(&call->out);
    }
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/proposals", TW_VIEWER, TW_READER, 0, list_proposals, "limit cursor state workload platform q"},
    {TW_POST, "/proposals", TW_TUNER, TW_READER, TW_MIB(32), propose},
    {TW_GET, "/proposals/{id}", TW_VIEWER, TW_READER, 0, get_proposal},
    {TW_GET, "/proposals/{id}/markdown", TW_VIEWER, TW_READER, 0, get_markdown},
    {TW_POST, "/proposals/{id}/reviews", TW_TUNER, TW_WRITER, TW_KIB(128), add_review},
    {0},
};

const tw_resource tw_proposals_resource = {.routes = routes};
