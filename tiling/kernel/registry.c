#include "tiling/kernel/registry.h"

#include <string.h>

#include "tiling/core/suggest.h"
#include "tiling/kernel/family.h"

static bool is_tried_after(const tw_tiler *a, const tw_tiler *b)
{
    return !a->ops != !b->ops ? !a->ops : a->priority > b->priority;
}

static void insert(tw_tiler_list *list, const tw_tiler *tiler)
{
    size_t at = list->count++;
    for (; at > 0 && !is_tried_after(tiler, list->items[at - 1]); at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = tiler;
}

static void remove_replaced(tw_tiler_list *list, const tw_tiler *by)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i]->backend != by->backend || strcmp(list->items[i]->name, by->name) != 0)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

static tw_status keep_only(tw_tiler_list *list, const char *name, tw_error *err)
{
    tw_suggestion suggestion = {.wanted = name};
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i]->name, name) == 0)
            list->items[kept++] = list->items[i];
    }
    if (kept > 0) {
        list->count = kept;
        return TW_OK;
    }
    for (size_t i = 0; i < list->count; i++)
        tw_suggestion_offer(&suggestion, list->items[i]->name);
    return tw_fail(err, TW_INVALID, "no tiler template is named \"%.64s\"; the nearest is \"%s\"", name,
                   suggestion.nearest);
}

tw_status tw_registry_list(const tw_registry *registry, tw_tiler_list *out_tilers, tw_error *err)
{
    if (!registry) {
        out_tilers->count = 0;
        for (size_t i = 0; i < TW_FAMILY_COUNT; i++) {
            for (const tw_tiler *const *tiler = tw_families[i]->tilers; *tiler; tiler++)
                insert(out_tilers, *tiler);
        }
        return TW_OK;
    }
    TW_TRY(tw_registry_list(registry->base, out_tilers, err));
    for (size_t i = 0; i < registry->tiler_count; i++) {
        remove_replaced(out_tilers, registry->tilers[i]);
        if (out_tilers->count == TW_MAX_TILERS)
            return tw_fail(err, TW_INVALID, "a registry holds at most %d tilers", TW_MAX_TILERS);
        insert(out_tilers, registry->tilers[i]);
    }
    return registry->only ? keep_only(out_tilers, registry->only, err) : TW_OK;
}
