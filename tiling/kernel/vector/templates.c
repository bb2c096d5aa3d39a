/* Variants of a tiled group that use what one generation's hardware offers. */
#include <string.h>

#include "tiling/kernel/vector/stages.h"

static bool keep(tw_arena *arena, tw_group *group, bool *out_changed)
{
    (void)arena;
    (void)group;
    *out_changed = true;
    return true;
}

/* [1, A] to [B, A], within the tile. */
static bool repeats_rows(const tw_group *group, const tw_step *step)
{
    size_t tail = group->rank - 1;
    return step->kind == TW_STEP_BROADCAST && group->axes[tail].tile > 1 &&
           tw_group_input(group, step, 0)->extent[tail] > 1;
}

static bool can_reread_row(const tw_step *step)
{
    return step->kind == TW_STEP_COMPUTE && (step->op == TW_OP_ADD || step->op == TW_OP_SUB || step->op == TW_OP_MUL ||
                                             step->op == TW_OP_DIV || step->op == TW_OP_MIN || step->op == TW_OP_MAX);
}

static bool inline_broadcasts(tw_arena *arena, tw_group *group, bool *out_changed)
{
    (void)arena;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        for (size_t i = 0; can_reread_row(step) && i < step->input_count; i++)
            if (repeats_rows(group, tw_group_input(group, step, i))) {
                step->inputs[i] = tw_group_input(group, step, i)->inputs[0];
                *out_changed = true;
            }
    }
    return true;
}

static bool makes_padded_rows(const tw_group *group, const tw_step *step)
{
    if (step->kind == TW_STEP_BROADCAST)
        return !tw_step_is_scalar(group, tw_group_input(group, step, 0));
    tw_footprint footprint = tw_step_footprint(group, step);
    return step->kind == TW_STEP_LOAD && footprint.levels > 0 && !footprint.strided_tail;
}

/* Packs rows as soon as they are made, so that the rest of the work and the store are contiguous. */
static bool remove_padding(tw_arena *arena, tw_group *group, bool *out_changed)
{
    const tw_axis *tail = &group->axes[group->rank - 1];
    const tw_step *store = &group->steps.items[group->steps.count - 1];
    if (tw_group_reduces(group) || tail->tile != tail->extent || tw_step_footprint(group, store).levels > 0 ||
        tail->extent * tw_step_element_bytes(store) % TW_UB_BLOCK_BYTES == 0 ||
        tw_group_count(group, TW_STEP_TRANSPOSE) > 0)
        return true;
    for (size_t s = 0; s < group->steps.count; s++) {
        if (!makes_padded_rows(group, &group->steps.items[s]))
            continue;
        if (!tw_group_interpose(arena, group, s, tw_step_after(group, TW_STEP_COPY, s)))
            return false;
        *out_changed = true;
    }
    return true;
}

bool tw_needs_nddma(const tw_group *group, const tw_step *step)
{
    if (step->kind != TW_STEP_LOAD || step->is_nddma)
        return false;
    tw_footprint footprint = tw_step_footprint(group, step);
    return footprint.strided_tail && footprint.levels > 1;
}

/* A transpose that feeds no reduction is left to the nddma template. */
static bool is_forced(const tw_group *group, const tw_step *step)
{
    return tw_needs_nddma(group, step) && (tw_group_reduces(group) || !tw_step_is_transposed(group, step));
}

static bool convert_forced_loads(tw_arena *arena, tw_group *group, bool *out_changed)
{
    (void)arena;
    for (size_t s = 0; s < group->steps.count; s++)
        if (is_forced(group, &group->steps.items[s]))
            *out_changed = group->steps.items[s].is_nddma = true;
    return true;
}

/* Lets the load repeat its elements, if only this broadcast reads it, perhaps through a cast. */
static bool fold_broadcast(tw_group *group, size_t s)
{
    const tw_step *broadcast = &group->steps.items[s];
    tw_step *source = tw_group_input(group, broadcast, 0);
    bool is_cast = source->kind == TW_STEP_COMPUTE && source->op == TW_OP_CAST;
    tw_step *load = is_cast ? tw_group_input(group, source, 0) : source;
    if (load->kind != TW_STEP_LOAD || load->keeps_gm_order || load->sweep != broadcast->sweep ||
        tw_step_is_scalar(group, load) || tw_group_readers(group, broadcast->inputs[0]) > 1 ||
        (is_cast && tw_group_readers(group, source->inputs[0]) > 1))
        return false;
    memcpy(source->extent, broadcast->extent, sizeof source->extent);
    memcpy(load->extent, broadcast->extent, sizeof load->extent);
    load->is_nddma = true;
    tw_group_redirect(group, s, broadcast->inputs[0]);
    return true;
}

static bool convert_loads(tw_arena *arena, tw_group *group, bool *out_changed)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        if (step->kind == TW_STEP_BROADCAST && fold_broadcast(group, s))
            *out_changed = true;
        if (step->kind == TW_STEP_LOAD && !step->keeps_gm_order && tw_step_footprint(group, step).levels > 0 &&
            !is_forced(group, step))
            *out_changed = step->is_nddma = true;
    }
    bool forced = false;
    return convert_forced_loads(arena, group, &forced);
}

const tw_template tw_template_base = {"base", keep};
const tw_template tw_template_inline = {"inline", inline_broadcasts};
const tw_template tw_template_unaligned = {"unaligned", remove_padding};
const tw_template tw_template_load_to_nddma = {"load_to_nddma", convert_forced_loads};
const tw_template tw_template_nddma = {"nddma", convert_loads};
