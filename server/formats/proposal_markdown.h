/* A proposal as Markdown, for a pull request. */
#ifndef TW_FORMATS_PROPOSAL_MARKDOWN_H
#define TW_FORMATS_PROPOSAL_MARKDOWN_H

#include "server/formats/proposal.h"

/* With the evidence of its decision, if it has had one, and today's flags. People's text is escaped, so it stays text.
 */
tw_status tw_proposal_markdown(tw_bytes *out, tw_arena *arena, const tw_proposal_case *shown, tw_error *err);

#endif
