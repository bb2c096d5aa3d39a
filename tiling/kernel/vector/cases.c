/* Running the case generators, and the two short ones: transpose and recompute. */
#include "tiling/kernel/vector/stages.h"

/* Upstream's thresholds: a tail that copies well, and the iterations that make a tensor small. */
enum { LONG_TAIL_BYTES = 512, SMALL_TENSOR_REPEATS = 256 };

tw_task *tw_cases_add(tw_cases *cases, const char *name, int score)
{
    assert(cases->count < TW_MAX_TASKS);
    tw_task *task = &cases->tasks[cases->count++];
    if (!tw_task_copy(cases->arena, cases->plain, name, task))
        return NULL;
    task->score = score;
    return task;
}

void tw_cases_add_plain(tw_cases *cases, const char *name)
{
    assert(cases->count < TW_MAX_TASKS);
    cases->tasks[cases->count] = *cases->plain;
    cases->tasks[cases->count++].name = name;
}

bool tw_task_reduces(const tw_task *task)
{
    for (size_t g = 0; g < task->groups.count; g++)
        if (tw_group_reduces(&task->groups.items[g]))
            return true;
    return false;
}

static bool loads_transposed(const tw_group *group, const tw_step *step)
{
    return step->kind == TW_STEP_LOAD && tw_step_is_transposed(group, step);
}

bool tw_task_transposes(const tw_task *task)
{
    for (const tw_group *group = task->groups.items; group && group < task->groups.items + task->groups.count; group++)
        for (size_t s = 0; s < group->steps.count; s++)
            if (loads_transposed(group, &group->steps.items[s]))
                return true;
    return false;
}

static bool keeps_long_tail(const tw_group *group, const tw_step *load)
{
    int64_t run = 1;
    for (size_t a = group->rank; a-- > 0 && (load->extent[a] == 1 || load->stride[a] == run);)
        run *= load->extent[a];
    return run * tw_step_element_bytes(load) >= LONG_TAIL_BYTES;
}

static bool reorder_in_ub(tw_arena *arena, tw_task *task, tw_group *group)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *load = &group->steps.items[s];
        if (!loads_transposed(group, load))
            continue;
        load->keeps_gm_order = true;
        if (keeps_long_tail(group, load))
            task->score = -1;
        if (!tw_group_interpose(arena, group, s, tw_step_after(group, TW_STEP_TRANSPOSE, s)))
            return false;
    }
    return true;
}

bool tw_cases_transpose(tw_cases *cases)
{
    if (tw_task_reduces(cases->plain) || !tw_task_transposes(cases->plain))
        return true;
    tw_task *task = tw_cases_add(cases, "transpose_in_ub", 1);
    for (size_t g = 0; task && g < task->groups.count; g++)
        if (!reorder_in_ub(cases->arena, task, &task->groups.items[g]))
            return false;
    tw_cases_add_plain(cases, "transpose_by_load");
    return task != NULL;
}

static bool stores_small_tensor(const tw_group *group, const tw_step *step)
{
    int64_t repeats = 1;
    for (size_t a = 0; a < group->rank && step->extent[a] == 1; a++)
        repeats *= group->axes[a].extent;
    return step->kind == TW_STEP_STORE && repeats > SMALL_TENSOR_REPEATS;
}

/* Adds the group with only its small stores, or only the others, and what they need. */
static bool add_with_stores(tw_arena *arena, tw_task *task, const tw_group *group, bool small)
{
    tw_group part = {0};
    if (!tw_group_copy(arena, group, &part))
        return false;
    for (size_t s = 0; s < part.steps.count; s++)
        if (tw_step_writes_gm(&part.steps.items[s]) && stores_small_tensor(group, &part.steps.items[s]) != small)
            part.steps.items[s].kind = TW_STEP_CONSTANT;
    return tw_task_add_components(arena, task, &part);
}

static bool recompute(tw_cases *cases)
{
    const tw_task *plain = cases->plain;
    tw_cases_add_plain(cases, "plain");
    bool has_small = false;
    for (size_t g = 0; g < plain->groups.count; g++)
        for (size_t s = 0; s < plain->groups.items[g].steps.count; s++)
            has_small |= stores_small_tensor(&plain->groups.items[g], &plain->groups.items[g].steps.items[s]);
    if (!has_small)
        return true;
    tw_task *task = tw_cases_add(cases, "recompute", 0);
    if (!task)
        return false;
    task->groups.count = 0;
    for (size_t g = 0; g < plain->groups.count; g++)
        if (!add_with_stores(cases->arena, task, &plain->groups.items[g], false) ||
            !add_with_stores(cases->arena, task, &plain->groups.items[g], true))
            return false;
    return true;
}

bool tw_cases_generate(tw_cases *cases)
{
    for (tw_case_generator *const *generate = cases->target->generation->schedule->case_generators; *generate;
         generate++)
        if (!(*generate)(cases))
            return false;
    return cases->count > 0 || recompute(cases);
}
