/* What the results say for and against a proposal, as they stand now. */
#ifndef TW_API_EVIDENCE_H
#define TW_API_EVIDENCE_H

#include "server/api/call.h"
#include "server/service/subject.h"
#include "server/store/proposals.h"

/* The proposed config against the choice, the best other option and the vendor's kernel, within one series. */
tw_status tw_evidence_gather(tw_call *call, const tw_subject *subject, const tw_proposal *proposal,
                             const char **out_json, int64_t *out_series, tw_error *err);
/* An array of the reasons to look again at a choice; empty for a proposal that is not the choice. */
tw_status tw_put_choice_flags(tw_call *call, const char *key, const tw_proposal *proposal, tw_error *err);

#endif
