/* Proposing a config, discussing it and deciding on it. What these give is good until the service ends. */
#ifndef TW_SERVICE_REVIEW_H
#define TW_SERVICE_REVIEW_H

#include "server/service/subject.h"
#include "server/store/proposals.h"

typedef enum { TW_ACT_APPROVE, TW_ACT_REJECT, TW_ACT_WITHDRAW, TW_ACT_COMMENT } tw_act;

/* Ends with NULL. */
extern const char *const tw_act_names[];

typedef struct {
    tw_act act;
    const char *text;     /* A comment must have one. */
    const char *revision; /* The one that its author saw; NULL to decide whatever has happened since. */
    const char *author;   /* NULL where access control is off. */
    bool is_reviewer, is_admin;
} tw_review_request;

typedef struct {
    tw_assessment assessment;
    bool has_nearest;
    tw_config nearest;
} tw_proposal_refusal;

/*
 * Sets the proposal's config. If it names no backend, it takes the one under which the config was measured, as a plan
 * does, or else the default.
 */
tw_status tw_review_read_config(tw_service *service, const tw_subject *subject, const cJSON *json,
                                tw_proposal *proposal, tw_error *err);
/* TW_INFEASIBLE, with the violations in `out_refusal`, if the proposed config breaks a rule. */
tw_status tw_review_check_rules(tw_service *service, tw_subject *subject, const tw_proposal *proposal,
                                tw_proposal_refusal *out_refusal, tw_error *err);
/* On the writer. Sets its number. If the config has an open proposal already, the reason becomes a comment on that. */
tw_status tw_review_propose(tw_service *service, tw_subject *subject, tw_proposal *proposal, bool *out_is_new,
                            tw_error *err);
/* On the writer, so decisions come one at a time. A comment that its author has just made is not added again. */
tw_status tw_review_add(tw_service *service, const tw_proposal *proposal, const tw_review_request *request,
                        bool *out_is_new, tw_error *err);

/* Changes with the proposal's state, and with which proposal is the choice. */
tw_status tw_review_revision(tw_service *service, const tw_proposal *proposal, const char **out_revision,
                             tw_error *err);
tw_status tw_review_case(tw_service *service, int64_t proposal, tw_proposal_case *out_case, tw_error *err);
/* As `tw_proposals_list`, of only the choices that have a flag. */
tw_status tw_review_list_flagged(tw_service *service, const tw_proposal_filter *filter, tw_page *page,
                                 tw_proposal_list *out_proposals, tw_error *err);

#endif
