#include "tiling/core/lru.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "tiling/core/map.h"

/* About the size of a small entry, so that chains stay short when the map is full. */
enum { BYTES_A_BUCKET = 2048 };

typedef struct entry {
    LIST_ENTRY(entry) in_bucket;
    TAILQ_ENTRY(entry) by_age;
    uint64_t hash;
    size_t key_size, value_size;
    char bytes[]; /* The key, then the value. */
} entry;

struct tw_lru {
    pthread_mutex_t lock; /* Guards all that follows. */
    TAILQ_HEAD(, entry) oldest_first;
    size_t bytes, max_bytes, bucket_count;
    LIST_HEAD(, entry) buckets[];
};

tw_lru *tw_lru_open(size_t max_bytes)
{
    size_t bucket_count = max_bytes / BYTES_A_BUCKET + 1;
    tw_lru *lru = calloc(1, sizeof *lru + bucket_count * sizeof *lru->buckets);
    if (!lru)
        return NULL;
    pthread_mutex_init(&lru->lock, NULL);
    TAILQ_INIT(&lru->oldest_first);
    lru->max_bytes = max_bytes;
    lru->bucket_count = bucket_count;
    return lru;
}

static void shrink_to(tw_lru *lru, size_t bytes)
{
    for (entry *oldest = TAILQ_FIRST(&lru->oldest_first), *next; oldest && lru->bytes > bytes; oldest = next) {
        next = TAILQ_NEXT(oldest, by_age);
        TAILQ_REMOVE(&lru->oldest_first, oldest, by_age);
        LIST_REMOVE(oldest, in_bucket);
        lru->bytes -= sizeof *oldest + oldest->key_size + oldest->value_size;
        free(oldest);
    }
}

void tw_lru_close(tw_lru *lru)
{
    if (!lru)
        return;
    shrink_to(lru, 0);
    pthread_mutex_destroy(&lru->lock);
    free(lru);
}

static entry *find(const tw_lru *lru, const tw_bytes *key, uint64_t hash)
{
    entry *found = LIST_FIRST(&lru->buckets[hash % lru->bucket_count]);
    while (found &&
           (found->hash != hash || found->key_size != key->size || memcmp(found->bytes, key->data, key->size) != 0))
        found = LIST_NEXT(found, in_bucket);
    return found;
}

void *tw_lru_get(tw_lru *lru, const tw_bytes *key, tw_arena *arena)
{
    uint64_t hash = tw_hash(key->data, key->size);
    void *value = NULL;
    pthread_mutex_lock(&lru->lock);
    entry *found = find(lru, key, hash);
    if (found) {
        TAILQ_REMOVE(&lru->oldest_first, found, by_age);
        TAILQ_INSERT_TAIL(&lru->oldest_first, found, by_age);
        value = tw_arena_copy(arena, found->bytes + found->key_size, found->value_size, 1);
    }
    pthread_mutex_unlock(&lru->lock);
    return value;
}

void tw_lru_put(tw_lru *lru, const tw_bytes *key, const tw_bytes *value)
{
    size_t size = sizeof(entry) + key->size + value->size;
    entry *added = size <= lru->max_bytes ? malloc(size) : NULL;
    if (!added)
        return;
    *added = (entry){.hash = tw_hash(key->data, key->size), .key_size = key->size, .value_size = value->size};
    memcpy(added->bytes, key->data, key->size);
    memcpy(added->bytes + key->size, value->data, value->size);

    pthread_mutex_lock(&lru->lock);
    if (find(lru, key, added->hash)) {
        free(added);
    } else {
        LIST_INSERT_HEAD(&lru->buckets[added->hash % lru->bucket_count], added, in_bucket);
        TAILQ_INSERT_TAIL(&lru->oldest_first, added, by_age);
        lru->bytes += size;
        shrink_to(lru, lru->max_bytes);
    }
    pthread_mutex_unlock(&lru->lock);
}
