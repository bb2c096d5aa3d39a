/*
 * The split and concat cases. Lowering gives each piece a group with strided copies of its own. Joining neighbours
 * along their seam turns those into one wide copy, which is cut or assembled in UB.
 */
#include "tiling/schedule/stages.h"

/* Upstream's limits on the pieces of one concat or split in UB, and on the rows of a group of them. */
enum { MAX_PIECES_IN_UB = 48, MAX_GROUPED_ROW_BYTES = 4096, MAX_GROUP_BYTES = 8192 };
/* The small-tail kernel takes output rows of up to this many elements. */
enum { SMALL_TAIL_ELEMENTS = 96 };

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

typedef struct {
    size_t pieces;
    int64_t piece_bytes, row_bytes;
} join_limits;

/* How many of the groups, from the first on, go into one. */
static size_t run_length(const tw_group *groups, size_t count, size_t seam, const join_limits *limits)
{
    int64_t bytes = 0;
    size_t length = 0;
    for (; length < count && length < limits->pieces && are_neighbours(groups, &groups[length], seam); length++) {
        int64_t piece = row_elements(&groups[length], seam) * element_bytes(&groups[length]);
        bytes += piece;
        if (piece > limits->piece_bytes || bytes > limits->row_bytes)
            break;
    }
    return length > 0 ? length : 1;
}

/* Adds the task with its pieces joined, unless no copies fuse or it has as many groups as `unless_groups`. */
static bool add_joined(tw_cases *cases, const char *name, int score, join_limits limits, size_t unless_groups)
{
    tw_task *task = tw_cases_add(cases, name, score);
    if (!task)
        return false;
    tw_group *groups = task->groups.items;
    size_t kept = 0;
    bool fused = false;
    for (size_t g = 0, length; g < task->groups.count; g += length) {
        size_t seam = inner_seam(&groups[g]);
        length = seam == TW_NONE ? 1 : run_length(&groups[g], task->groups.count - g, seam, &limits);
        for (size_t p = 1; p < length; p++)
            if (!absorb(cases->arena, &groups[g], &groups[g + p], seam))
                return false;
        if (seam != TW_NONE && !fuse_copies(cases->arena, &groups[g], seam, &fused))
            return false;
        groups[kept++] = groups[g];
    }
    task->groups.count = kept;
    if (!fused || kept == unless_groups)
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
    return 10 * aligned >= 9 * total || (has_small_tail_kernel && total <= SMALL_TAIL_ELEMENTS) ? 1 : -1;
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

static const join_limits all_pieces = {MAX_PIECES_IN_UB, INT64_MAX, INT64_MAX};

bool tw_cases_split(tw_cases *cases)
{
    if (!only_moves_pieces(cases, TW_OP_SPLIT) || has_op(cases->graph, TW_OP_CONCAT))
        return true;
    if (cases->target->generation->limits.split_lowered_to_split && cases->plain->groups.count <= MAX_PIECES_IN_UB &&
        !add_joined(cases, "split_in_ub", alignment_score(cases->plain, false), all_pieces, 0))
        return false;
    return tw_cases_add(cases, "split_by_load", 0) != NULL;
}

bool tw_cases_concat(tw_cases *cases)
{
    if (!only_moves_pieces(cases, TW_OP_CONCAT))
        return true;
    const tw_generation *generation = cases->target->generation;
    size_t pieces = cases->plain->groups.count;
    size_t before = cases->count;
    int score = alignment_score(cases->plain, generation->limits.concat_alg == 0);
    if (pieces <= MAX_PIECES_IN_UB && !add_joined(cases, "concat_in_ub", score, all_pieces, 0))
        return false;
    /* Groups grow past their usual size where that brings their number down to what one compile unit takes. */
    int64_t for_one_unit = tw_ceil_div((int64_t)pieces, tw_max(1, generation->limits.max_group_num_per_compile_unit));
    join_limits grouped = {
        (size_t)tw_max(generation->schedule->concat_group_inputs, tw_min(for_one_unit, MAX_PIECES_IN_UB)),
        MAX_GROUPED_ROW_BYTES, MAX_GROUP_BYTES};
    return add_joined(cases, "concat_grouped", 0, grouped,
                      cases->count > before ? cases->tasks[before].groups.count : 0) &&
           tw_cases_add(cases, "concat_by_store", 0);
}
