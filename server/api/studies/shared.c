#include "server/api/studies/shared.h"

#include <stdlib.h>

#include "server/api/routes.h"

enum { SPACE_MEMO_BYTES = 48 << 20, HISTORY_MEMO_BYTES = 4 << 20 };

void *tw_study_shared_open(void)
{
    tw_study_shared *shared = calloc(1, sizeof *shared);
    if (!shared)
        return NULL;
    for (size_t i = 0; i < TW_ASK_TURNS; i++)
        pthread_mutex_init(&shared->turns[i].mutex, NULL);
    shared->spaces = tw_memo_open(SPACE_MEMO_BYTES);
    shared->histories = tw_memo_open(HISTORY_MEMO_BYTES);
    if (shared->spaces && shared->histories)
        return shared;
    tw_study_shared_close(shared);
    return NULL;
}

void tw_study_shared_close(void *state)
{
    tw_study_shared *shared = state;
    if (shared->spaces)
        tw_memo_close(shared->spaces);
    if (shared->histories)
        tw_memo_close(shared->histories);
    free(shared);
}

tw_study_shared *tw_study_shared_of(const tw_call *call)
{
    return tw_call_state(call, &tw_studies_resource);
}
