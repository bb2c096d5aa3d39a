/* Rewrites of a lowered group that hold for every tile. */
#include <string.h>

#include "tiling/kernel/vector/stages.h"

static bool computes(const tw_step *step, tw_op op)
{
    return step->kind == TW_STEP_COMPUTE && step->op == op;
}

/* What a broadcast repeats; any other step stands for itself. */
static size_t source_of(const tw_group *group, size_t step)
{
    const tw_step *s = &group->steps.items[step];
    return s->kind == TW_STEP_BROADCAST ? s->inputs[0] : step;
}

static void rewrite(tw_step *step, tw_op op, size_t count, size_t a, size_t b)
{
    step->op = op;
    step->node = NULL;
    step->input_count = count;
    step->inputs[0] = a;
    step->inputs[1] = b;
}

/* A power as one operation on x, or as that and a second on its result, and perhaps on x. */
typedef struct {
    double exponent;
    tw_op first, second;
    bool second_reads_x;
} power_rule;

static const power_rule power_rules[] = {
    {2, TW_OP_MUL},
    {3, TW_OP_MUL, TW_OP_MUL, true},
    {4, TW_OP_MUL, TW_OP_MUL},
    {0.5, TW_OP_SQRT},
    {-0.5, TW_OP_SQRT, TW_OP_RECIPROCAL},
    {-1, TW_OP_RECIPROCAL},
    {-2, TW_OP_MUL, TW_OP_RECIPROCAL},
};

static bool substitute_power(tw_arena *arena, tw_group *group, size_t s, double exponent)
{
    tw_step *step = &group->steps.items[s];
    size_t x = step->inputs[0];
    bool is_float = tw_dtype_is_float(step->dtype);
    if (exponent == 1)
        tw_group_redirect(group, s, x);
    if (exponent == 0) {
        tw_step one = group->steps.items[source_of(group, step->inputs[1])];
        one.dtype = step->dtype;
        one.value = is_float ? (tw_scalar){.real = 1} : (tw_scalar){.integer = 1};
        *step = tw_step_after(group, TW_STEP_BROADCAST, x);
        return tw_group_feed(arena, group, s, 0, one);
    }
    for (const power_rule *rule = power_rules; rule < power_rules + TW_COUNT(power_rules); rule++) {
        if (rule->exponent != exponent || (!is_float && exponent < 1))
            continue;
        rewrite(step, rule->first, rule->first == TW_OP_MUL ? 2 : 1, x, x);
        tw_step second = *step;
        rewrite(&second, rule->second, rule->second == TW_OP_MUL ? 2 : 1, s, rule->second_reads_x ? x : s);
        return rule->second == TW_OP_UNKNOWN || tw_group_interpose(arena, group, s, second);
    }
    return true;
}

bool tw_pass_powers(tw_arena *arena, tw_group *group)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        if (!computes(&group->steps.items[s], TW_OP_POW))
            continue;
        const tw_step *exponent = &group->steps.items[source_of(group, group->steps.items[s].inputs[1])];
        if (exponent->kind == TW_STEP_CONSTANT &&
            !substitute_power(arena, group, s,
                              tw_dtype_is_float(exponent->dtype) ? exponent->value.real
                                                                 : (double)exponent->value.integer))
            return false;
    }
    return true;
}

bool tw_pass_constant_to_store(tw_arena *arena, tw_group *group)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        const tw_step *store = &group->steps.items[s];
        if (store->kind != TW_STEP_STORE || tw_group_input(group, store, 0)->kind != TW_STEP_CONSTANT)
            continue;
        tw_step fill = tw_step_after(group, TW_STEP_BROADCAST, store->inputs[0]);
        memcpy(fill.extent, store->extent, sizeof fill.extent);
        if (!tw_group_feed(arena, group, s, 0, fill))
            return false;
    }
    return true;
}

bool tw_pass_scalar_to_1d(tw_arena *arena, tw_group *group)
{
    (void)arena;
    if (group->rank == 0)
        group->axes[group->rank++] = (tw_axis){.extent = 1};
    return true;
}

bool tw_pass_scalar_broadcast(tw_arena *arena, tw_group *group)
{
    (void)arena;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *step = &group->steps.items[s];
        if (step->kind != TW_STEP_COMPUTE || step->input_count != 2)
            continue;
        size_t a = step->inputs[0], b = step->inputs[1];
        bool commutes = step->op == TW_OP_ADD || step->op == TW_OP_MUL || step->op == TW_OP_MAX ||
                        step->op == TW_OP_MIN || step->op == TW_OP_EQUAL;
        if (tw_step_is_scalar(group, &group->steps.items[source_of(group, b)]))
            step->inputs[1] = source_of(group, b);
        else if (commutes && tw_step_is_scalar(group, &group->steps.items[source_of(group, a)]))
            rewrite(step, step->op, 2, b, source_of(group, a));
    }
    return true;
}

bool tw_pass_broadcast_chain(tw_arena *arena, tw_group *group)
{
    (void)arena;
    for (size_t s = 0; s < group->steps.count; s++)
        if (group->steps.items[s].kind == TW_STEP_BROADCAST)
            group->steps.items[s].inputs[0] = source_of(group, group->steps.items[s].inputs[0]);
    return true;
}

static tw_step cast_of(const tw_group *group, size_t input, tw_dtype dtype)
{
    tw_step cast = tw_step_after(group, TW_STEP_COMPUTE, input);
    cast.op = TW_OP_CAST;
    cast.dtype = dtype;
    return cast;
}

/* V1 has no bfloat16 arithmetic. A value that stays in the kernel is not narrowed between two operations. */
bool tw_pass_widen_bfloat16(tw_arena *arena, tw_group *group)
{
    for (size_t s = 0; s < group->steps.count; s++) {
        const tw_step *step = &group->steps.items[s];
        if ((step->kind != TW_STEP_COMPUTE && step->kind != TW_STEP_REDUCE) || step->op == TW_OP_CAST)
            continue;
        for (size_t i = 0; i < group->steps.items[s].input_count; i++) {
            size_t *input = &group->steps.items[s].inputs[i];
            const tw_step *operand = &group->steps.items[*input];
            if (operand->dtype != TW_BFLOAT16)
                continue;
            if (computes(operand, TW_OP_CAST) && tw_group_input(group, operand, 0)->dtype == TW_FLOAT32)
                *input = operand->inputs[0];
            else if (!tw_group_feed(arena, group, s++, i, cast_of(group, *input, TW_FLOAT32)))
                return false;
        }
        if (group->steps.items[s].dtype != TW_BFLOAT16)
            continue;
        group->steps.items[s].dtype = TW_FLOAT32;
        if (!tw_group_interpose(arena, group, s, cast_of(group, s, TW_BFLOAT16)))
            return false;
    }
    return true;
}

/* Whether operand 1 of `step` is its operand 0, folded with `op`. */
static bool takes_own_fold(const tw_group *group, const tw_step *step, tw_op op)
{
    const tw_step *fold = &group->steps.items[source_of(group, step->inputs[1])];
    return fold->kind == TW_STEP_REDUCE && fold->op == op && fold->inputs[0] == step->inputs[0];
}

bool tw_pass_softmax(tw_arena *arena, tw_group *group)
{
    (void)arena;
    for (size_t s = 0; s < group->steps.count; s++) {
        tw_step *quotient = &group->steps.items[s];
        if (!computes(quotient, TW_OP_DIV) || !takes_own_fold(group, quotient, TW_OP_ADD))
            continue;
        const tw_step *power = tw_group_input(group, quotient, 0);
        if (!computes(power, TW_OP_EXP) || tw_group_readers(group, quotient->inputs[0]) != 2)
            continue;
        const tw_step *shifted = tw_group_input(group, power, 0);
        if (computes(shifted, TW_OP_SUB) && takes_own_fold(group, shifted, TW_OP_MAX) &&
            tw_group_readers(group, power->inputs[0]) == 1)
            *quotient = tw_step_after(group, TW_STEP_SOFTMAX, shifted->inputs[0]);
    }
    return true;
}

bool tw_pass_gather_to_load(tw_arena *arena, tw_group *group)
{
    (void)arena;
    for (size_t s = 0; s < group->steps.count; s++)
        group->steps.items[s].is_queued = group->steps.items[s].kind == TW_STEP_GATHER;
    return true;
}

bool tw_run_passes(tw_arena *arena, tw_pass *const *passes, tw_task *task)
{
    for (size_t g = 0; g < task->groups.count; g++) {
        for (tw_pass *const *pass = passes; *pass; pass++)
            if (!(*pass)(arena, &task->groups.items[g]))
                return false;
        tw_group_prune(&task->groups.items[g]);
    }
    return true;
}
