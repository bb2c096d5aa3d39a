#include "server/service/memo.h"

#include <string.h>

tw_memo *tw_memo_open(size_t max_bytes)
{
    return tw_lru_open(max_bytes);
}

void tw_memo_close(void *memo)
{
    tw_lru_close(memo);
}

static tw_status hold_or_build(tw_memo *memo, tw_service *service, const char *key, tw_memo_builder *build,
                               void *context, tw_lru_entry **out_entry, tw_error *err)
{
    if ((*out_entry = tw_lru_hold(memo, key, strlen(key))))
        return TW_OK;
    tw_arena arena = {0};
    const void *value;
    tw_status status = build(service, context, &arena, &value, err);
    if (status == TW_OK && !(*out_entry = tw_lru_adopt(memo, key, strlen(key), &arena, value)))
        status = tw_fail_memory(err);
    tw_arena_deinit(&arena);
    return status;
}

static void release(void *entry)
{
    tw_lru_release(entry);
}

/* A service looks first at what it holds: values that evict each other would otherwise be built and held over and over.
 */
tw_status tw_memo_get(tw_memo *memo, tw_service *service, const char *key, tw_memo_builder *build, void *context,
                      const void **out_value, tw_error *err)
{
    const char *name = tw_arena_printf(&service->arena, "%p %s", (void *)memo, key);
    if (!name)
        return tw_fail_memory(err);
    size_t place = tw_map_get(&service->memo_holds, name, strlen(name));
    if (place == TW_NONE) {
        tw_lru_entry *entry;
        TW_TRY(hold_or_build(memo, service, key, build, context, &entry, err));
        TW_TRY(tw_service_hold(service, release, entry, err));
        size_t *slot = tw_map_slot(&service->memo_holds, &service->arena, name, strlen(name));
        if (!slot)
            return tw_fail_memory(err);
        place = *slot = service->holds.count - 1;
    }
    *out_value = tw_lru_value(service->holds.items[place].held);
    return TW_OK;
}
