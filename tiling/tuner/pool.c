#include "tiling/tuner/pool.h"

/* A space is listed if it has at most this many points. */
#define LIST_LIMIT 50000
#define SAMPLE_SIZE 8192

/* In expression nodes evaluated, of which a core does some 100 million a second. */
#define LIST_BUDGET 60000000
#define SAMPLE_BUDGET 20000000
/* A shuffled walk that has found nothing by then is likely deep in a barren region, and starts again. */
#define RESTART_BUDGET 200000

typedef struct {
    tw_arena *arena;
    const tw_point_set *taken; /* May be NULL. */
    tw_point_set *found;
    size_t count; /* That `found` should reach. */
    bool out_of_memory;
} collector;

static bool wants_more(const collector *c)
{
    return !c->out_of_memory && c->found->rows.count < c->count;
}

static bool collect(void *context, const tw_level *levels)
{
    collector *c = context;
    if (!c->taken || tw_point_set_find(c->taken, levels) == TW_NONE)
        c->out_of_memory |= tw_point_set_add(c->found, c->arena, levels) == TW_NONE;
    return wants_more(c);
}

static bool collect_one(void *context, const tw_level *levels)
{
    const collector *c = context;
    size_t before = c->found->rows.count;
    return collect(context, levels) && c->found->rows.count == before;
}

/* Takes one new point from each of many shuffled walks. Returns false if it proved that none is left. */
static bool sample(const tw_walk *walk, tw_random *random, int64_t budget, collector *c)
{
    while (wants_more(c) && budget > 0) {
        int64_t left = RESTART_BUDGET;
        if (tw_walk_run(walk, random, &left, collect_one, c) == TW_WALK_FINISHED)
            return false;
        budget -= RESTART_BUDGET - left;
    }
    return true;
}

/* Takes new points in order. Returns false if it proved that none is left. */
static bool list(const tw_walk *walk, collector *c)
{
    return !wants_more(c) || tw_walk_run(walk, NULL, &(int64_t){LIST_BUDGET}, collect, c) != TW_WALK_FINISHED;
}

static bool count_point(void *context, const tw_level *levels)
{
    (void)levels;
    return ++*(size_t *)context <= LIST_LIMIT;
}

tw_status tw_pool_build(tw_arena *arena, const tw_space *space, tw_point_pool *out_pool, tw_error *err)
{
    *out_pool = (tw_point_pool){space, space->table, .is_complete = true};
    if (tw_space_is_table(space))
        return TW_OK;
    TW_TRY(tw_walk_plan(arena, space, &out_pool->walk, err));

    /* Counting first keeps the abandoned start of a vast list out of the arena. */
    size_t count = 0;
    int64_t budget = LIST_BUDGET;
    tw_walk_end end = tw_walk_run(&out_pool->walk, NULL, &budget, count_point, &count);
    collector c = {arena, .found = &out_pool->points, .count = SAMPLE_SIZE};
    if (end != TW_WALK_FINISHED)
        out_pool->is_complete = !sample(&out_pool->walk, &(tw_random){0}, SAMPLE_BUDGET, &c);
    if (count > 0 && (end != TW_WALK_STOPPED || out_pool->points.rows.count == 0)) {
        c.count = out_pool->points.rows.count + count;
        list(&out_pool->walk, &c);
    }
    if (c.out_of_memory)
        return tw_fail_memory(err);
    if (out_pool->points.rows.count > 0)
        return TW_OK;
    if (out_pool->is_complete)
        return tw_fail(err, TW_INFEASIBLE, "no combination of the values keeps every constraint");
    return tw_fail(err, TW_INFEASIBLE,
                   "a long search found no combination that keeps every constraint; list fewer values, or give the "
                   "space as rows");
}

bool tw_pool_allows(const tw_point_pool *pool, const tw_level *levels)
{
    if (pool->is_complete)
        return tw_point_set_find(&pool->points, levels) != TW_NONE;
    return tw_space_contains(pool->space, levels);
}

/* A step that visits each of `count` rows once before it comes round. */
static size_t coprime_stride(tw_random *random, size_t count)
{
    for (;;) {
        size_t stride = 1 + tw_random_next(random) % count, a = stride, b = count;
        while (b != 0) {
            size_t rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return stride;
    }
}

tw_status tw_pool_draw(const tw_point_pool *pool, tw_arena *arena, tw_random *random, const tw_point_set *taken,
                       size_t count, tw_point_set *found, bool *out_gave_up, tw_error *err)
{
    collector c = {arena, taken, found, count};
    size_t size = pool->points.rows.count;
    for (size_t i = 0; i < count && wants_more(&c); i++)
        collect(&c, pool->points.rows.items[tw_random_next(random) % size]);
    size_t row = tw_random_next(random) % size, stride = coprime_stride(random, size);
    for (size_t i = 0; i < size && wants_more(&c); i++, row = (row + stride) % size)
        collect(&c, pool->points.rows.items[row]);
    if (out_gave_up)
        *out_gave_up = !pool->is_complete && sample(&pool->walk, random, SAMPLE_BUDGET, &c) && list(&pool->walk, &c) &&
                       wants_more(&c);
    return c.out_of_memory ? tw_fail_memory(err) : TW_OK;
}
