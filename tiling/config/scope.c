#include "tiling/config/scope.h"

#include <string.h>

/* "ffn", "/ffn" and "ffn/" are one scope: ONNX exporters start paths with a slash, and people do not. */
static const char *trim(const char *path, size_t *out_length)
{
    path += strspn(path, "/");
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    *out_length = length;
    return path;
}

tw_status tw_scopes_add(tw_scopes *scopes, tw_arena *arena, const char *path, const tw_config *config, tw_error *err)
{
    size_t length;
    const char *key = trim(path, &length);
    size_t *slot = tw_map_slot(&scopes->by_path, arena, key, length);
    if (!slot)
        return tw_fail_memory(err);
    if (*slot != TW_NONE)
        return tw_fail(err, TW_INVALID, "the scope \"%.128s\" is given twice", path);
    tw_scope *scope = TW_PUSH(arena, &scopes->list);
    if (!scope)
        return tw_fail_memory(err);
    *scope = (tw_scope){path, *config};
    *slot = scopes->list.count - 1;
    return TW_OK;
}

static size_t parent_length(const char *path, size_t length)
{
    while (length > 0 && path[length - 1] != '/')
        length--;
    return length > 0 ? length - 1 : 0;
}

/* The next scope outward along the first `*length` bytes of a trimmed path, or TW_NONE after the last. */
static size_t next_enclosing(const tw_scopes *scopes, const char *path, size_t *length)
{
    size_t index = TW_NONE;
    while (index == TW_NONE && *length != TW_NONE) {
        index = tw_map_get(&scopes->by_path, path, *length);
        *length = *length == 0 ? TW_NONE : parent_length(path, *length);
    }
    return index;
}

const tw_scope *tw_scopes_find(const tw_scopes *scopes, const char *path, tw_stage_id id)
{
    if (scopes->list.count == 0)
        return NULL;
    size_t length, index;
    path = trim(path, &length);
    while ((index = next_enclosing(scopes, path, &length)) != TW_NONE) {
        if (tw_config_find(&scopes->list.items[index].config, id))
            return &scopes->list.items[index];
    }
    return NULL;
}

void tw_scopes_mark(const tw_scopes *scopes, const char *path, bool *encloses)
{
    size_t length, index;
    path = trim(path, &length);
    while ((index = next_enclosing(scopes, path, &length)) != TW_NONE)
        encloses[index] = true;
}
