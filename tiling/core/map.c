#include "tiling/core/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct tw_map_slot {
    const void *key; /* NULL in a free slot. */
    size_t key_size;
    uint64_t hash;
    size_t value;
};

uint64_t tw_hash(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

/* The slot that holds the key, or the free one where it belongs. */
static struct tw_map_slot *probe(const tw_map *map, const void *key, size_t key_size, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct tw_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->key_size == key_size && memcmp(slot->key, key, key_size) == 0))
            return slot;
    }
}

static bool grow(tw_map *map, tw_arena *arena)
{
    tw_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.slots = TW_NEW(arena, struct tw_map_slot, larger.capacity);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct tw_map_slot *slot = &map->slots[i];
        if (slot->key)
            *probe(&larger, slot->key, slot->key_size, slot->hash) = *slot;
    }
    *map = larger;
    return true;
}

size_t tw_map_get(const tw_map *map, const void *key, size_t key_size)
{
    if (map->count == 0)
        return TW_NONE;
    const struct tw_map_slot *slot = probe(map, key, key_size, tw_hash(key, key_size));
    return slot->key ? slot->value : TW_NONE;
}

static struct tw_map_slot *claim(tw_map *map, tw_arena *arena, const void *key, size_t key_size, bool copies_key)
{
    if (4 * map->count >= 3 * map->capacity && !grow(map, arena))
        return NULL;
    uint64_t hash = tw_hash(key, key_size);
    struct tw_map_slot *slot = probe(map, key, key_size, hash);
    if (!slot->key) {
        if (copies_key && !(key = tw_arena_strndup(arena, key, key_size)))
            return NULL;
        *slot = (struct tw_map_slot){key, key_size, hash, TW_NONE};
        map->count++;
    }
    return slot;
}

size_t *tw_map_slot(tw_map *map, tw_arena *arena, const void *key, size_t key_size)
{
    struct tw_map_slot *slot = claim(map, arena, key, key_size, false);
    return slot ? &slot->value : NULL;
}

size_t *tw_map_intern(tw_map *map, tw_arena *arena, const void *key, size_t key_size, const char **out_key)
{
    struct tw_map_slot *slot = claim(map, arena, key, key_size, true);
    if (slot && out_key)
        *out_key = slot->key;
    return slot ? &slot->value : NULL;
}
