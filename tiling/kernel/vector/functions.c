/* Vector functions: runs of elementwise steps that keep their intermediates in registers. */
#include "tiling/kernel/vector/stages.h"

static const bool runs_in_registers[TW_OP_COUNT] = {
    [TW_OP_ABS] = true,  [TW_OP_NEG] = true,        [TW_OP_EXP] = true,  [TW_OP_LOG] = true, [TW_OP_SQRT] = true,
    [TW_OP_RELU] = true, [TW_OP_LEAKY_RELU] = true, [TW_OP_ADD] = true,  [TW_OP_SUB] = true, [TW_OP_MUL] = true,
    [TW_OP_DIV] = true,  [TW_OP_RECIPROCAL] = true, [TW_OP_MIN] = true,  [TW_OP_MAX] = true, [TW_OP_NOT] = true,
    [TW_OP_OR] = true,   [TW_OP_WHERE] = true,      [TW_OP_CAST] = true,
};

/* Positive if the step is a widening cast, negative if a narrowing one. */
static int64_t widening(const tw_group *group, const tw_step *step)
{
    if (step->kind != TW_STEP_COMPUTE || step->op != TW_OP_CAST)
        return 0;
    return tw_step_element_bytes(step) - tw_step_element_bytes(tw_group_input(group, step, 0));
}

static bool is_eligible(const tw_group *group, const tw_step *step)
{
    if (step->kind == TW_STEP_BROADCAST)
        return tw_step_is_scalar(group, tw_group_input(group, step, 0));
    if (step->kind != TW_STEP_COMPUTE || (!runs_in_registers[step->op] && !tw_op_compares(step->op)))
        return false;
    int64_t from = tw_step_element_bytes(tw_group_input(group, step, 0)), to = tw_step_element_bytes(step);
    return step->op != TW_OP_CAST || (from <= 2 * to && to <= 2 * from);
}

/* The tensors in UB that steps [first, last] would read and write as one function. */
static size_t tensors_of(const tw_group *group, size_t first, size_t last)
{
    size_t seen[TW_MAX_FUNCTION_INSTRUCTIONS * TW_MAX_OPERANDS];
    size_t inputs = 0, outputs = 0;
    for (size_t s = first; s <= last; s++) {
        const tw_step *step = &group->steps.items[s];
        outputs += step->mark > 0;
        for (size_t i = 0; i < step->input_count; i++) {
            size_t at = 0;
            while (at < inputs && seen[at] != step->inputs[i])
                at++;
            if (at == inputs && step->inputs[i] < first && tw_group_input(group, step, i)->kind != TW_STEP_CONSTANT)
                seen[inputs++] = step->inputs[i];
        }
    }
    return inputs + outputs;
}

static void count_reads(tw_group *group, const tw_step *step, int change)
{
    for (size_t i = 0; i < step->input_count; i++)
        tw_group_input(group, step, i)->mark += (size_t)change;
}

/* Whether step `s` can follow the run that starts at `first`. */
static bool can_join(const tw_group *group, size_t first, size_t s)
{
    const tw_step *step = &group->steps.items[s], *head = &group->steps.items[first];
    if (!is_eligible(group, step) || step->sweep != head->sweep || s - first == TW_MAX_FUNCTION_INSTRUCTIONS ||
        !tw_steps_match_in_tile(group, step, head))
        return false;
    for (size_t i = 0; i < step->input_count; i++)
        if (step->inputs[i] >= first &&
            (widening(group, step) > 0 || widening(group, tw_group_input(group, step, i)) < 0))
            return false;
    return tensors_of(group, first, s) <= TW_MAX_FUNCTION_TENSORS;
}

static bool can_precede(const tw_group *group, size_t first, const tw_step *step)
{
    for (size_t i = 0; i < step->input_count; i++)
        if (step->inputs[i] >= first)
            return false;
    return step->sweep == group->steps.items[first].sweep && !is_eligible(group, step);
}

void tw_form_functions(tw_group *group)
{
    /* A mark counts the readers that have not been reached yet. */
    for (size_t s = 0; s < group->steps.count; s++) {
        group->steps.items[s].mark = 0;
        count_reads(group, &group->steps.items[s], 1);
    }
    int functions = 0;
    size_t first = TW_NONE;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        count_reads(group, step, -1);
        if (first != TW_NONE && can_join(group, first, s)) {
            if (s == first + 1)
                group->steps.items[first].function = ++functions;
            step->function = functions;
        } else if (first != TW_NONE && can_precede(group, first, step)) {
            tw_group_move_up(group, s, first++);
        } else {
            first = is_eligible(group, step) ? s : TW_NONE;
        }
    }
}
