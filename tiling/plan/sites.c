/* Matches the kernels of several plans by the names of their nodes. */
#include <stdlib.h>
#include <string.h>

#include "tiling/kernel/title.h"
#include "tiling/plan/buckets.h"

typedef struct {
    const char *node;
    size_t *groups; /* By bucket: one more than its group, or 0. */
} place;

typedef struct {
    tw_arena *arena;
    size_t bucket_count;
    tw_map by_key;
    TW_LIST(place) places;
} matching;

tw_tiling_context tw_site_context(const tw_kernel_site *site, const tw_bucket *buckets, size_t bucket)
{
    const tw_kernel_group *group = tw_site_group(site, buckets, bucket);
    const tw_plan_request *request = buckets[bucket].request;
    return (tw_tiling_context){.workload = &group->workload,
                               .target = request->target,
                               .registry = request->registry,
                               .calibration = request->calibration,
                               .backend = group->backend};
}

/* The kernel's last node of its lead's class. */
static const char *name_of(const tw_plan *plan, const tw_planned_kernel *kernel)
{
    tw_op_class lead = tw_op_class_of(tw_workload_lead(&plan->groups.items[kernel->group].workload)->op);
    size_t i = kernel->node_count - 1;
    while (i > 0 && tw_op_class_of(plan->graph->nodes[kernel->nodes[i]].op) != lead)
        i--;
    return plan->graph->nodes[kernel->nodes[i]].name;
}

/* Names need not be unique: the nth kernel with a key in one plan is the nth in another. False when memory runs out. */
static bool add_kernel(matching *m, tw_map *seen, tw_bytes *key, const char *name, size_t bucket, size_t group)
{
    size_t *earlier = key->failed ? NULL : tw_map_intern(seen, m->arena, key->data, key->size, NULL);
    if (!earlier)
        return false;
    *earlier = *earlier == TW_NONE ? 0 : *earlier + 1;
    tw_bytes_append(key, earlier, sizeof *earlier);
    size_t *index = key->failed ? NULL : tw_map_intern(&m->by_key, m->arena, key->data, key->size, NULL);
    if (index && *index == TW_NONE) {
        place *added = TW_PUSH(m->arena, &m->places);
        if (!added || !(added->groups = TW_NEW(m->arena, size_t, m->bucket_count)))
            return false;
        added->node = name;
        *index = m->places.count - 1;
    }
    if (index)
        m->places.items[*index].groups[bucket] = group + 1;
    return index != NULL;
}

static bool add_plan(matching *m, const tw_plan *plan, size_t bucket)
{
    const char **kins = TW_NEW(m->arena, const char *, plan->groups.count);
    bool ok = kins != NULL;
    for (size_t g = 0; ok && g < plan->groups.count; g++)
        ok = (kins[g] = tw_workload_kin(m->arena, &plan->groups.items[g].workload)) != NULL;
    tw_map seen = {0};
    tw_bytes key = {0};
    for (size_t k = 0; ok && k < plan->kernels.count; k++) {
        const tw_planned_kernel *kernel = &plan->kernels.items[k];
        const char *name = name_of(plan, kernel);
        tw_bytes_clear(&key);
        tw_bytes_append(&key, name, strlen(name) + 1);
        tw_bytes_puts(&key, kins[kernel->group]);
        tw_bytes_puts(&key, tw_backend_names[plan->groups.items[kernel->group].backend]);
        ok = add_kernel(m, &seen, &key, name, bucket, kernel->group);
    }
    tw_bytes_deinit(&key);
    return ok;
}

static bool add_place(tw_arena *arena, const tw_bucket *buckets, size_t count, const place *p, tw_map *by_groups,
                      tw_kernel_sites *sites)
{
    size_t *index = tw_map_intern(by_groups, arena, p->groups, count * sizeof *p->groups, NULL);
    if (index && *index == TW_NONE) {
        tw_kernel_site *added = TW_PUSH(arena, sites);
        if (!added || !(added->cells = TW_NEW(arena, tw_site_cell, count)))
            return false;
        *index = sites->count - 1;
    }
    tw_kernel_site *site = index ? &sites->items[*index] : NULL;
    const char **node = site ? TW_PUSH(arena, &site->nodes) : NULL;
    if (!node)
        return false;
    *node = p->node;
    for (size_t b = 0; b < count; b++) {
        site->cells[b].group = p->groups[b] > 0 ? p->groups[b] - 1 : TW_NONE;
        site->cells[b].launches += p->groups[b] > 0;
        site->total_us += p->groups[b] > 0 ? tw_site_group(site, buckets, b)->time_us : 0;
    }
    return true;
}

static int compare_sites(const void *left, const void *right)
{
    const tw_kernel_site *a = left, *b = right;
    if (a->total_us != b->total_us)
        return a->total_us > b->total_us ? -1 : 1;
    return strcmp(a->nodes.items[0], b->nodes.items[0]);
}

tw_status tw_sites_of(tw_arena *arena, const tw_bucket *buckets, size_t count, tw_kernel_sites *out_sites,
                      tw_error *err)
{
    tw_arena scratch = {0};
    matching m = {&scratch, count};
    tw_map by_groups = {0};
    bool ok = true;
    *out_sites = (tw_kernel_sites){0};
    for (size_t b = 0; ok && b < count; b++)
        ok = add_plan(&m, buckets[b].plan, b);
    for (size_t i = 0; ok && i < m.places.count; i++)
        ok = add_place(arena, buckets, count, &m.places.items[i], &by_groups, out_sites);
    tw_arena_deinit(&scratch);
    if (ok && out_sites->count > 0)
        qsort(out_sites->items, out_sites->count, sizeof *out_sites->items, compare_sites);
    return ok ? TW_OK : tw_fail_memory(err);
}
