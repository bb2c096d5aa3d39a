#include "server/formats/json_build.h"

/* As in cJSON's own lists, the first child points back at the last. */
static void append(cJSON *parent, cJSON *child)
{
    child->next = NULL;
    if (parent->child) {
        child->prev = parent->child->prev;
        child->prev->next = child;
    } else {
        parent->child = child;
    }
    parent->child->prev = child;
}

tw_status tw_json_add(tw_arena *arena, cJSON *object, const char *key, const cJSON *value, tw_error *err)
{
    if (!value)
        return TW_OK;
    cJSON *member = tw_arena_copy(arena, value, 1, sizeof *value);
    if (!member)
        return tw_fail_memory(err);
    member->string = (char *)key;
    append(object, member);
    return TW_OK;
}

cJSON *tw_json_copy(tw_arena *arena, const cJSON *json)
{
    cJSON *copy = TW_NEW(arena, cJSON, 1);
    if (!copy)
        return NULL;
    *copy = (cJSON){.type = json->type, .valuedouble = json->valuedouble};
    if ((json->string && !(copy->string = tw_arena_strdup(arena, json->string))) ||
        (json->valuestring && !(copy->valuestring = tw_arena_strdup(arena, json->valuestring))))
        return NULL;
    for (const cJSON *item = json->child; item; item = item->next) {
        cJSON *child = tw_json_copy(arena, item);
        if (!child)
            return NULL;
        append(copy, child);
    }
    return copy;
}
