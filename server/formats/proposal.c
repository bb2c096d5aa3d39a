#include "server/formats/proposal.h"

const char *const tw_proposal_state_names[] = {"open", "approved", "rejected", "withdrawn", "superseded", NULL};
