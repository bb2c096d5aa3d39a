#include "tiling/kernel/registry.h"

#include <string.h>

#include "tiling/core/arithmetic.h"
#include "tiling/core/suggest.h"
#include "tiling/kernel/builtin.h"

static const tw_tiler *const builtin_tilers[] = {
    &tw_matmul_tiler,     &tw_matmul_epilogue_tiler, &tw_conv_tiler,
    &tw_collective_tiler, &tw_dynamic_stitch_tiler,  &tw_vector_tiler,
};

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

static void remove_named(tw_tiler_list *list, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i]->name, name) != 0)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

static tw_status keep_only(tw_tiler_list *list, const char *name, tw_error *err)
{
    tw_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i]->name, name) == 0) {
            list->items[0] = list->items[i];
            list->count = 1;
            return TW_OK;
        }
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
        for (size_t i = 0; i < TW_COUNT(builtin_tilers); i++)
            insert(out_tilers, builtin_tilers[i]);
        return TW_OK;
    }
    TW_TRY(tw_registry_list(registry->base, out_tilers, err));
    for (size_t i = 0; i < registry->tiler_count; i++) {
        remove_named(out_tilers, registry->tilers[i]->name);
        if (out_tilers->count == TW_MAX_TILERS)
            return tw_fail(err, TW_INVALID, "a registry holds at most %d tilers", TW_MAX_TILERS);
        insert(out_tilers, registry->tilers[i]);
    }
    return registry->only ? keep_only(out_tilers, registry->only, err) : TW_OK;
}
