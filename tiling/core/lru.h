/* A bounded map from bytes to bytes that forgets the least recently used. Any thread may call. */
#ifndef TW_CORE_LRU_H
#define TW_CORE_LRU_H

#include "tiling/core/bytes.h"

typedef struct tw_lru tw_lru;

/* `max_bytes` counts keys, values and their bookkeeping. NULL when memory runs out. */
tw_lru *tw_lru_open(size_t max_bytes);
void tw_lru_close(tw_lru *lru);
/* A copy of the key's value in `arena`, aligned for any type; NULL if there is none. A hit makes it the newest. */
void *tw_lru_get(tw_lru *lru, const tw_bytes *key, tw_arena *arena);
/* Copies both. Does nothing if the key is there, if the entry alone is over the bound, or if memory runs out. */
void tw_lru_put(tw_lru *lru, const tw_bytes *key, const tw_bytes *value);

#endif
