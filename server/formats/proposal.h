/* A proposal and its reviews, as they are stored and shown. */
#ifndef TW_FORMATS_PROPOSAL_H
#define TW_FORMATS_PROPOSAL_H

#include "server/formats/dossier_json.h"
#include "tiling/backend/backend.h"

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
    int64_t series; /* That on whose evidence it was last decided; 0 if there was none. */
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

/* A proposal with all that a reviewer sees. */
typedef struct {
    tw_proposal proposal;
    const char *revision;
    tw_choice_flags flags;
    tw_review_list reviews;
    tw_dossier evidence;       /* As it stands now. */
    const char *evidence_then; /* JSON, as it stood at the decision; NULL if there has been none. */
} tw_proposal_case;

#endif
