/* A bounded map from bytes to immutable values that forgets the least recently used. Any thread may call. */
#ifndef TW_CORE_LRU_H
#define TW_CORE_LRU_H

#include "tiling/core/bytes.h"

typedef struct tw_lru tw_lru;

/* `max_bytes` counts keys, values and their bookkeeping. NULL when memory runs out. */
tw_lru *tw_lru_open(size_t max_bytes);
/* Values that are still held outlive it. */
void tw_lru_close(tw_lru *lru);

/* Small values are copied in and out. */
/* A copy of the key's value in `arena`, aligned for any type; NULL if there is none. A hit makes it the newest. */
void *tw_lru_get(tw_lru *lru, const tw_bytes *key, tw_arena *arena);
/* Copies both. Does nothing if the key is there, if the entry alone is over the bound, or if memory runs out. */
void tw_lru_put(tw_lru *lru, const tw_bytes *key, const tw_bytes *value);

/* Large ones are shared: each lives in an arena of its own until it is forgotten and its last holder lets go. */
typedef struct tw_lru_entry tw_lru_entry;

/* Holds the key's entry and makes it the newest; NULL if there is none. */
tw_lru_entry *tw_lru_hold(tw_lru *lru, const void *key, size_t key_size);
/* Takes over `arena`, in which `value` lives, and holds the entry, even one over the bound. NULL if memory runs out. */
tw_lru_entry *tw_lru_adopt(tw_lru *lru, const void *key, size_t key_size, tw_arena *arena, const void *value);
const void *tw_lru_value(const tw_lru_entry *entry);
void tw_lru_release(tw_lru_entry *entry);

#endif
