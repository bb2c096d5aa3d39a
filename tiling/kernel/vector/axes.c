/* What follows from where a tile cuts: fewer axes, fewer broadcasts, and work that leaves the loop. */
#include "tiling/kernel/vector/stages.h"

/* Hoisted tensors stay in UB throughout, so their number is bounded. */
enum { MAX_HOISTED_LOADS = 8 };

static bool has_address(const tw_step *step)
{
    return tw_step_reads_gm(step) || tw_step_writes_gm(step) || step->kind == TW_STEP_INDEX;
}

static bool can_merge(const tw_group *group, size_t a, size_t b)
{
    const tw_axis *outer = &group->axes[a], *inner = &group->axes[b];
    if (outer->window.size > 0 || inner->window.size > 0 || inner->is_seam || outer->is_reduced != inner->is_reduced ||
        inner->tile != inner->extent)
        return false;
    for (size_t s = 0; s < group->steps.count; s++) {
        const tw_step *step = &group->steps.items[s];
        if ((step->extent[a] > 1) != (step->extent[b] > 1) ||
            (has_address(step) && step->stride[a] != step->stride[b] * step->extent[b]))
            return false;
    }
    return true;
}

/* Makes axis `b` a part of axis `a`, which lies just outside it. */
static void merge(tw_group *group, size_t a, size_t b)
{
    int64_t extent = group->axes[b].extent;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        if (group->axes[a].is_seam && (step->kind == TW_STEP_SLICE || step->kind == TW_STEP_PLACE))
            step->offset *= extent;
        step->extent[a] *= step->extent[b];
        step->stride[a] = step->stride[b];
    }
    group->axes[a].extent *= extent;
    group->axes[a].tile *= extent;
}

void tw_merge_axes(tw_group *group, size_t out_merged[TW_MAX_AXES])
{
    size_t rank = 0;
    for (size_t a = 0; a < group->rank; a++) {
        bool is_unit = group->axes[a].extent == 1 && group->axes[a].window.size == 0;
        if (rank > 0 && !is_unit && can_merge(group, rank - 1, a)) {
            merge(group, rank - 1, a);
        } else if (!is_unit || (rank == 0 && a == group->rank - 1)) {
            group->axes[rank] = group->axes[a];
            for (size_t s = 0; s < group->steps.count; s++) {
                group->steps.items[s].extent[rank] = group->steps.items[s].extent[a];
                group->steps.items[s].stride[rank] = group->steps.items[s].stride[a];
            }
            rank++;
        }
        out_merged[a] = rank > 0 ? rank - 1 : 0;
    }
    group->rank = rank;
}

void tw_drop_idle_broadcasts(tw_group *group)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        const tw_step *step = &group->steps.items[s];
        if (step->kind == TW_STEP_BROADCAST && tw_group_input(group, step, 0)->kind != TW_STEP_CONSTANT &&
            tw_steps_match_in_tile(group, step, tw_group_input(group, step, 0)))
            tw_group_redirect(group, s, step->inputs[0]);
    }
    tw_group_prune(group);
}

static bool is_invariant(const tw_group *group, const tw_step *step)
{
    if (step->kind != TW_STEP_LOAD && step->kind != TW_STEP_CONSTANT && step->kind != TW_STEP_COMPUTE &&
        step->kind != TW_STEP_INDEX)
        return false;
    for (size_t i = 0; i < step->input_count; i++)
        if (tw_group_input(group, step, i)->sweep != 0)
            return false;
    for (size_t a = 0; a < group->rank; a++)
        if (step->extent[a] > 1 && group->axes[a].tile < group->axes[a].extent)
            return false;
    return step->sweep % 2 == 1;
}

void tw_hoist_invariants(tw_group *group)
{
    if (tw_group_tiles(group, false) == 1)
        return;
    size_t hoisted = 0, loads = 0;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        if (!is_invariant(group, step) || (step->kind == TW_STEP_LOAD && ++loads > MAX_HOISTED_LOADS))
            continue;
        step->sweep = 0;
        tw_group_move_up(group, s, hoisted++);
    }
}
