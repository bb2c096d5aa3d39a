/* A hash map from byte strings to indexes, in an arena. Zeroed, it is empty. Keys are borrowed, not copied. */
#ifndef TW_CORE_MAP_H
#define TW_CORE_MAP_H

#include <stdint.h>

#include "tiling/core/arena.h"

/* "No such index", here and wherever an index may be absent. */
#define TW_NONE SIZE_MAX

typedef struct {
    struct tw_map_slot *slots;
    size_t count;
    size_t capacity; /* 0 or a power of two. */
} tw_map;

/* For tables in memory only: never store it. */
uint64_t tw_hash(const void *data, size_t size);

/* The key's value, or TW_NONE. */
size_t tw_map_get(const tw_map *map, const void *key, size_t key_size);
/* The address of the key's value, good until the next call; a new key has TW_NONE. NULL when memory runs out. */
size_t *tw_map_slot(tw_map *map, tw_arena *arena, const void *key, size_t key_size);

/* The same, but a new key is copied into the arena. `out_key`, which may be NULL, gets the copy, with a NUL after it.
 */
size_t *tw_map_intern(tw_map *map, tw_arena *arena, const void *key, size_t key_size, const char **out_key);

#endif
