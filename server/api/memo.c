#include "server/api/memo.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "tiling/core/map.h"

enum { BUCKET_COUNT = 1024 };

typedef struct entry {
    LIST_ENTRY(entry) in_bucket;
    TAILQ_ENTRY(entry) by_age;
    atomic_int holders; /* Calls, and the memo while it is listed. */
    tw_arena arena;
    const void *value;
    char key[];
} entry;

LIST_HEAD(bucket, entry);

struct tw_memo {
    pthread_mutex_t mutex; /* Guards the lists and `bytes`. */
    size_t bytes, max_bytes;
    TAILQ_HEAD(, entry) oldest_first;
    struct bucket buckets[BUCKET_COUNT];
};

static void release(void *held)
{
    entry *item = held;
    if (--item->holders == 0) {
        tw_arena_deinit(&item->arena);
        free(item);
    }
}

/* Drops the oldest until the rest fit or `kept` is reached. */
static void evict(tw_memo *memo, size_t max_bytes, const entry *kept)
{
    for (entry *item = TAILQ_FIRST(&memo->oldest_first), *next; item != kept && memo->bytes > max_bytes; item = next) {
        next = TAILQ_NEXT(item, by_age);
        LIST_REMOVE(item, in_bucket);
        TAILQ_REMOVE(&memo->oldest_first, item, by_age);
        memo->bytes -= sizeof *item + item->arena.reserved_bytes;
        release(item);
    }
}

tw_memo *tw_memo_open(size_t max_bytes)
{
    tw_memo *memo = calloc(1, sizeof *memo);
    if (memo) {
        pthread_mutex_init(&memo->mutex, NULL);
        memo->max_bytes = max_bytes;
        TAILQ_INIT(&memo->oldest_first);
    }
    return memo;
}

void tw_memo_close(void *memo)
{
    evict(memo, 0, NULL);
    free(memo);
}

/* Holds the key's entry. If there is none, lists and holds `fresh`, which may be NULL. */
static entry *hold(tw_memo *memo, const char *key, entry *fresh)
{
    struct bucket *bucket = &memo->buckets[tw_hash(key, strlen(key)) % BUCKET_COUNT];
    pthread_mutex_lock(&memo->mutex);
    entry *item = LIST_FIRST(bucket);
    while (item && strcmp(item->key, key) != 0)
        item = LIST_NEXT(item, in_bucket);
    if (item) {
        TAILQ_REMOVE(&memo->oldest_first, item, by_age);
    } else if (fresh) {
        item = fresh;
        item->holders++;
        LIST_INSERT_HEAD(bucket, item, in_bucket);
        memo->bytes += sizeof *item + item->arena.reserved_bytes;
    }
    if (item) {
        item->holders++;
        TAILQ_INSERT_TAIL(&memo->oldest_first, item, by_age);
        evict(memo, memo->max_bytes, item);
    }
    pthread_mutex_unlock(&memo->mutex);
    return item;
}

tw_status tw_memo_get(tw_memo *memo, tw_call *call, const char *key, tw_memo_builder *build, void *context,
                      const void **out_value, tw_error *err)
{
    entry *item = hold(memo, key, NULL);
    if (!item) {
        size_t key_size = strlen(key) + 1;
        entry *fresh = calloc(1, sizeof *fresh + key_size);
        if (!fresh)
            return tw_fail_memory(err);
        memcpy(fresh->key, key, key_size);
        fresh->holders = 1;
        tw_status status = build(call, context, &fresh->arena, &fresh->value, err);
        if (status != TW_OK) {
            release(fresh);
            return status;
        }
        item = hold(memo, key, fresh);
        release(fresh);
    }
    *out_value = item->value;
    return tw_call_hold(call, release, item, err);
}
