/* Which tensors are padded in UB. */
#include "tiling/kernel/vector/concat_groups.h"
#include "tiling/kernel/vector/stages.h"

/* V1 transposes float32 in blocks of 16 elements. */
enum { WIDE_TRANSPOSE_BYTES = 64 };

/* A strided tail lies one element to a block on the UB side of a copy, so another step packs or spreads it. */
static bool isolate_strided_tails(tw_arena *arena, const tw_limits *limits, tw_group *group)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        bool is_load = step->kind == TW_STEP_LOAD && !limits->is_support_compat_mode;
        if ((!is_load && step->kind != TW_STEP_STORE) || !tw_step_footprint(group, step).strided_tail)
            continue;
        tw_step copy = tw_step_after(group, TW_STEP_COPY, is_load ? s : step->inputs[0]);
        (is_load ? step : &copy)->layout = TW_LAYOUT_SPREAD;
        if (!(is_load ? tw_group_interpose(arena, group, s, copy) : tw_group_feed(arena, group, s, 0, copy)))
            return false;
        s++;
    }
    return true;
}

static bool align(tw_step *step)
{
    if (step->layout != TW_LAYOUT_PACKED || step->kind == TW_STEP_CONSTANT)
        return false;
    step->layout = TW_LAYOUT_ALIGNED;
    return true;
}

static bool joins_by_blocks(const tw_generation *generation, const tw_group *group)
{
    return generation->limits.concat_alg == 0 && group->axes[group->rank - 1].extent > TW_SMALL_TAIL_ELEMENTS;
}

static void make_demands(const tw_generation *generation, tw_group *group, tw_step *step)
{
    bool by_rows = generation->schedule->alignment == TW_ALIGN_ROWS;
    size_t tail = group->rank - 1;
    tw_step *input = step->input_count > 0 ? tw_group_input(group, step, 0) : step;
    bool own = false, of_input = false;
    switch (step->kind) {
    case TW_STEP_LOAD:
    case TW_STEP_WINDOW_LOAD:
    case TW_STEP_STORE:
        own = of_input = !step->is_nddma && !tw_step_footprint(group, step).strided_tail &&
                         tw_step_footprint(group, step).levels > (by_rows ? 0 : 1);
        break;
    case TW_STEP_BROADCAST:
        own = by_rows && !tw_step_is_scalar(group, input);
        of_input = own && input->extent[tail] > 1;
        break;
    case TW_STEP_COMPUTE: /* An operand that is reread for each row. */
        for (size_t i = 0; i < step->input_count; i++)
            own = own || (!tw_step_is_scalar(group, tw_group_input(group, step, i)) &&
                          !tw_steps_match_in_tile(group, step, tw_group_input(group, step, i)));
        break;
    case TW_STEP_REDUCE:
    case TW_STEP_SOFTMAX:
    case TW_STEP_SCAN:
    case TW_STEP_POOL:
        of_input = true;
        own = step->extent[tail] > 1;
        break;
    case TW_STEP_TRANSPOSE:
        own = of_input = by_rows;
        if (by_rows && step->dtype == TW_FLOAT32)
            group->align_bytes = WIDE_TRANSPOSE_BYTES;
        break;
    case TW_STEP_SLICE:
    case TW_STEP_PLACE:
        own = of_input = joins_by_blocks(generation, group);
        break;
    default:
        break;
    }
    if (own)
        align(step);
    if (of_input)
        align(input);
}

/* An elementwise step and its operands have one layout, as have the parts of one concat. */
static bool spread_demands(tw_group *group, tw_step *step)
{
    bool changed = false;
    size_t first = step->kind == TW_STEP_COMPUTE ? 0 : step->kind == TW_STEP_PLACE ? 1 : step->input_count;
    for (size_t i = first; i < step->input_count; i++) {
        tw_step *input = tw_group_input(group, step, i);
        if (input->layout != step->layout && !tw_step_is_scalar(group, input))
            changed |= align(input->layout == TW_LAYOUT_PACKED ? input : step);
    }
    return changed;
}

bool tw_choose_layouts(tw_arena *arena, const tw_generation *generation, tw_group *group)
{
    group->align_bytes = TW_UB_BLOCK_BYTES;
    if (!isolate_strided_tails(arena, &generation->limits, group))
        return false;
    for (size_t s = 0; s < group->steps.count; s++)
        make_demands(generation, group, &group->steps.items[s]);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t s = 0; s < group->steps.count; s++) {
            changed |= spread_demands(group, &group->steps.items[s]);
            changed |= spread_demands(group, &group->steps.items[group->steps.count - 1 - s]);
        }
    }
    return true;
}
