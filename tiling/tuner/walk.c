#include "tiling/tuner/walk.h"

#include <math.h>

/* Expression nodes to spend on ruling out single values. Past it, the walk finds them as it goes. */
#define SIFTING_BUDGET 4000000

typedef struct {
    const tw_walk *walk;
    tw_point low, high; /* The box being looked at. */
    tw_random *random;
    int64_t budget;
    tw_walk_visitor *visit;
    void *context;
} walker;

static walker start(const tw_walk *walk, int64_t budget)
{
    walker w = {.walk = walk, .budget = budget};
    for (size_t i = 0; i < walk->space->parameter_count; i++)
        w.high.levels[i] = (tw_level)(walk->space->parameters[i].value_count - 1);
    return w;
}

/* Narrows one parameter, and says whether the box may still hold a point. */
static bool narrow(walker *w, size_t parameter, tw_level low, tw_level high)
{
    const tw_space *space = w->walk->space;
    w->low.levels[parameter] = low;
    w->high.levels[parameter] = high;
    w->budget--;
    for (size_t i = 0; i < space->constraint_count; i++) {
        const tw_constraint *constraint = &space->constraints[i];
        if (constraint->parameters && !(constraint->parameters >> parameter & 1))
            continue;
        w->budget -= (int64_t)constraint->cost;
        if (!tw_constraint_may_hold(constraint, w->low.levels, w->high.levels))
            return false;
    }
    return true;
}

/* The next parameter to settle: one from the constraint with the fewest combinations left, so that it bites early. */
static size_t next_parameter(const tw_space *space, uint64_t unsettled, const size_t *level_counts)
{
    uint64_t among = unsettled;
    double fewest = INFINITY;
    for (size_t i = 0; i < space->constraint_count; i++) {
        uint64_t open = space->constraints[i].parameters & unsettled;
        double combinations = 0;
        for (uint64_t rest = open; rest; rest &= rest - 1)
            combinations += log((double)level_counts[__builtin_ctzll(rest)] + 1);
        if (open && combinations < fewest) {
            fewest = combinations;
            among = open;
        }
    }
    size_t best = (size_t)__builtin_ctzll(among);
    for (; among; among &= among - 1)
        if (level_counts[__builtin_ctzll(among)] < level_counts[best])
            best = (size_t)__builtin_ctzll(among);
    return best;
}

tw_status tw_walk_plan(tw_arena *arena, const tw_space *space, tw_walk *out_walk, tw_error *err)
{
    *out_walk = (tw_walk){space};
    walker w = start(out_walk, SIFTING_BUDGET);
    tw_level *levels[TW_MAX_PARAMETERS];
    size_t counts[TW_MAX_PARAMETERS] = {0};
    uint64_t unsettled = 0;
    for (size_t i = 0; i < space->parameter_count; i++) {
        if (!(levels[i] = TW_NEW(arena, tw_level, space->parameters[i].value_count)))
            return tw_fail_memory(err);
        for (size_t level = 0; level < space->parameters[i].value_count; level++)
            if (w.budget < 0 || narrow(&w, i, (tw_level)level, (tw_level)level))
                levels[i][counts[i]++] = (tw_level)level;
        w.low.levels[i] = levels[i][0];
        w.high.levels[i] = levels[i][counts[i] ? counts[i] - 1 : 0];
        unsettled |= UINT64_C(1) << i;
    }
    for (size_t step = 0; step < space->parameter_count; step++) {
        size_t i = next_parameter(space, unsettled, counts);
        unsettled &= ~(UINT64_C(1) << i);
        out_walk->steps[step].parameter = i;
        out_walk->steps[step].levels = levels[i];
        out_walk->steps[step].level_count = counts[i];
    }
    return TW_OK;
}

static tw_walk_end walk_from(walker *w, size_t step);

/* Walks `count` of a step's levels, from its `first`. */
static tw_walk_end walk_levels(walker *w, size_t step, size_t first, size_t count)
{
    const tw_level *levels = w->walk->steps[step].levels;
    if (w->budget < 0)
        return TW_WALK_GAVE_UP;
    if (!narrow(w, w->walk->steps[step].parameter, levels[first], levels[first + count - 1]))
        return TW_WALK_FINISHED;
    if (count == 1)
        return walk_from(w, step + 1);
    size_t half = count / 2;
    bool upper = w->random && tw_random_next(w->random) % count >= half;
    tw_walk_end end = TW_WALK_FINISHED;
    for (int turn = 0; turn < 2 && end == TW_WALK_FINISHED; turn++, upper = !upper)
        end = upper ? walk_levels(w, step, first + half, count - half) : walk_levels(w, step, first, half);
    return end;
}

static tw_walk_end walk_from(walker *w, size_t step)
{
    if (step == w->walk->space->parameter_count)
        return w->visit(w->context, w->low.levels) ? TW_WALK_FINISHED : TW_WALK_STOPPED;
    size_t parameter = w->walk->steps[step].parameter;
    tw_level low = w->low.levels[parameter], high = w->high.levels[parameter];
    tw_walk_end end = walk_levels(w, step, 0, w->walk->steps[step].level_count);
    w->low.levels[parameter] = low;
    w->high.levels[parameter] = high;
    return end;
}

tw_walk_end tw_walk_run(const tw_walk *walk, tw_random *random, int64_t *budget, tw_walk_visitor *visit, void *context)
{
    walker w = {walk, .random = random, .budget = *budget, .visit = visit, .context = context};
    for (size_t step = 0; step < walk->space->parameter_count; step++) {
        size_t count = walk->steps[step].level_count;
        if (count == 0)
            return TW_WALK_FINISHED;
        w.low.levels[walk->steps[step].parameter] = walk->steps[step].levels[0];
        w.high.levels[walk->steps[step].parameter] = walk->steps[step].levels[count - 1];
    }
    tw_walk_end end = walk_from(&w, 0);
    *budget = w.budget;
    return end;
}
