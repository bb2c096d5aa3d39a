/* Proposals and their reviews. Only a proposal's state ever changes, and each change leaves a review behind. */
#ifndef TW_STORE_PROPOSALS_H
#define TW_STORE_PROPOSALS_H

#include "server/store/series.h"

typedef enum { TW_OPEN, TW_APPROVED, TW_REJECTED, TW_WITHDRAWN, TW_SUPERSEDED } tw_proposal_state;

/* Ends with NULL. */
extern const char *const tw_proposal_state_names[];

typedef struct {
    int64_t number;
    int64_t workload;
    const char *platform;
    const char *config;
    tw_backend backend;
    tw_proposal_state state;
    int64_t series; /* Current when it was decided; 0 if there was none. */
    const char *author;
    int64_t created_ms;
    const char *reason;
    const char *workload_id, *workload_title; /* Read, not written. */
} tw_proposal;

typedef struct {
    const char *verdict;
    const char *author;
    int64_t created_ms;
    const char *text;
    const char *evidence; /* JSON; NULL unless it decided the proposal. */
} tw_review;

typedef TW_LIST(tw_proposal) tw_proposal_list;
typedef TW_LIST(tw_review) tw_review_list;

/* Each may be left NULL or 0. */
typedef struct {
    int64_t workload;
    const char *platform;
    const char *state;
    const char *text; /* In the reason, the author or the workload's title, in any letter case. */
} tw_proposal_filter;

/* Sets its number: that of the open proposal of the same config, if there is one. */
tw_status tw_proposals_add(tw_db *db, tw_proposal *proposal, bool *out_is_new, tw_error *err);
tw_status tw_proposals_get(tw_db *db, tw_arena *arena, int64_t number, tw_proposal *out_proposal, tw_error *err);
tw_status tw_proposals_list(tw_db *db, tw_arena *arena, const tw_proposal_filter *filter, tw_page *page,
                            tw_proposal_list *out_proposals, tw_error *err);
/* A `series` of 0 leaves it as it was. */
tw_status tw_proposals_set_state(tw_db *db, int64_t number, tw_proposal_state state, int64_t series, tw_error *err);

tw_status tw_reviews_add(tw_db *db, int64_t proposal, const tw_review *review, tw_error *err);
/* Oldest first. */
tw_status tw_reviews_list(tw_db *db, tw_arena *arena, int64_t proposal, tw_review_list *out_reviews, tw_error *err);

#endif
