#include "tiling/kernel/vector/group.h"

#include <stdlib.h>
#include <string.h>

/* CANN's allocator aligns device tensors to this. */
enum { WORKSPACE_ALIGN_BYTES = 512 };

tw_step tw_step_after(const tw_group *group, tw_step_kind kind, size_t input)
{
    const tw_step *source = &group->steps.items[input];
    tw_step step = {.kind = kind, .dtype = source->dtype, .inputs = {input}, .input_count = 1, .sweep = source->sweep};
    memcpy(step.extent, source->extent, sizeof step.extent);
    return step;
}

bool tw_step_is_scalar(const tw_group *group, const tw_step *step)
{
    for (size_t a = 0; a < group->rank; a++)
        if (step->extent[a] > 1)
            return false;
    return step->kind != TW_STEP_WINDOW_LOAD;
}

bool tw_step_spans_reduced(const tw_group *group, const tw_step *step)
{
    for (size_t a = 0; a < group->rank; a++)
        if (group->axes[a].is_reduced && step->extent[a] > 1)
            return true;
    return false;
}

bool tw_steps_match_in_tile(const tw_group *group, const tw_step *a, const tw_step *b)
{
    for (size_t axis = 0; axis < group->rank; axis++)
        if (tw_step_tile(group, a, axis) != tw_step_tile(group, b, axis))
            return false;
    return true;
}

/* Axes along which the step does not vary go outermost. */
static int64_t gm_pitch(const tw_step *step, size_t axis)
{
    return step->extent[axis] > 1 ? llabs(step->stride[axis]) : INT64_MAX;
}

void tw_step_order(const tw_group *group, const tw_step *step, size_t out_order[TW_MAX_AXES])
{
    for (size_t a = 0; a < group->rank; a++) {
        size_t at = a;
        for (; step->keeps_gm_order && at > 0 && gm_pitch(step, out_order[at - 1]) < gm_pitch(step, a); at--)
            out_order[at] = out_order[at - 1];
        out_order[at] = a;
    }
}

bool tw_step_is_transposed(const tw_group *group, const tw_step *step)
{
    int64_t outer = INT64_MAX;
    for (size_t a = 0; a < group->rank; a++) {
        if (step->extent[a] == 1 || step->stride[a] == 0)
            continue;
        if (llabs(step->stride[a]) > outer)
            return true;
        outer = llabs(step->stride[a]);
    }
    return false;
}

tw_footprint tw_step_footprint(const tw_group *group, const tw_step *step)
{
    size_t order[TW_MAX_AXES];
    tw_step_order(group, step, order);
    const tw_step *index = step->kind == TW_STEP_GATHER    ? tw_group_input(group, step, 0)
                           : step->kind == TW_STEP_SCATTER ? tw_group_input(group, step, 1)
                                                           : NULL;
    tw_footprint footprint = {.run = 1, .rows = 1, .longest_level = 1};
    int64_t outer_rows = 1; /* Of the levels before the current one. */
    int64_t next = 1;       /* The stride that would carry on the current level. */
    for (size_t i = group->rank; i-- > 0;) {
        size_t a = order[i];
        int64_t count = tw_step_tile(group, step, a);
        if (count == 1)
            continue;
        if (step->stride[a] != next || (index && index->extent[a] > 1)) {
            outer_rows = footprint.rows;
            if (footprint.levels++ == 0) {
                footprint.gap = llabs(step->stride[a] - footprint.run);
                footprint.strided_tail = footprint.run == 1;
            }
        }
        int64_t *level = footprint.levels == 0 ? &footprint.run : &footprint.rows;
        *level = tw_saturating_mul(*level, count);
        footprint.longest_level = tw_max(footprint.longest_level, footprint.rows / outer_rows);
        next = step->stride[a] * count;
    }
    return footprint;
}

size_t tw_group_count(const tw_group *group, tw_step_kind kind)
{
    size_t count = 0;
    for (size_t s = 0; s < group->steps.count; s++)
        count += group->steps.items[s].kind == kind;
    return count;
}

size_t tw_group_readers(const tw_group *group, size_t step)
{
    size_t count = 0;
    for (size_t s = step + 1; s < group->steps.count; s++)
        for (size_t i = 0; i < group->steps.items[s].input_count; i++)
            count += group->steps.items[s].inputs[i] == step;
    return count;
}

bool tw_group_reduces(const tw_group *group)
{
    for (size_t a = 0; a < group->rank; a++)
        if (group->axes[a].is_reduced)
            return true;
    return false;
}

size_t tw_group_seam(const tw_group *group)
{
    for (size_t a = 0; a < group->rank; a++)
        if (group->axes[a].is_seam)
            return a;
    return TW_NONE;
}

int64_t tw_group_tiles(const tw_group *group, bool reduced)
{
    int64_t tiles = 1;
    for (size_t a = 0; a < group->rank; a++)
        if (group->axes[a].is_reduced == reduced)
            tiles = tw_saturating_mul(tiles, tw_ceil_div(group->axes[a].extent, group->axes[a].tile));
    return tiles;
}

/* Empties the group's steps, leaving room for `count`. */
static bool make_room(tw_arena *arena, tw_group *group, size_t count)
{
    group->steps.count = 0;
    if (group->steps.capacity >= count)
        return true;
    group->steps.items = TW_NEW(arena, tw_step, count);
    group->steps.capacity = group->steps.items ? count : 0;
    return group->steps.items != NULL;
}

bool tw_group_copy(tw_arena *arena, const tw_group *from, tw_group *to)
{
    to->rank = from->rank;
    memcpy(to->axes, from->axes, from->rank * sizeof *from->axes);
    to->stage = from->stage;
    to->parts = from->parts;
    to->is_serial = from->is_serial;
    if (!make_room(arena, to, from->steps.count))
        return false;
    for (; to->steps.count < from->steps.count; to->steps.count++)
        to->steps.items[to->steps.count] = from->steps.items[to->steps.count];
    return true;
}

bool tw_group_append(tw_arena *arena, tw_group *group, tw_step step)
{
    tw_step *last = TW_PUSH(arena, &group->steps);
    if (last)
        *last = step;
    return last != NULL;
}

void tw_group_move_up(tw_group *group, size_t from, size_t to)
{
    if (from == to)
        return;
    tw_step *steps = group->steps.items;
    tw_step moved = steps[from];
    memmove(&steps[to + 1], &steps[to], (from - to) * sizeof *steps);
    steps[to] = moved;
    for (size_t s = to + 1; s < group->steps.count; s++)
        for (size_t i = 0; i < steps[s].input_count; i++) {
            size_t *input = &steps[s].inputs[i];
            if (*input >= to && *input <= from)
                *input = *input == from ? to : *input + 1;
        }
}

bool tw_group_insert(tw_arena *arena, tw_group *group, size_t at, tw_step step)
{
    if (!tw_group_append(arena, group, step))
        return false;
    tw_group_move_up(group, group->steps.count - 1, at);
    return true;
}

void tw_group_redirect(tw_group *group, size_t from, size_t to)
{
    for (size_t s = (from > to ? from : to) + 1; s < group->steps.count; s++)
        for (size_t i = 0; i < group->steps.items[s].input_count; i++)
            if (group->steps.items[s].inputs[i] == from)
                group->steps.items[s].inputs[i] = to;
}

bool tw_group_interpose(tw_arena *arena, tw_group *group, size_t producer, tw_step step)
{
    if (!tw_group_insert(arena, group, producer + 1, step))
        return false;
    tw_group_redirect(group, producer, producer + 1);
    return true;
}

bool tw_group_feed(tw_arena *arena, tw_group *group, size_t reader, size_t operand, tw_step step)
{
    step.sweep = group->steps.items[reader].sweep;
    if (!tw_group_insert(arena, group, reader, step))
        return false;
    group->steps.items[reader + 1].inputs[operand] = reader;
    return true;
}

void tw_group_prune(tw_group *group)
{
    tw_step *steps = group->steps.items;
    for (size_t s = 0; s < group->steps.count; s++)
        steps[s].mark = tw_step_writes_gm(&steps[s]) ? 0 : TW_NONE;
    for (size_t s = group->steps.count; s-- > 0;)
        for (size_t i = 0; steps[s].mark != TW_NONE && i < steps[s].input_count; i++)
            steps[steps[s].inputs[i]].mark = 0;

    size_t kept = 0;
    for (size_t s = 0; s < group->steps.count; s++) {
        if (steps[s].mark == TW_NONE)
            continue;
        steps[s].mark = kept++;
        for (size_t i = 0; i < steps[s].input_count; i++)
            steps[s].inputs[i] = steps[steps[s].inputs[i]].mark;
    }
    for (size_t s = 0; s < group->steps.count; s++)
        if (steps[s].mark != TW_NONE && steps[s].mark != s)
            steps[steps[s].mark] = steps[s];
    group->steps.count = kept;
}

bool tw_task_copy(tw_arena *arena, const tw_task *from, const char *name, tw_task *to)
{
    size_t groups = from->groups.count;
    size_t memories = from->memories.count;
    *to = (tw_task){
        .name = name,
        .groups = {TW_NEW(arena, tw_group, groups), groups, groups},
        .memories = {tw_arena_copy(arena, from->memories.items, memories, sizeof(tw_memory)), memories, memories},
        .workspace_bytes = from->workspace_bytes,
    };
    if (!to->groups.items || !to->memories.items)
        return false;
    for (size_t g = 0; g < groups; g++)
        if (!tw_group_copy(arena, &from->groups.items[g], &to->groups.items[g]))
            return false;
    return true;
}

size_t tw_task_add_workspace(tw_arena *arena, tw_task *task, tw_dtype dtype, int64_t elements)
{
    tw_memory *memory = TW_PUSH(arena, &task->memories);
    if (!memory)
        return TW_NONE;
    *memory = (tw_memory){TW_NONE, dtype, elements, task->workspace_bytes, TW_NONE};
    int64_t bytes = tw_round_up(tw_saturating_mul(elements, tw_dtype_bytes(dtype)), WORKSPACE_ALIGN_BYTES);
    task->workspace_bytes = tw_saturating_add(task->workspace_bytes, bytes);
    return task->memories.count - 1;
}

/* The marks form a forest; a component's root is its first step. */
static size_t component_of(const tw_group *group, size_t step)
{
    while (group->steps.items[step].mark != step)
        step = group->steps.items[step].mark;
    return step;
}

/* An axis that no step spans any longer is no loop, and one that nothing folds is not reduced. */
static void fit_axes_to_steps(tw_group *group)
{
    bool folds = tw_group_count(group, TW_STEP_REDUCE) + tw_group_count(group, TW_STEP_SCAN) > 0;
    for (size_t a = 0; a < group->rank; a++) {
        tw_axis *axis = &group->axes[a];
        axis->extent = 1;
        for (size_t s = 0; s < group->steps.count; s++)
            axis->extent = tw_max(axis->extent, group->steps.items[s].extent[a]);
        axis->is_reduced = axis->is_reduced && folds;
    }
}

bool tw_task_add_components(tw_arena *arena, tw_task *task, tw_group *group)
{
    tw_group_prune(group);
    tw_step *steps = group->steps.items;
    for (size_t s = 0; s < group->steps.count; s++) {
        steps[s].mark = s;
        for (size_t i = 0; i < steps[s].input_count; i++) {
            size_t a = component_of(group, s);
            size_t b = component_of(group, steps[s].inputs[i]);
            steps[a > b ? a : b].mark = a > b ? b : a;
        }
    }
    for (size_t root = 0; root < group->steps.count; root++) {
        if (steps[root].mark != root)
            continue;
        tw_group *part = TW_PUSH(arena, &task->groups);
        if (!part || !tw_group_copy(arena, group, part))
            return false;
        for (size_t s = 0; s < group->steps.count; s++)
            if (component_of(group, s) != root)
                part->steps.items[s].kind = TW_STEP_CONSTANT;
        tw_group_prune(part);
        fit_axes_to_steps(part);
    }
    return true;
}

bool tw_task_sort(tw_arena *arena, tw_task *task)
{
    const tw_group *groups = task->groups.items;
    size_t count = task->groups.count;
    bool is_sorted = true;
    for (size_t g = 1; g < count; g++)
        is_sorted = is_sorted && groups[g - 1].stage <= groups[g].stage;
    if (is_sorted)
        return true;
    tw_group *sorted = TW_NEW(arena, tw_group, task->groups.capacity);
    if (!sorted)
        return false;
    size_t done = 0;
    for (int stage = 0; done < count; stage++)
        for (size_t g = 0; g < count; g++)
            if (groups[g].stage == stage)
                sorted[done++] = groups[g];
    task->groups.items = sorted;
    return true;
}
