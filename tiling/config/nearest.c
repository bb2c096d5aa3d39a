#include "tiling/config/nearest.h"

#include <math.h>
#include <string.h>

#include "tiling/config/config.h"
#include "tiling/core/arithmetic.h"

/* In octaves: changing one number by much beats changing several by a little. */
#define CHANGE_CHARGE 1.0
/* Of two equal shrinkages, the one shared between axes wins. */
#define SPREAD_WEIGHT 0.01
/* Bounds the time for a tile that is far off in every field. The answer is then valid, if not the very nearest. */
#define CHECK_BUDGET 100000

/*
 * Each pass tries the rungs whose numbers have this many leading bits. The first, powers of two, soon finds a near
 * tile to prune by. The last tries every rung up to the 64th, and comes within 3% of any value beyond.
 */
static const int pass_bits[] = {1, 3, 6};

typedef struct {
    const tw_nearest_problem *problem;
    const int64_t *wanted;
    int64_t values[TW_NEAREST_MAX_FIELDS], best[TW_NEAREST_MAX_FIELDS];
    double best_distance;
    int64_t checks;
    int rung_bits;
} search;

double tw_nearest_distance(int64_t wanted, int64_t value)
{
    if (value == wanted)
        return 0;
    double octaves = fabs(log2((double)value / (double)wanted));
    return CHANGE_CHARGE + octaves + SPREAD_WEIGHT * octaves * octaves;
}

static int64_t rung_spacing(int64_t rung, int rung_bits)
{
    int bits = 64 - __builtin_clzll((uint64_t)rung | 1);
    return INT64_C(1) << tw_max(bits - rung_bits, 0);
}

static int64_t rung_below(int64_t rung, int rung_bits)
{
    return tw_round_down(rung - 1, rung_spacing(rung - 1, rung_bits));
}

static int64_t rung_above(int64_t rung, int rung_bits)
{
    return tw_round_up(rung + 1, rung_spacing(rung, rung_bits));
}

/* Whether the fields before `field` belong to some valid tile, which is left in `values`. */
static bool can_complete(search *s, size_t field)
{
    const tw_nearest_problem *problem = s->problem;
    for (size_t i = field; i < problem->field_count; i++)
        s->values[i] = problem->ladder(problem->context, s->values, i).least;
    s->checks++;
    return problem->is_valid(problem->context, s->values);
}

/* Walks a ladder outward from a wanted value, nearest rung first. */
typedef struct {
    tw_ladder ladder;
    int64_t wanted, below, above;
} walk;

static walk start_walk(const search *s, size_t field)
{
    tw_ladder ladder = s->problem->ladder(s->problem->context, s->values, field);
    int64_t below = s->wanted[field] / ladder.step;
    return (walk){ladder, s->wanted[field], below, tw_max(below + 1, ladder.least / ladder.step)};
}

/* The distance of the next value; infinite at the end. */
static double next_rung(walk *w, int rung_bits, int64_t *out_value)
{
    int64_t low = w->below * w->ladder.step, high = tw_saturating_mul(w->above, w->ladder.step);
    double down = low >= w->ladder.least ? tw_nearest_distance(w->wanted, low) : INFINITY;
    double up = high <= tw_max(w->ladder.least, tw_min(2 * w->wanted + w->ladder.step, TW_MAX_TILE_NUMBER))
                    ? tw_nearest_distance(w->wanted, high)
                    : INFINITY;
    *out_value = down <= up ? low : high;
    if (down > up)
        w->above = rung_above(w->above, rung_bits);
    else if (low > w->ladder.least)
        w->below = tw_max(rung_below(w->below, rung_bits), w->ladder.least / w->ladder.step);
    else
        w->below = 0;
    return fmin(down, up);
}

static void choose(search *s, size_t field, double distance)
{
    if (field == s->problem->field_count) {
        s->best_distance = distance;
        memcpy(s->best, s->values, sizeof s->best);
        return;
    }
    walk w = start_walk(s, field);
    while (s->checks < CHECK_BUDGET || isinf(s->best_distance)) {
        double total = distance + next_rung(&w, s->rung_bits, &s->values[field]);
        if (total >= s->best_distance - 1e-9)
            return;
        if (can_complete(s, field + 1))
            choose(s, field + 1, total);
    }
}

bool tw_nearest_find(const tw_nearest_problem *problem, int64_t *values)
{
    assert(problem->field_count <= TW_NEAREST_MAX_FIELDS);
    search s = {.problem = problem, .wanted = values, .best_distance = INFINITY};
    if (problem->is_valid(problem->context, values))
        return true;
    if (!can_complete(&s, 0))
        return false;
    for (size_t pass = 0; pass < TW_COUNT(pass_bits); pass++) {
        s.rung_bits = pass_bits[pass];
        choose(&s, 0, 0);
    }
    if (isinf(s.best_distance))
        return false;
    memcpy(values, s.best, problem->field_count * sizeof *values);
    return true;
}
