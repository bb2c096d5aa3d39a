#include "tiling/search/tuner/tuner.h"

#include "tiling/search/tuner/pool.h"

struct tw_tuner {
    tw_pool pool;
};

tw_status tw_tuner_prepare(tw_arena *arena, const tw_space *space, const tw_tuner **out_tuner, tw_error *err)
{
    tw_tuner *tuner = TW_NEW(arena, tw_tuner, 1);
    if (!tuner)
        return tw_fail_memory(err);
    *out_tuner = tuner;
    return tw_pool_build(arena, space, &tuner->pool, err);
}

size_t tw_tuner_point_count(const tw_tuner *tuner)
{
    return tuner->pool.is_complete ? tuner->pool.points.rows.count : TW_NONE;
}

tw_status tw_tuner_propose(const tw_tuner *tuner, tw_arena *arena, const tw_tuner_query *query,
                           tw_tuner_picks *out_picks, tw_error *err)
{
    const tw_space *space = tuner->pool.space;
    tw_point_set taken = {space->parameter_count}, found = {space->parameter_count};
    for (size_t i = 0; i < query->observation_count; i++)
        if (tw_point_set_add(&taken, arena, query->observations[i].point.levels) == TW_NONE)
            return tw_fail_memory(err);
    for (size_t i = 0; i < query->pending_count; i++)
        if (tw_point_set_add(&taken, arena, query->pending[i].levels) == TW_NONE)
            return tw_fail_memory(err);
    if (space->prior_us && query->count > 0 && tw_point_set_find(&taken, space->table.rows.items[0]) == TW_NONE &&
        tw_point_set_add(&found, arena, space->table.rows.items[0]) == TW_NONE)
        return tw_fail_memory(err);
    tw_random random = {query->seed + taken.rows.count};
    TW_TRY(tw_pool_draw(&tuner->pool, arena, &random, &taken, query->count, &found, &out_picks->gave_up, err));
    out_picks->count = found.rows.count;
    if (!(out_picks->points = TW_NEW(arena, tw_point, out_picks->count)))
        return tw_fail_memory(err);
    for (size_t i = 0; i < out_picks->count; i++)
        out_picks->points[i] = tw_point_set_get(&found, i);
    return TW_OK;
}
