#include "server/service/imports/spool.h"

#include <errno.h>
#include <string.h>

void tw_spool_close(tw_spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    spool->file = NULL;
}

tw_status tw_spool_check(const tw_spool *spool, tw_error *err)
{
    return spool->error ? tw_store_fail_scratch(spool->error, err) : TW_OK;
}

static bool holds(tw_spool *spool, bool is_sound)
{
    if (!is_sound && !spool->error)
        spool->error = errno ? errno : EIO;
    return !spool->error;
}

void tw_spool_put(tw_spool *spool, const void *data, size_t size)
{
    if (!spool->file && !spool->error)
        spool->file = tw_store_open_scratch(spool->store);
    if (holds(spool, spool->file) && size > 0 && holds(spool, (fwrite_unlocked)(data, size, 1, spool->file) == 1))
        spool->size += (int64_t)size;
}

void tw_spool_put_texts(tw_spool *spool, const char **const *texts)
{
    for (; *texts; texts++) {
        uint32_t size = **texts ? (uint32_t)strlen(**texts) + 1 : 0;
        tw_spool_put(spool, &size, sizeof size);
        tw_spool_put(spool, **texts, size);
    }
}

void tw_spool_seek(tw_spool *spool, int64_t offset)
{
    holds(spool, !spool->file || fseeko(spool->file, offset, SEEK_SET) == 0);
}

void tw_spool_get(tw_spool *spool, void *out_data, size_t size)
{
    if (spool->error || (size > 0 && !holds(spool, (fread_unlocked)(out_data, size, 1, spool->file) == 1)))
        memset(out_data, 0, size);
}

void *tw_spool_get_array(tw_spool *spool, tw_arena *arena, size_t count, size_t size)
{
    void *items = tw_arena_alloc(arena, count, size);
    if (holds(spool, items))
        tw_spool_get(spool, items, count * size);
    return spool->error ? NULL : items;
}

void tw_spool_get_texts(tw_spool *spool, tw_arena *arena, const char **const *texts)
{
    for (; *texts; texts++) {
        uint32_t size;
        tw_spool_get(spool, &size, sizeof size);
        **texts = size ? tw_spool_get_array(spool, arena, size, 1) : NULL;
    }
}
