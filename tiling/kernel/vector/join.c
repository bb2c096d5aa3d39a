/*
 * The split and concat cases. Lowering gives each piece a group with strided copies of its own. Joining neighbours
 * along their seam turns those into one wide copy, which is cut or assembled in UB.
 */
#include "tiling/kernel/vector/concat_groups.h"
#include "tiling/kernel/vector/stages.h"

/* Upstream's limit on the pieces of one concat or split in UB. */
enum { MAX_PIECES_IN_UB = 48 };

static int64_t row_elements(const tw_group *group, size_t seam)
{
    int64_t elements = 1;
    for (size_t a = seam; a < group->rank; a++)
        elements *= group->axes[a].extent;
    return elements;
}

static int64_t element_bytes(const tw_group *group)
{
    return tw_step_element_bytes(&group->steps.items[group->steps.count - 1]);
}

/* TW_NONE if the group has no seam, or only one row: then its copies are contiguous as they are. */
static size_t inner_seam(const tw_group *group)
{
    size_t seam = tw_group_seam(group);
    return seam != TW_NONE && row_elements(group, 0) > row_elements(group, seam) ? seam : TW_NONE;
}

static bool has_inner_seam(const tw_task *task)
{
    for (size_t g = 0; g < task->groups.count; g++)
        if (inner_seam(&task->groups.items[g]) != TW_NONE)
            return true;
    return false;
}

static bool are_neighbours(const tw_group *a, const tw_group *b, size_t seam)
{
    if (a->rank != b->rank || a->stage != b->stage || tw_group_seam(b) != seam)
        return false;
    for (size_t axis = 0; axis < a->rank; axis++)
        if (axis != seam && a->axes[axis].extent != b->axes[axis].extent)
            return false;
    return true;
}

/* Widens the access `wide` by `next`, if that carries on where it ends along the seam. */
static bool extend(const tw_group *group, size_t seam, tw_step *wide, const tw_step *next)
{
    if (next->kind != wide->kind || next->memory != wide->memory)
        return false;
    int64_t stride = row_elements(group, seam + 1);
    for (size_t a = 0; a < group->rank; a++)
        if (a != seam && (next->extent[a] != wide->extent[a] || next->stride[a] != wide->stride[a]))
            return false;
    if ((wide->extent[seam] > 1 && wide->stride[seam] != stride) ||
        (next->extent[seam] > 1 && next->stride[seam] != stride) ||
        next->offset != wide->offset + wide->extent[seam] * stride)
        return false;
    wide->extent[seam] += next->extent[seam];
    wide->stride[seam] = stride;
    return true;
}

/* Marks the accesses that carry on from step `first` with their positions along the seam, and gives their union. */
static tw_step mark_run(tw_group *group, size_t seam, size_t first)
{
    tw_step wide = group->steps.items[first];
    for (size_t s = 0; s < group->steps.count; s++) {
        int64_t position = wide.extent[seam];
        tw_step *step = &group->steps.items[s];
        step->mark = s == first ? 0 : s > first && extend(group, seam, &wide, step) ? (size_t)position : TW_NONE;
    }
    return wide;
}

static bool slice_from(tw_arena *arena, tw_group *group, size_t first, tw_step wide)
{
    if (!tw_group_insert(arena, group, first, wide))
        return false;
    for (size_t s = first + 1; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        if (step->mark == TW_NONE)
            continue;
        int64_t position = (int64_t)step->mark;
        *step = tw_step_after(group, TW_STEP_SLICE, s);
        step->inputs[0] = first;
        step->offset = position;
    }
    return true;
}

static bool place_into(tw_arena *arena, tw_group *group, size_t first, tw_step wide)
{
    size_t previous = TW_NONE;
    for (size_t s = first; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        if (step->mark == TW_NONE)
            continue;
        tw_step place = {.kind = TW_STEP_PLACE,
                         .dtype = wide.dtype,
                         .inputs = {step->inputs[0], previous},
                         .input_count = previous == TW_NONE ? 1 : 2,
                         .offset = (int64_t)step->mark,
                         .sweep = 1};
        for (size_t a = 0; a < TW_MAX_AXES; a++)
            place.extent[a] = wide.extent[a];
        *step = place;
        previous = s;
    }
    wide.inputs[0] = previous;
    return tw_group_insert(arena, group, previous + 1, wide);
}

/* Sets `*out_fused` if any copies became one. */
static bool fuse_copies(tw_arena *arena, tw_group *group, size_t seam, bool *out_fused)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        const tw_step *step = &group->steps.items[s];
        if (step->kind != TW_STEP_LOAD && step->kind != TW_STEP_STORE)
            continue;
        tw_step wide = mark_run(group, seam, s);
        if (wide.extent[seam] == step->extent[seam])
            continue;
        if (!(wide.kind == TW_STEP_LOAD ? slice_from : place_into)(arena, group, s, wide))
            return false;
        group->axes[seam].extent = tw_max(group->axes[seam].extent, wide.extent[seam]);
        for (size_t a = seam; a < group->rank; a++)
            group->axes[a].is_whole = true;
        *out_fused = true;
    }
    return true;
}

static bool absorb(tw_arena *arena, tw_group *group, const tw_group *piece, size_t seam)
{
    size_t shift = group->steps.count;
    for (size_t s = 0; s < piece->steps.count; s++) {
        tw_step step = piece->steps.items[s];
        for (size_t i = 0; i < step.input_count; i++)
            step.inputs[i] += shift;
        if (!tw_group_append(arena, group, step))
            return false;
    }
    if (piece->axes[seam].extent > group->axes[seam].extent)
        group->axes[seam] = piece->axes[seam];
    for (size_t a = seam; a < group->rank; a++)
        group->axes[a].is_whole = true;
    return true;
}

/* Merges small neighbours, while there are more groups than one compile unit takes. */
static size_t fit_compile_unit(tw_concat_run *runs, size_t count, size_t limit, int64_t element_bytes)
{
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        tw_concat_run merged = {runs[last].count + runs[i].count, runs[last].elements + runs[i].elements};
        if (last + 1 + count - i > limit && merged.count <= MAX_PIECES_IN_UB &&
            merged.elements * element_bytes <= TW_CONCAT_GROUP_BYTES)
            runs[last] = merged;
        else
            runs[++last] = runs[i];
    }
    return last + 1;
}

/* Cuts the neighbours that start at `groups` into runs, and gives how many. Unless `by_rule`, they are one run. */
static size_t find_runs(const tw_generation *generation, const tw_group *groups, size_t count, bool by_rule,
                        tw_concat_run *runs)
{
    size_t seam = inner_seam(groups), length = 1;
    while (seam != TW_NONE && length < count && are_neighbours(groups, &groups[length], seam))
        length++;
    runs[0] = (tw_concat_run){length};
    if (!by_rule || length == 1)
        return 1;
    for (size_t i = 0; i < length; i++)
        runs[i] = (tw_concat_run){1, row_elements(&groups[i], seam)};
    tw_concat_shape shape = {element_bytes(groups), row_elements(groups, 0) / runs[0].elements,
                             row_elements(groups, seam + 1) == 1};
    return fit_compile_unit(runs, tw_concat_group(generation, &shape, runs, length),
                            (size_t)generation->limits.max_group_num_per_compile_unit, shape.element_bytes);
}

/* Makes `count` neighbours one group, in the place of the first. */
static bool join(tw_arena *arena, tw_group *groups, size_t count, bool *out_fused)
{
    size_t seam = inner_seam(groups);
    for (size_t p = 1; p < count; p++)
        if (!absorb(arena, groups, &groups[p], seam))
            return false;
    return seam == TW_NONE || fuse_copies(arena, groups, seam, out_fused);
}

/* Adds the task with its pieces joined, unless no copies fuse or the task before it has as many groups. */
static bool add_joined(tw_cases *cases, const char *name, int score, bool by_rule)
{
    if (!has_inner_seam(cases->plain))
        return true;
    tw_task *task = tw_cases_add(cases, name, score);
    tw_concat_run *runs = TW_NEW(cases->arena, tw_concat_run, cases->plain->groups.count);
    if (!task || !runs)
        return false;
    tw_group *groups = task->groups.items;
    size_t kept = 0;
    bool fused = false;
    for (size_t g = 0; g < task->groups.count;) {
        size_t count = find_runs(cases->target->generation, &groups[g], task->groups.count - g, by_rule, runs);
        for (size_t r = 0; r < count; g += runs[r++].count) {
            if (!join(cases->arena, &groups[g], runs[r].count, &fused))
                return false;
            groups[kept++] = groups[g];
        }
    }
    task->groups.count = kept;
    if (!fused || (cases->count > 1 && task[-1].groups.count == kept))
        cases->count--;
    return true;
}

/* Upstream's score: whether the pieces start on whole blocks, or are short enough for the small-tail kernel. */
static int alignment_score(const tw_task *task, bool has_small_tail_kernel)
{
    int64_t aligned = 0, total = 0;
    for (size_t g = 0; g < task->groups.count; g++) {
        const tw_group *group = &task->groups.items[g];
        size_t seam = tw_group_seam(group);
        int64_t row = seam == TW_NONE ? 0 : row_elements(group, seam);
        if (aligned == total && row * element_bytes(group) % TW_UB_BLOCK_BYTES == 0)
            aligned += row;
        total += row;
    }
    return 10 * aligned >= 9 * total || (has_small_tail_kernel && total <= TW_SMALL_TAIL_ELEMENTS) ? 1 : -1;
}

static bool has_op(const tw_bound_graph *graph, tw_op op)
{
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == op)
            return true;
    return false;
}

/* With a reduction or a transpose, pieces stay as they are and those generators take over. */
static bool only_moves_pieces(const tw_cases *cases, tw_op op)
{
    return has_op(cases->graph, op) && !tw_task_reduces(cases->plain) && !tw_task_transposes(cases->plain);
}

bool tw_cases_split(tw_cases *cases)
{
    if (!only_moves_pieces(cases, TW_OP_SPLIT) || has_op(cases->graph, TW_OP_CONCAT))
        return true;
    if (cases->target->generation->limits.split_lowered_to_split && cases->plain->groups.count <= MAX_PIECES_IN_UB &&
        !add_joined(cases, "split_in_ub", alignment_score(cases->plain, false), false))
        return false;
    tw_cases_add_plain(cases, "split_by_load");
    return true;
}

bool tw_cases_concat(tw_cases *cases)
{
    if (!only_moves_pieces(cases, TW_OP_CONCAT))
        return true;
    const tw_generation *generation = cases->target->generation;
    size_t pieces = cases->plain->groups.count;
    int score = alignment_score(cases->plain, generation->limits.concat_alg == 0);
    if (pieces <= MAX_PIECES_IN_UB && !add_joined(cases, "concat_in_ub", score, false))
        return false;
    if (!add_joined(cases, "concat_grouped", 0, true))
        return false;
    tw_cases_add_plain(cases, "concat_by_store");
    return true;
}
