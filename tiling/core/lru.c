#include "tiling/core/lru.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "tiling/core/map.h"

/* About the size of a small entry, so that chains stay short when the map is full. */
enum { BYTES_A_BUCKET = 2048 };

struct tw_lru_entry {
    LIST_ENTRY(tw_lru_entry) in_bucket;
    TAILQ_ENTRY(tw_lru_entry) by_age;
    atomic_int holders; /* Callers, and the map while it lists the entry. */
    uint64_t hash;
    size_t key_size, copied_size;
    tw_arena arena;
    const void *value;
    char bytes[]; /* The key, then a copied value. */
};

struct tw_lru {
    pthread_mutex_t lock; /* Guards all that follows. */
    TAILQ_HEAD(, tw_lru_entry) oldest_first;
    size_t bytes, max_bytes, bucket_count;
    LIST_HEAD(, tw_lru_entry) buckets[];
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

void tw_lru_release(tw_lru_entry *entry)
{
    if (--entry->holders == 0) {
        tw_arena_deinit(&entry->arena);
        free(entry);
    }
}

const void *tw_lru_value(const tw_lru_entry *entry)
{
    return entry->value;
}

static size_t size_of(const tw_lru_entry *entry)
{
    return sizeof *entry + entry->key_size + entry->copied_size + entry->arena.reserved_bytes;
}

static void shrink_to(tw_lru *lru, size_t bytes)
{
    for (tw_lru_entry *oldest = TAILQ_FIRST(&lru->oldest_first), *next; oldest && lru->bytes > bytes; oldest = next) {
        next = TAILQ_NEXT(oldest, by_age);
        TAILQ_REMOVE(&lru->oldest_first, oldest, by_age);
        LIST_REMOVE(oldest, in_bucket);
        lru->bytes -= size_of(oldest);
        tw_lru_release(oldest);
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

static tw_lru_entry *find(const tw_lru *lru, const void *key, size_t key_size, uint64_t hash)
{
    tw_lru_entry *found = LIST_FIRST(&lru->buckets[hash % lru->bucket_count]);
    while (found && (found->hash != hash || found->key_size != key_size || memcmp(found->bytes, key, key_size) != 0))
        found = LIST_NEXT(found, in_bucket);
    return found;
}

tw_lru_entry *tw_lru_hold(tw_lru *lru, const void *key, size_t key_size)
{
    uint64_t hash = tw_hash(key, key_size);
    pthread_mutex_lock(&lru->lock);
    tw_lru_entry *found = find(lru, key, key_size, hash);
    if (found) {
        TAILQ_REMOVE(&lru->oldest_first, found, by_age);
        TAILQ_INSERT_TAIL(&lru->oldest_first, found, by_age);
        found->holders++;
    }
    pthread_mutex_unlock(&lru->lock);
    return found;
}

/* Held by the caller, and not listed yet. */
static tw_lru_entry *new_entry(const void *key, size_t key_size, size_t copied_size)
{
    tw_lru_entry *entry = malloc(sizeof *entry + key_size + copied_size);
    if (entry) {
        *entry = (tw_lru_entry){
            .holders = 1, .hash = tw_hash(key, key_size), .key_size = key_size, .copied_size = copied_size};
        memcpy(entry->bytes, key, key_size);
    }
    return entry;
}

static void list(tw_lru *lru, tw_lru_entry *entry)
{
    pthread_mutex_lock(&lru->lock);
    if (!find(lru, entry->bytes, entry->key_size, entry->hash)) {
        shrink_to(lru, size_of(entry) < lru->max_bytes ? lru->max_bytes - size_of(entry) : 0);
        LIST_INSERT_HEAD(&lru->buckets[entry->hash % lru->bucket_count], entry, in_bucket);
        TAILQ_INSERT_TAIL(&lru->oldest_first, entry, by_age);
        lru->bytes += size_of(entry);
        entry->holders++;
    }
    pthread_mutex_unlock(&lru->lock);
}

tw_lru_entry *tw_lru_adopt(tw_lru *lru, const void *key, size_t key_size, tw_arena *arena, const void *value)
{
    tw_lru_entry *entry = new_entry(key, key_size, 0);
    if (entry) {
        entry->arena = *arena;
        entry->value = value;
        *arena = (tw_arena){0};
        list(lru, entry);
    }
    return entry;
}

void *tw_lru_get(tw_lru *lru, const tw_bytes *key, tw_arena *arena)
{
    tw_lru_entry *entry = tw_lru_hold(lru, key->data, key->size);
    if (!entry)
        return NULL;
    void *value = tw_arena_copy(arena, entry->value, entry->copied_size, 1);
    tw_lru_release(entry);
    return value;
}

void tw_lru_put(tw_lru *lru, const tw_bytes *key, const tw_bytes *value)
{
    bool fits = sizeof(tw_lru_entry) + key->size + value->size <= lru->max_bytes;
    tw_lru_entry *entry = fits ? new_entry(key->data, key->size, value->size) : NULL;
    if (!entry)
        return;
    entry->value = memcpy(entry->bytes + key->size, value->data, value->size);
    list(lru, entry);
    tw_lru_release(entry);
}
