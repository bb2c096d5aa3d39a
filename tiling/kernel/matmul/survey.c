/* The tiles that a tuner chooses among. The model may be wrong, so they reach well beyond its favourites. */
#include "tiling/kernel/matmul/search.h"

#include <stdlib.h>

#include "tiling/core/arithmetic.h"

static const int64_t round_sides[] = {16, 32, 64, 96, 128, 192, 256, 512, 1024};
static const int64_t round_l0_depths[] = {32, 64, 128, 256, 512};
/* Times the L0 depth, for A and for B. */
static const int64_t l1_multiples[][2] = {{1, 1}, {2, 2}, {4, 4}, {8, 8}, {16, 16}, {4, 2}, {2, 4}, {8, 4}, {4, 8}};

typedef struct {
    tw_matmul_model model;
    tw_arena *arena;
    TW_LIST(tw_matmul_pick) picks;
} survey;

/* Shrinks sizes that pass the operator's, so that tiles which act alike are equal. */
static tw_cube_tile clamped(const tw_matmul *matmul, tw_cube_tile tile)
{
    tw_cube_steps steps = tw_cube_alignment(matmul);
    int64_t m_step = tw_max(steps.m, TW_FRACTAL_SIDE), k = tw_max(matmul->k, 1);

    tile.m_l0 = tile.m_l1 = tw_round_up(tw_min(tile.m_l0, tw_max(matmul->m, 1)), m_step);
    tile.n_l0 = tile.n_l1 = tw_round_up(tw_min(tile.n_l0, tw_max(matmul->n, 1)), steps.n);
    tile.k_l0 = tw_round_up(tw_min(tile.k_l0, k), steps.k);
    tile.k_a_l1 = tw_round_up(tw_min(tile.k_a_l1, k), tile.k_l0);
    tile.k_b_l1 = tw_round_up(tw_min(tile.k_b_l1, k), tile.k_l0);
    tile.split_k = tile.split_k && tile.k_a_l1 == tile.k_b_l1 && tile.k_a_l1 < k;
    return tile;
}

static bool add_tile(survey *s, tw_cube_tile tile)
{
    tw_matmul_run run =
        tw_matmul_run_of(s->model.matmul, s->model.target, &tile, &(tw_schedule_choice){.block_dim = s->model.cores});
    tw_matmul_pick *pick = TW_PUSH(s->arena, &s->picks);
    if (pick)
        *pick = (tw_matmul_pick){tile, s->model.time_us(&run.blocks, &run.depths)};
    return pick != NULL;
}

static bool add_depths(survey *s, int64_t m, int64_t n, bool split_k)
{
    for (size_t i = 0; i < TW_COUNT(round_l0_depths); i++) {
        for (size_t j = 0; j < TW_COUNT(l1_multiples); j++) {
            int64_t k = round_l0_depths[i];
            tw_cube_tile tile = clamped(s->model.matmul, (tw_cube_tile){m, m, k, k * l1_multiples[j][0],
                                                                        k * l1_multiples[j][1], n, n, split_k});
            if (tw_cube_check_tile(s->model.matmul, s->model.target, &tile, false, NULL) && !add_tile(s, tile))
                return false;
        }
    }
    return true;
}

static bool add_round_tiles(survey *s)
{
    bool can_split = tw_cube_check_split_k(s->model.matmul, NULL);

    for (size_t i = 0; i < TW_COUNT(round_sides); i++) {
        for (size_t j = 0; j < TW_COUNT(round_sides); j++) {
            int64_t m = round_sides[i], n = round_sides[j];
            bool splits = can_split && tw_matmul_block_splits(s->model.matmul, s->model.most_split_sums, m, n);
            if (!add_depths(s, m, n, false) || (splits && !add_depths(s, m, n, true)))
                return false;
        }
    }
    return true;
}

static int compare_picks(const void *left, const void *right)
{
    const tw_matmul_pick *a = left, *b = right;

    if (a->time_us != b->time_us)
        return a->time_us < b->time_us ? -1 : 1;
    return tw_stage_compare(&(tw_stage){.kind = TW_TILE_CUBE, .cube = a->tile},
                            &(tw_stage){.kind = TW_TILE_CUBE, .cube = b->tile});
}

static size_t sort_distinct(tw_matmul_pick *picks, size_t count)
{
    size_t kept = 0;

    qsort(picks, count, sizeof *picks, compare_picks);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || compare_picks(&picks[kept - 1], &picks[i]) != 0)
            picks[kept++] = picks[i];
    }
    return kept;
}

/* Keeps `limit` of `count` sorted picks, at places that are close among the fast ones and ever further apart. */
static void thin_out(tw_matmul_pick *picks, size_t count, size_t limit)
{
    for (size_t i = 1; i < limit; i++) {
        double along = (double)i / (double)limit;
        picks[i] = picks[i + (size_t)((double)(count - limit) * along * along * along)];
    }
}

tw_status tw_matmul_survey(const tw_matmul_model *model, tw_arena *arena, size_t limit, tw_matmul_picks *out_picks,
                           tw_error *err)
{
    const int64_t most_searched = 32;
    survey s = {*model, .arena = arena};

    TW_TRY(tw_matmul_search(model, arena, (size_t)tw_min((int64_t)(limit / 4 + 1), most_searched), out_picks, err));
    if (out_picks->count == 0)
        return TW_OK;
    for (size_t i = 0; i < out_picks->count; i++) {
        if (!add_tile(&s, out_picks->items[i].tile))
            return tw_fail_memory(err);
    }
    if (!add_round_tiles(&s))
        return tw_fail_memory(err);
    size_t count = sort_distinct(s.picks.items, s.picks.count);
    if (count > limit)
        thin_out(s.picks.items, count, limit);
    out_picks->items = s.picks.items;
    out_picks->count = count < limit ? count : limit;
    return TW_OK;
}
