/* A proposal as Markdown, for a pull request. */
#ifndef TW_FORMATS_PROPOSAL_MARKDOWN_H
#define TW_FORMATS_PROPOSAL_MARKDOWN_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"

/* `proposal` is the API's own object. People's text is escaped, so it stays text. */
void tw_proposal_markdown(tw_bytes *out, const cJSON *proposal);

#endif
