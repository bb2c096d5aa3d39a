#include "tiling/kernel/vector/space.h"

#include <stdlib.h>

/* Axes of the VecTile, innermost first. */
typedef struct {
    size_t count;
    size_t axes[TW_MAX_RANK];
} chain;

typedef struct {
    const tw_scheduler *scheduler;
    const tw_shape *shape;
    int64_t block_elements;
    chain kept, second;
    bool reduces;
    tw_vec_tiles *tiles;
} space;

/* For each axis of the VecTile: 1 if it is reduced; without a reduction, its stride in a transposed load; else 0. */
static bool find_second_axes(const tw_task *task, int64_t keys[TW_MAX_RANK])
{
    bool reduces = false;
    for (size_t g = 0; g < task->groups.count; g++)
        for (size_t a = 0; a < task->groups.items[g].rank; a++) {
            const tw_axis *axis = &task->groups.items[g].axes[a];
            if (axis->is_reduced && axis->tile_unit == 1) {
                keys[axis->tile_axis] = 1;
                reduces = true;
            }
        }
    for (size_t g = 0; g < task->groups.count && !reduces; g++) {
        const tw_group *group = &task->groups.items[g];
        for (const tw_step *step = group->steps.items; step < group->steps.items + group->steps.count; step++) {
            if (step->kind != TW_STEP_LOAD || !tw_step_is_transposed(group, step))
                continue;
            for (size_t a = 0; a < group->rank; a++)
                if (group->axes[a].tile_unit == 1)
                    keys[group->axes[a].tile_axis] = llabs(step->stride[a]);
            return false;
        }
    }
    return reduces;
}

static void find_chains(space *s)
{
    int64_t keys[TW_MAX_RANK] = {0};
    bool reduces = find_second_axes(&s->scheduler->plain, keys);
    for (size_t d = s->shape->rank; d-- > 0;) {
        if (s->shape->dims[d] == 1)
            continue;
        if (!reduces || keys[d] == 0)
            s->kept.axes[s->kept.count++] = d;
        if (keys[d] == 0)
            continue;
        size_t at = s->second.count++;
        for (; at > 0 && keys[s->second.axes[at - 1]] > keys[d]; at--)
            s->second.axes[at] = s->second.axes[at - 1];
        s->second.axes[at] = d;
    }
    /* An axis that is innermost on both sides of a transpose is cut by the first chain alone. */
    if (!reduces && s->second.count > 0 && s->second.axes[0] == s->kept.axes[0])
        s->second.count = s->shape->dims[s->kept.axes[0]] < 8 * s->block_elements ? s->second.count : 0;
    s->reduces = reduces;
}

static bool fits(const space *s, const tw_vec_tile *tile)
{
    return tw_vec_check(&s->scheduler->problem, s->scheduler->cases.target, tile, NULL);
}

static bool add(space *s, const tw_vec_tile *tile)
{
    if (!fits(s, tile) ||
        (s->tiles->count > 0 && tw_shape_equal(&s->tiles->items[s->tiles->count - 1].shape, &tile->shape)))
        return true;
    tw_vec_tile *added = TW_PUSH(s->scheduler->cases.arena, s->tiles);
    if (added)
        *added = *tile;
    return added != NULL;
}

/* The least entry for axis `d`, a multiple of `unit`, that gives the busiest core no more tiles than `size` does. */
static int64_t balanced(const space *s, const tw_vec_tile *tile, size_t d, int64_t size, int64_t unit)
{
    int64_t others = 1;
    for (size_t i = 0; i < s->kept.count; i++)
        if (s->kept.axes[i] != d)
            others *= tw_ceil_div(s->shape->dims[s->kept.axes[i]], tile->shape.dims[s->kept.axes[i]]);
    int64_t extent = s->shape->dims[d];
    int64_t slots = tw_round_up(others * tw_ceil_div(extent, size), s->scheduler->cases.target->vector_cores);
    return tw_min(extent, tw_round_up(tw_ceil_div(extent, slots / others), unit));
}

static bool grow_kept(space *s, tw_vec_tile tile)
{
    if (!add(s, &tile))
        return false;
    for (size_t i = 0; i < s->kept.count && fits(s, &tile); i++) {
        size_t d = s->kept.axes[i];
        int64_t extent = s->shape->dims[d], unit = d + 1 == s->shape->rank ? s->block_elements : 1;
        int64_t *entry = &tile.shape.dims[d];
        for (int64_t power = unit; *entry < extent && fits(s, &tile); power *= 2) {
            int64_t sizes[] = {balanced(s, &tile, d, power, unit), tw_min(power, extent),
                               balanced(s, &tile, d, power + power / 2, unit)};
            for (size_t k = 0; k < TW_COUNT(sizes); k++) {
                *entry = tw_max(*entry, sizes[k]);
                if (!add(s, &tile))
                    return false;
            }
        }
    }
    return true;
}

static bool grow_both(space *s)
{
    tw_vec_tile tile = {*s->shape};
    for (size_t d = 0; d < s->shape->rank; d++)
        tile.shape.dims[d] = 1;
    if (!add(s, &tile))
        return false;
    size_t tail = s->shape->rank - 1;
    tile.shape.dims[tail] = tw_min(s->block_elements, s->shape->dims[tail]);
    if (!grow_kept(s, tile))
        return false;
    for (size_t i = 0; i < s->second.count; i++) {
        int64_t *entry = &tile.shape.dims[s->second.axes[i]], extent = s->shape->dims[s->second.axes[i]];
        while (*entry < extent && fits(s, &tile)) {
            *entry = tw_min(extent, tw_max(2 * *entry, i == 0 && !s->reduces ? s->block_elements : 1));
            if (!grow_kept(s, tile))
                return false;
        }
    }
    return true;
}

bool tw_list_tiles(const tw_scheduler *scheduler, tw_vec_tiles *out_tiles)
{
    *out_tiles = (tw_vec_tiles){0};
    space s = {scheduler, &scheduler->problem.shape,
               TW_UB_BLOCK_BYTES / tw_max(1, tw_dtype_bytes(scheduler->problem.dtype)), .tiles = out_tiles};
    find_chains(&s);
    return grow_both(&s);
}
