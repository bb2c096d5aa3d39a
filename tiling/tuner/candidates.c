#include "tiling/tuner/candidates.h"

#include <string.h>

#define FEW_VALUES 32 /* A step tries every value of a parameter that has no more than this. */
#define MAX_STEPS 160 /* From one centre. */
#define RANDOM_LEAPS 60
#define NEAREST_COUNT 48  /* Of the pool's points, */
#define NEAREST_SCAN 4096 /* out of this many looked at. */

void tw_candidates_offer(tw_candidates *candidates, const tw_level *levels)
{
    if (candidates->points.rows.count < candidates->capacity &&
        tw_point_set_find(candidates->taken, levels) == TW_NONE && tw_pool_allows(candidates->pool, levels) &&
        tw_space_prior_us(candidates->pool->space, levels) <= candidates->ceiling_us)
        candidates->out_of_memory |= tw_point_set_add(&candidates->points, candidates->arena, levels) == TW_NONE;
}

static size_t random_below(tw_candidates *candidates, size_t limit)
{
    assert(limit > 0);
    return tw_random_next(candidates->random) % limit;
}

static tw_point copy_point(const tw_candidates *candidates, const tw_level *levels)
{
    tw_point point = {0};
    memcpy(point.levels, levels, candidates->points.width * sizeof *levels);
    return point;
}

static void offer_step(tw_candidates *candidates, tw_point *point, size_t parameter, size_t level)
{
    if (level >= candidates->pool->space->parameters[parameter].value_count)
        return;
    point->levels[parameter] = (tw_level)level;
    tw_candidates_offer(candidates, point->levels);
}

/* Along a long list of values: strides of every scale each way, and the powers of two. */
static void add_long_steps(tw_candidates *candidates, tw_point *point, size_t index)
{
    const tw_parameter *parameter = &candidates->pool->space->parameters[index];
    size_t level = point->levels[index];
    for (size_t scale = 1; scale < parameter->value_count; scale *= 2) {
        offer_step(candidates, point, index, level + scale + random_below(candidates, scale));
        offer_step(candidates, point, index, level - scale - random_below(candidates, scale));
    }
    for (int64_t power = 1; power <= INT32_MAX; power *= 2)
        offer_step(candidates, point, index,
                   tw_parameter_find(parameter, &(tw_setting){TW_SETTING_NUMBER, (double)power}));
}

void tw_candidates_add_steps(tw_candidates *candidates, const tw_level *centre)
{
    const tw_space *space = candidates->pool->space;
    size_t limit = candidates->points.rows.count + MAX_STEPS, first = random_below(candidates, space->parameter_count);
    for (size_t i = 0; i < space->parameter_count && candidates->points.rows.count < limit; i++) {
        size_t index = (first + i) % space->parameter_count, value_count = space->parameters[index].value_count;
        tw_point point = copy_point(candidates, centre);
        if (value_count > FEW_VALUES)
            add_long_steps(candidates, &point, index);
        else
            for (size_t level = 0; level < value_count; level++)
                offer_step(candidates, &point, index, level);
    }
}

static size_t count_differences(const tw_level *a, const tw_level *b, size_t width)
{
    size_t count = 0;
    for (size_t i = 0; i < width; i++)
        count += a[i] != b[i];
    return count;
}

static void add_nearest(tw_candidates *candidates, const tw_level *centre)
{
    const tw_point_set *pool = &candidates->pool->points;
    size_t stride = (pool->rows.count - 1) / NEAREST_SCAN + 1, first = random_below(candidates, stride), scanned = 0;
    uint8_t distances[NEAREST_SCAN];
    for (size_t row = first; row < pool->rows.count; row += stride)
        distances[scanned++] = (uint8_t)count_differences(pool->rows.items[row], centre, pool->width);
    size_t limit = candidates->points.rows.count + NEAREST_COUNT, start = random_below(candidates, scanned);
    for (size_t distance = 2; distance <= pool->width && candidates->points.rows.count < limit; distance++)
        for (size_t i = 0; i < scanned && candidates->points.rows.count < limit; i++) {
            size_t place = start + i < scanned ? start + i : start + i - scanned;
            if (distances[place] == distance)
                tw_candidates_offer(candidates, pool->rows.items[first + place * stride]);
        }
}

void tw_candidates_add_leaps(tw_candidates *candidates, const tw_level *centre)
{
    const tw_space *space = candidates->pool->space;
    for (int leap = 0; leap < RANDOM_LEAPS; leap++) {
        tw_point point = copy_point(candidates, centre);
        for (int change = 0; change < 2 + leap % 2; change++) {
            size_t index = random_below(candidates, space->parameter_count);
            point.levels[index] = (tw_level)random_below(candidates, space->parameters[index].value_count);
        }
        tw_candidates_offer(candidates, point.levels);
    }
    add_nearest(candidates, centre);
}
