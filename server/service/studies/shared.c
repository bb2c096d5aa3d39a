#include "server/service/studies/shared.h"

#include <stdlib.h>

enum { SPACE_MEMO_BYTES = 48 << 20, HISTORY_MEMO_BYTES = 4 << 20 };

tw_study_shared *tw_study_shared_open(void)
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

void tw_study_shared_close(tw_study_shared *shared)
{
    if (!shared)
        return;
    if (shared->spaces)
        tw_memo_close(shared->spaces);
    if (shared->histories)
        tw_memo_close(shared->histories);
    free(shared);
}
