/*
 * Every task has a price, so good tiles are large. For each choice of the other entries, one axis is filled up to what
 * UB holds, and then cut finer for as long as a bound from the number of tiles leaves hope.
 */
#include "tiling/backend/pypto/vec_search.h"

#include <math.h>
#include <stdlib.h>

#include "tiling/backend/pypto/vec_rules.h"
#include "tiling/core/arithmetic.h"

/* Steps costed, over all tiles. */
#define BUDGET 400000
/* From one rung to the next, the number of pieces grows by these shares, and by at least one. */
static const double fine_growth = 0.12, coarse_growth = 0.5;
/* Past the fewest tiles that fit, and past enough for every core, this many times more are never faster. */
static const double finest_factor = 3, finest_survey_factor = 16;

typedef struct {
    const tw_pypto_chain *chain;
    size_t limit;
    bool is_survey, allows_spills, is_out_of_memory;
    size_t filled;              /* The entry that is chosen last. */
    int64_t steps[TW_MAX_RANK]; /* What a cut entry is a multiple of. */
    tw_vec_tile tile;
    double fewest_tiles, slowest_us;
    int64_t budget;
    tw_pypto_vec_picks *picks;
} search;

/* Of equally fast tiles, the one with the longest rows comes first. */
static int compare_picks(const void *left, const void *right)
{
    const tw_pypto_vec_pick *a = left, *b = right;
    if (a->time_us != b->time_us)
        return a->time_us < b->time_us ? -1 : 1;
    for (size_t axis = a->tile.shape.rank; axis-- > 0;) {
        if (a->tile.shape.dims[axis] != b->tile.shape.dims[axis])
            return a->tile.shape.dims[axis] > b->tile.shape.dims[axis] ? -1 : 1;
    }
    return 0;
}

static void keep_best(search *s)
{
    __typeof__(s->picks->list) *list = &s->picks->list;
    qsort(list->items, list->count, sizeof list->items[0], compare_picks);
    if (!s->is_survey && list->count >= s->limit) {
        list->count = s->limit;
        s->slowest_us = list->items[s->limit - 1].time_us;
    }
}

static bool fits(search *s)
{
    s->budget -= (int64_t)s->chain->steps.count / 2 + 1;
    return tw_pypto_vec_bytes(s->chain, &s->tile) <= s->chain->target->buffer_bytes[TW_UB];
}

/* False if the tile spills. */
static bool offer(search *s)
{
    tw_pypto_vec_work work;
    s->budget -= (int64_t)s->chain->steps.count + 1;
    tw_pypto_vec_work_of(s->chain, &s->tile, &work);
    if (tw_pypto_vec_spills(s->chain, &work) && !(s->allows_spills && fits(s)))
        return false;
    double time_us = tw_pypto_time_us(s->chain->target, work.passes, work.pass_count);
    if (time_us > s->slowest_us)
        return true;
    tw_pypto_vec_pick *pick = TW_PUSH(s->chain->arena, &s->picks->list);
    s->is_out_of_memory |= !pick;
    if (pick)
        *pick = (tw_pypto_vec_pick){s->tile, time_us};
    if (!s->is_survey && s->picks->list.count / 2 >= s->limit)
        keep_best(s);
    return true;
}

/* The least entry that cuts the axis into at most so many pieces. */
static int64_t entry_for(const search *s, size_t axis, int64_t pieces)
{
    int64_t extent = s->chain->extents.dims[axis];
    int64_t whole = axis + 1 == s->tile.shape.rank ? tw_round_up(extent, tw_pypto_vec_row_step(s->chain)) : extent;
    int64_t entry = tw_round_up(tw_ceil_div(extent, pieces), s->steps[axis]);
    return entry >= extent ? whole : entry;
}

/* The next rung down from the tile's entry; 0 at the foot of the ladder. */
static int64_t next_entry(const search *s, size_t axis, double growth)
{
    int64_t extent = s->chain->extents.dims[axis], entry = tw_min(s->tile.shape.dims[axis], extent);
    int64_t below = tw_round_down(entry - 1, s->steps[axis]);
    if (below == 0)
        return 0;
    int64_t pieces = (int64_t)((double)tw_ceil_div(extent, entry) * (1 + growth));
    return entry_for(s, axis, tw_max(pieces, tw_ceil_div(extent, below)));
}

/* Sets the entry to the largest that fits, with the other entries as they are. False if none does. */
static bool fill(search *s, size_t axis)
{
    int64_t *entry = &s->tile.shape.dims[axis], extent = s->chain->extents.dims[axis], step = s->steps[axis];
    *entry = entry_for(s, axis, 1);
    if (fits(s))
        return true;
    int64_t low = 0, high = tw_min((extent - 1) / step, s->chain->target->buffer_bytes[TW_UB] / step);
    while (low < high) {
        int64_t middle = low < 4 ? tw_min(2 * low + 1, high) : (low + tw_min(high, 4 * low) + 1) / 2;
        *entry = middle * step;
        if (fits(s))
            low = middle;
        else
            high = middle - 1;
    }
    *entry = low > 0 ? entry_for(s, axis, tw_ceil_div(extent, low * step)) : step;
    return low > 0;
}

static bool is_too_fine(const search *s, double tiles)
{
    double enough = tw_larger(s->fewest_tiles, (double)s->chain->target->vector_cores / 2);
    return tiles > enough * (s->is_survey ? finest_survey_factor : finest_factor);
}

static double tile_count(const search *s)
{
    return tw_pypto_tile_count(&s->chain->extents, &s->tile.shape);
}

static void try_filled(search *s)
{
    int64_t *entry = &s->tile.shape.dims[s->filled];
    if (!fill(s, s->filled))
        return;
    for (bool is_first = true; *entry > 0 && !is_too_fine(s, tile_count(s)) && s->budget > 0; is_first = false) {
        double tiles = tile_count(s);
        /* Only a tile that does not spill shows how few there can be. */
        if (offer(s))
            s->fewest_tiles = tw_smaller(s->fewest_tiles, tiles);
        *entry = next_entry(s, s->filled, is_first || tiles <= 2 * s->fewest_tiles ? fine_growth : coarse_growth);
    }
}

/* Chooses the entries before `end`, from the last. Those not yet chosen are whole. */
static void try_entries(search *s, size_t end)
{
    if (end == 0) {
        try_filled(s);
        s->tile.shape.dims[s->filled] = entry_for(s, s->filled, 1);
        return;
    }
    size_t axis = end - 1;
    if (axis == s->filled) {
        try_entries(s, axis);
        return;
    }
    for (int64_t *entry = &s->tile.shape.dims[axis]; *entry > 0 && !is_too_fine(s, tile_count(s)) && s->budget > 0;
         *entry = next_entry(s, axis, coarse_growth))
        try_entries(s, axis);
    s->tile.shape.dims[axis] = entry_for(s, axis, 1);
}

/* An entry that is the length of some buffer's rows is cut at whole blocks. */
static void find_steps(search *s)
{
    for (size_t axis = 0; axis < TW_MAX_RANK; axis++)
        s->steps[axis] = 1;
    for (const tw_pypto_step *step = s->chain->steps.items; step < s->chain->steps.items + s->chain->steps.count;
         step++) {
        const tw_tensor *whole = tw_pypto_cut_tensor(s->chain, step);
        size_t last = whole->shape.rank - 1;
        size_t rows[] = {last, tw_pypto_opcode_is(step->opcode, TW_PYPTO_PERMUTES) ? step->perm[last] : last};
        for (size_t i = 0; i < TW_COUNT(rows) && !tw_pypto_opcode_is(step->opcode, TW_PYPTO_IS_FREE); i++) {
            int64_t *least = &s->steps[step->entries[rows[i]]];
            *least = tw_max(*least, TW_BLOCK_BYTES / tw_dtype_bytes(whole->dtype));
        }
    }
    size_t last = s->chain->extents.rank - 1;
    s->steps[last] = tw_max(s->steps[last], tw_pypto_vec_row_step(s->chain));
}

static void run(search *s)
{
    const tw_shape *extents = &s->chain->extents;
    s->tile.shape.rank = extents->rank;
    s->filled = extents->rank - 1;
    s->budget = BUDGET;
    s->fewest_tiles = s->slowest_us = INFINITY;
    for (size_t axis = 0, longest = 1; axis < extents->rank; axis++) {
        s->tile.shape.dims[axis] = entry_for(s, axis, 1);
        /* A few long rows are better cut finely along their length. */
        size_t choices = (size_t)extents->dims[axis] / (axis + 1 == extents->rank ? 1024 : 1);
        if (choices > longest) {
            longest = choices;
            s->filled = axis;
        }
    }
    try_entries(s, extents->rank);
    s->picks->cut_short = s->budget <= 0;
}

static void thin_out(tw_pypto_vec_picks *picks, size_t limit)
{
    for (size_t i = 0; i < limit; i++)
        picks->list.items[i] = picks->list.items[i * picks->list.count / limit];
    picks->list.count = limit;
}

tw_status tw_pypto_vec_search(const tw_pypto_chain *chain, size_t limit, bool is_survey, tw_pypto_vec_picks *out_picks,
                              tw_error *err)
{
    search s = {chain, limit > 0 ? limit : 1, is_survey, .picks = out_picks};
    *out_picks = (tw_pypto_vec_picks){0};
    find_steps(&s);
    run(&s);
    if (out_picks->list.count == 0) {
        s.allows_spills = true;
        run(&s);
    }
    if (out_picks->list.count == 0) {
        /* Narrower than any on the ladders. */
        tw_verdict verdict = {0};
        s.tile = tw_pypto_vec_least(chain);
        if (!tw_pypto_vec_check(chain, &s.tile, &verdict))
            return tw_verdict_fail(&verdict, err);
        offer(&s);
    }
    if (s.is_out_of_memory)
        return tw_fail_memory(err);
    keep_best(&s);
    if (out_picks->list.count > s.limit)
        thin_out(out_picks, s.limit);
    return TW_OK;
}
