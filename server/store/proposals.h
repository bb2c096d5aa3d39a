/* Proposals and their reviews. Only a proposal's state ever changes, and each change leaves a review behind. */
#ifndef TW_STORE_PROPOSALS_H
#define TW_STORE_PROPOSALS_H

#include "server/formats/proposal.h"
#include "server/store/series.h"

/* Of one config's results in one series. */
typedef struct {
    int64_t timed;
    int64_t failed; /* To build or to run. */
} tw_run_counts;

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
/* As they were at its last approval. */
tw_status tw_proposals_save_counts(tw_db *db, int64_t number, int64_t series, tw_run_counts counts, tw_error *err);
tw_status tw_proposals_counts(tw_db *db, int64_t number, int64_t series, tw_run_counts *out_counts, tw_error *err);

tw_status tw_reviews_add(tw_db *db, int64_t proposal, const tw_review *review, tw_error *err);
/* Oldest first. */
tw_status tw_reviews_list(tw_db *db, tw_arena *arena, int64_t proposal, tw_review_list *out_reviews, tw_error *err);

#endif
