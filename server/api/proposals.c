#include "server/api/platforms.h"
#include "server/api/routes.h"
#include "server/api/workloads.h"
#include "server/formats/config_json.h"
#include "server/formats/option_json.h"
#include "server/formats/proposal_markdown.h"
#include "server/service/flags.h"
#include "server/service/review.h"

enum { MAX_TEXT_BYTES = 16 << 10, MAX_REVISION_BYTES = 64 };

static void put_summary_fields(tw_bytes *out, const tw_proposal *proposal, const char *revision,
                               const tw_choice_flags *flags)
{
    tw_put_id(out, "id", proposal->number);
    tw_put_string(out, "state", tw_proposal_state_names[proposal->state]);
    tw_put_string(out, "revision", revision);
    tw_put_string(out, "workload", proposal->workload_id);
    tw_put_string(out, "workload_title", proposal->workload_title);
    tw_put_string(out, "platform", proposal->platform);
    tw_put_string(out, "backend", tw_backend_names[proposal->backend]);
    tw_put_raw(out, "config", proposal->config);
    tw_put_string(out, "reason", proposal->reason);
    tw_put_string(out, "author", proposal->author);
    tw_put_time(out, "created_at", proposal->created_ms);
    tw_put_choice_flags(out, "flags", flags);
}

static void put_reviews(tw_bytes *out, const tw_review_list *reviews)
{
    tw_put_array(out, "reviews");
    for (size_t i = 0; i < reviews->count; i++) {
        const tw_review *review = &reviews->items[i];
        tw_put_object(out, NULL);
        tw_put_string(out, "verdict", review->verdict);
        tw_put_string(out, "author", review->author);
        tw_put_string(out, "text", review->text);
        tw_put_time(out, "created_at", review->created_ms);
        tw_end_object(out);
    }
    tw_end_array(out);
}

static tw_status reply_with(tw_call *call, int64_t number, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_proposal_case found;
    TW_TRY(tw_review_case(&call->service, number, &found, err));
    tw_put_object(out, NULL);
    put_summary_fields(out, &found.proposal, found.revision, &found.flags);
    put_reviews(out, &found.reviews);
    tw_put_raw(out, found.evidence_then ? "evidence" : "evidence_now", found.evidence_then);
    tw_put_dossier(out, found.evidence_then ? "evidence_now" : "evidence", &found.evidence);
    tw_end_object(out);
    return TW_OK;
}

static tw_status check_rules(tw_call *call, tw_subject *subject, const tw_proposal *proposal, tw_error *err)
{
    tw_proposal_refusal refusal = {0};
    tw_status status = tw_review_check_rules(&call->service, subject, proposal, &refusal, err);
    if (status == TW_INFEASIBLE)
        tw_put_findings(tw_call_problem(call), "violations", &refusal.assessment.verdict.violations);
    if (refusal.has_nearest)
        tw_put_config(tw_call_problem(call), "nearest", &refusal.nearest);
    return status;
}

typedef struct {
    tw_subject subject;
    tw_proposal proposal;
} draft;

static tw_status store_draft(tw_call *call, void *context, tw_error *err)
{
    draft *fresh = context;
    bool is_new;
    TW_TRY(tw_review_propose(&call->service, &fresh->subject, &fresh->proposal, &is_new, err));
    call->status = is_new ? 201 : 200;
    return reply_with(call, fresh->proposal.number, err);
}

static tw_status propose(tw_call *call, tw_error *err)
{
    tw_service *service = &call->service;
    const cJSON *body, *config;
    TW_TRY(tw_call_object(call, TW_KEYS("workload", "platform", "config", "backend", "reason"), &body, err));
    draft *fresh = TW_NEW(&service->arena, draft, 1);
    if (!fresh)
        return tw_fail_memory(err);
    tw_proposal *proposal = &fresh->proposal;
    proposal->author = call->user;
    TW_TRY(tw_subject_read(service, body, &fresh->subject, err));
    TW_TRY(tw_json_field_prose(body, "reason", MAX_TEXT_BYTES, &proposal->reason, err));
    TW_TRY(tw_backend_field(body, &proposal->backend, err));
    TW_TRY(tw_json_field(body, "config", &config, err));
    TW_TRY(tw_at_key(tw_review_read_config(service, &fresh->subject, config, proposal, err), "config", err));
    TW_TRY(tw_at_key(check_rules(call, &fresh->subject, proposal, err), "config", err));
    tw_call_defer_write(call, store_draft, fresh);
    return TW_OK;
}

static tw_status read_review(tw_call *call, tw_review_request *out_request, tw_error *err)
{
    const cJSON *body;
    int act;
    TW_TRY(tw_call_object(call, TW_KEYS("verdict", "text", "revision"), &body, err));
    TW_TRY(tw_json_field_word(body, "verdict", TW_REQUIRED, tw_act_names, &act, err));
    *out_request = (tw_review_request){.act = (tw_act)act,
                                       .author = call->user,
                                       .is_reviewer = call->role >= TW_REVIEWER,
                                       .is_admin = call->role == TW_ADMIN};
    TW_TRY(tw_json_field_string(body, "revision", TW_OPTIONAL, MAX_REVISION_BYTES, &out_request->revision, err));
    return act == TW_ACT_COMMENT
               ? tw_json_field_prose(body, "text", MAX_TEXT_BYTES, &out_request->text, err)
               : tw_json_field_string(body, "text", TW_OPTIONAL, MAX_TEXT_BYTES, &out_request->text, err);
}

static tw_status add_review(tw_call *call, tw_error *err)
{
    int64_t number;
    tw_proposal proposal;
    tw_review_request request;
    bool is_new;
    TW_TRY(tw_parse_id(call->params[0], "proposal", &number, err));
    TW_TRY(tw_proposals_get(call->service.db, &call->service.arena, number, &proposal, err));
    TW_TRY(read_review(call, &request, err));
    TW_TRY(tw_review_add(&call->service, &proposal, &request, &is_new, err));
    call->status = is_new ? 201 : 200;
    return reply_with(call, number, err);
}

static tw_status get_proposal(tw_call *call, tw_error *err)
{
    int64_t number;
    TW_TRY(tw_parse_id(call->params[0], "proposal", &number, err));
    return reply_with(call, number, err);
}

static tw_status get_markdown(tw_call *call, tw_error *err)
{
    int64_t number;
    tw_proposal_case found;
    TW_TRY(tw_parse_id(call->params[0], "proposal", &number, err));
    TW_TRY(tw_review_case(&call->service, number, &found, err));
    call->reply_type = "text/markdown; charset=utf-8";
    return tw_proposal_markdown(&call->out, &call->service.arena, &found, err);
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
    tw_service *service = &call->service;
    tw_page page;
    tw_proposal_filter filter;
    int is_flagged = 0;
    tw_proposal_list proposals = {0};
    TW_TRY(tw_call_page(call, &page, err));
    TW_TRY(read_filter(call, &filter, err));
    TW_TRY(tw_call_query_word(call, "flagged", TW_KEYS("false", "true"), &is_flagged, err));
    TW_TRY(is_flagged ? tw_review_list_flagged(service, &filter, &page, &proposals, err)
                      : tw_proposals_list(service->db, &service->arena, &filter, &page, &proposals, err));
    tw_put_list(&call->out, "proposals");
    for (size_t i = 0; i < proposals.count; i++) {
        const char *revision;
        tw_choice_flags flags;
        TW_TRY(tw_review_revision(service, &proposals.items[i], &revision, err));
        TW_TRY(tw_choice_find_flags(service, &proposals.items[i], &flags, err));
        tw_put_object(&call->out, NULL);
        put_summary_fields(&call->out, &proposals.items[i], revision, &flags);
        tw_end_object(&call->out);
    }
    tw_end_list(&call->out, &page);
    tw_end_object(&call->out);
    return TW_OK;
}

static const tw_route routes[] = {
    {TW_GET, "/proposals", TW_VIEWER, TW_READER, 0, list_proposals,
     "limit cursor offset sort state workload platform q flagged"},
    {TW_POST, "/proposals", TW_TUNER, TW_READER, TW_MIB(32), propose},
    {TW_GET, "/proposals/{id}", TW_VIEWER, TW_READER, 0, get_proposal},
    {TW_GET, "/proposals/{id}/markdown", TW_VIEWER, TW_READER, 0, get_markdown},
    {TW_POST, "/proposals/{id}/reviews", TW_TUNER, TW_WRITER, TW_KIB(128), add_review},
    {0},
};

const tw_resource tw_proposals_resource = {.routes = routes};
