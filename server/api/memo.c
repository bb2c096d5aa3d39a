#include "server/api/memo.h"

#include <string.h>

tw_memo *tw_memo_open(size_t max_bytes)
{
    return tw_lru_open(max_bytes);
}

void tw_memo_close(void *memo)
{
    tw_lru_close(memo);
}

static void release(void *entry)
{
    tw_lru_release(entry);
}

tw_status tw_memo_get(tw_memo *memo, tw_call *call, const char *key, tw_memo_builder *build, void *context,
                      const void **out_value, tw_error *err)
{
    tw_lru_entry *entry = tw_lru_hold(memo, key, strlen(key));
    if (!entry) {
        tw_arena arena = {0};
        tw_status status = build(call, context, &arena, out_value, err);
        if (status == TW_OK && !(entry = tw_lru_adopt(memo, key, strlen(key), &arena, *out_value)))
            status = tw_fail_memory(err);
        tw_arena_deinit(&arena);
        TW_TRY(status);
    }
    *out_value = tw_lru_value(entry);
    return tw_call_hold(call, release, entry, err);
}
