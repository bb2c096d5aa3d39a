/* The reduce cases: rows streamed through one core, rows shared among cores, and rows held whole. */
#include "tiling/kernel/vector/stages.h"

static bool runs_in_row_loop(const tw_group *group, const tw_step *step)
{
    return step->kind == TW_STEP_REDUCE || tw_step_spans_reduced(group, step);
}

/* Sets each step's sweep to the first in which its inputs are ready, and gives the last. */
static int number_sweeps(tw_group *group)
{
    int last = 1;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        step->sweep = 1;
        for (size_t i = 0; i < step->input_count; i++) {
            const tw_step *input = tw_group_input(group, step, i);
            step->sweep = (int)tw_max(step->sweep, input->sweep + (input->kind == TW_STEP_REDUCE));
        }
        if (runs_in_row_loop(group, step))
            step->sweep += step->sweep % 2;
        last = (int)tw_max(last, step->sweep);
    }
    return last;
}

/* Appends a step to `swept`, after those of its inputs that a loop over the row does not keep. Marks give the copies.
 */
static bool append_to_sweep(tw_arena *arena, tw_group *group, size_t s, int sweep, tw_group *swept)
{
    tw_step step = group->steps.items[s];
    for (size_t i = 0; i < step.input_count; i++) {
        const tw_step *input = tw_group_input(group, &step, i);
        assert(input->mark == TW_NONE || swept->steps.items);
        bool is_at_hand = input->mark != TW_NONE &&
                          (!tw_step_spans_reduced(group, input) || swept->steps.items[input->mark].sweep == sweep);
        if (!is_at_hand && !append_to_sweep(arena, group, step.inputs[i], sweep, swept))
            return false;
        step.inputs[i] = input->mark;
    }
    step.sweep = sweep;
    group->steps.items[s].mark = swept->steps.count;
    return tw_group_append(arena, swept, step);
}

/* Gives each dependent reduction a loop over the row of its own, which loads and computes its input afresh. */
static bool stream_rows(tw_arena *arena, tw_group *group)
{
    if (!tw_group_reduces(group))
        return true;
    int last = number_sweeps(group);
    for (size_t s = 0; s < group->steps.count; s++)
        group->steps.items[s].mark = TW_NONE;
    tw_group swept = {0};
    for (int sweep = 1; sweep <= last; sweep++)
        for (size_t s = 0; s < group->steps.count; s++) {
            const tw_step *step = &group->steps.items[s];
            bool is_kept = !tw_step_spans_reduced(group, step) || step->kind == TW_STEP_STORE;
            if (step->sweep == sweep && is_kept && !append_to_sweep(arena, group, s, sweep, &swept))
                return false;
        }
    group->steps = swept.steps;
    return true;
}

/* The one reduction of a group that does nothing else with its rows; else TW_NONE. */
static size_t lone_reduction(const tw_group *group)
{
    size_t found = TW_NONE;
    for (size_t s = 0; s < group->steps.count; s++) {
        const tw_step *step = &group->steps.items[s];
        if (step->kind == TW_STEP_STORE && tw_step_spans_reduced(group, step))
            return TW_NONE;
        if (step->kind == TW_STEP_REDUCE)
            found = s;
    }
    return tw_group_count(group, TW_STEP_REDUCE) == 1 ? found : TW_NONE;
}

static int64_t row_length(const tw_group *group)
{
    int64_t length = 1;
    for (size_t a = 0; a < group->rank; a++)
        length = tw_saturating_mul(length, group->axes[a].is_reduced ? group->axes[a].extent : 1);
    return length;
}

/* The group that folds the partial results, read by `partials` along a new first axis, and does what follows. */
static bool make_second_phase(tw_arena *arena, tw_group *group, size_t reduction, tw_step partials, int64_t parts)
{
    partials.kind = TW_STEP_LOAD;
    partials.input_count = 0;
    if (!tw_group_feed(arena, group, reduction, 0, partials))
        return false;
    tw_group_prune(group);
    for (size_t a = group->rank++; a > 0; a--) {
        const tw_axis *old = &group->axes[a - 1];
        group->axes[a] = (tw_axis){.extent = old->is_reduced ? 1 : old->extent};
    }
    group->axes[0] = (tw_axis){.extent = parts, .is_reduced = true};
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        for (size_t a = group->rank - 1; a > 0; a--) {
            step->extent[a] = step->extent[a - 1];
            step->stride[a] = step->stride[a - 1];
        }
        bool reads_partials = step->kind == TW_STEP_LOAD && step->memory == partials.memory;
        step->extent[0] = reads_partials ? parts : 1;
        step->stride[0] = reads_partials ? partials.index_stride : 0;
    }
    group->stage++;
    return true;
}

static bool share_among_cores(tw_arena *arena, tw_task *task, size_t g, int64_t parts)
{
    tw_group *second = TW_PUSH(arena, &task->groups);
    tw_group *first = &task->groups.items[g];
    size_t reduction = lone_reduction(first);
    tw_step partials = tw_step_after(first, TW_STEP_STORE, reduction);
    partials.index_stride = 1;
    for (size_t a = first->rank; a-- > 0;) {
        partials.stride[a] = partials.extent[a] > 1 ? partials.index_stride : 0;
        partials.index_stride *= partials.extent[a];
    }
    partials.memory =
        tw_task_add_workspace(arena, task, partials.dtype, tw_saturating_mul(parts, partials.index_stride));
    if (!second || partials.memory == TW_NONE || !tw_group_copy(arena, first, second) ||
        !make_second_phase(arena, second, reduction, partials, parts))
        return false;
    first->parts = parts;
    first->steps.count = reduction + 1;
    for (size_t s = 0; s < reduction; s++)
        if (tw_step_writes_gm(&first->steps.items[s]))
            first->steps.items[s].kind = TW_STEP_CONSTANT;
    if (!tw_group_append(arena, first, partials))
        return false;
    tw_group_prune(first);
    return true;
}

static bool stream_task(tw_arena *arena, tw_task *task)
{
    task->cuts_rows = true;
    for (size_t g = 0; g < task->groups.count; g++)
        if (!stream_rows(arena, &task->groups.items[g]))
            return false;
    return true;
}

static bool add_across_cores(tw_cases *cases)
{
    const tw_task *plain = cases->plain;
    size_t g = 0;
    while (!tw_group_reduces(&plain->groups.items[g]))
        g++;
    const tw_group *group = &plain->groups.items[g];
    int64_t parts = tw_min(cases->target->vector_cores, row_length(group) / 2);
    if (parts < 2 || group->rank == TW_MAX_AXES || lone_reduction(group) == TW_NONE)
        return true;
    tw_task *task = tw_cases_add(cases, "reduce_across_cores", 0);
    if (!task)
        return false;
    for (size_t other = 0; other < task->groups.count; other++)
        task->groups.items[other].stage += task->groups.items[other].stage > group->stage;
    return share_among_cores(cases->arena, task, g, parts) && tw_task_sort(cases->arena, task) &&
           stream_task(cases->arena, task);
}

bool tw_cases_reduce(tw_cases *cases)
{
    if (!tw_task_reduces(cases->plain))
        return true;
    tw_task *task = tw_cases_add(cases, "reduce_general", 0);
    if (!task || !stream_task(cases->arena, task) || !add_across_cores(cases))
        return false;
    task = tw_cases_add(cases, "reduce_all_load", 0);
    for (size_t g = 0; task && g < task->groups.count; g++)
        for (size_t a = 0; a < task->groups.items[g].rank; a++)
            task->groups.items[g].axes[a].is_whole = task->groups.items[g].axes[a].is_reduced;
    return task && tw_run_passes(cases->arena, cases->target->generation->schedule->row_passes, task);
}
