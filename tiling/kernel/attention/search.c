/* Given the blocks, the stages do not bear on each other's choice, so each is ranked alone. */
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/attention/options.h"
#include "tiling/kernel/matmul/rules.h"
#include "tiling/kernel/shortlist.h"

enum { LEAST_Q = 16, MOST_Q = 1024, LEAST_KV = 64, MOST_KV = 4096, LEAST_SIDE = 32, MOST_SIDE = 512, KEPT_TILES = 4 };

/* Scores in one block. More would fall out of L2 on their way between cores, and take gigabytes of workspace. */
enum { MOST_SCORES = 1 << 19 };

/* Sizes double up to the extent, which is the last. 0 follows that, or `most`. */
static int64_t next_size(int64_t size, int64_t extent, int64_t most)
{
    return size >= extent || 2 * size > most ? 0 : tw_min(2 * size, extent);
}

#define FOR_SIZES(size, least, extent, most) \
    for (int64_t size = tw_min((least), (extent)); (size) > 0; (size) = next_size((size), (extent), (most)))

/* A stage's fastest tiles, in order. */
typedef struct {
    const tw_attention_model *model;
    const tw_attention_cut *cut;
    tw_attention_stage stage;
    tw_stage tiles[KEPT_TILES];
    double cycles[KEPT_TILES];
    size_t count;
} ranking;

/* Gives whether the tile is valid. Of equals the later wins, which is the larger. */
static bool offer_tile(ranking *r, const tw_stage *tile)
{
    if (!r->model->check_stage(r->cut, r->stage, tile, NULL))
        return false;
    double cycles = r->model->stage_cycles(r->cut, r->stage, tile);
    if (r->count == KEPT_TILES && cycles > r->cycles[KEPT_TILES - 1])
        return true;
    size_t at = r->count < KEPT_TILES ? r->count++ : KEPT_TILES - 1;
    for (; at > 0 && r->cycles[at - 1] >= cycles; at--) {
        r->tiles[at] = r->tiles[at - 1];
        r->cycles[at] = r->cycles[at - 1];
    }
    r->tiles[at] = *tile;
    r->cycles[at] = cycles;
    return true;
}

/* L1 takes the whole depth where it can. */
static bool offer_cube(ranking *r, tw_stage *tile, int64_t m, int64_t k, int64_t n, int64_t whole_k)
{
    int64_t depth = tw_round_up(whole_k, k);
    tile->cube = (tw_cube_tile){m, m, k, depth, depth, n, n};
    if (offer_tile(r, tile))
        return true;
    tile->cube = (tw_cube_tile){m, m, k, k, k, n, n};
    return depth > k && offer_tile(r, tile);
}

static void rank_cubes(ranking *r, tw_stage *tile)
{
    tw_matmul product = tw_attention_product(r->cut->attention, r->stage, r->cut->blocks.q, r->cut->blocks.kv);
    const int64_t any = TW_MAX_TILE_NUMBER;
    tw_cube_tile whole = tw_cube_trim(&product, &(tw_cube_tile){any, any, any, any, any, any, any});
    FOR_SIZES(m, LEAST_SIDE, whole.m_l0, MOST_SIDE) {
        FOR_SIZES(n, LEAST_SIDE, whole.n_l0, MOST_SIDE) {
            FOR_SIZES(k, LEAST_SIDE, whole.k_l0, MOST_SIDE) {
                if (!offer_cube(r, tile, m, k, n, whole.k_l0))
                    break;
            }
        }
    }
}

static void rank_vectors(ranking *r, tw_stage *tile)
{
    tw_shape slab = tw_attention_slab(r->cut->attention, r->stage, r->cut->blocks.q, r->cut->blocks.kv);
    FOR_SIZES(columns, MOST_SIDE, slab.dims[1], MOST_KV) {
        FOR_SIZES(rows, 1, slab.dims[0], MOST_Q) {
            tile->vec = (tw_vec_tile){{2, {rows, columns}}};
            if (!offer_tile(r, tile))
                break;
        }
    }
}

/* False if a stage has no valid tile. */
static bool rank_stages(const tw_attention_problem *problem, tw_attention_cut *cut, ranking out_rankings[])
{
    if (!tw_attention_prepare(problem, cut))
        return false;
    for (tw_attention_stage stage = 0; stage < TW_ATTENTION_STAGES; stage++) {
        ranking *r = &out_rankings[stage];
        tw_stage tile = tw_stage_blank(tw_attention_stage_ids[stage]);
        *r = (ranking){problem->model, cut, stage, {tile}};
        if (tw_attention_repeats(&problem->attention, stage) == 0)
            r->count = 1;
        else
            (tile.kind == TW_TILE_CUBE ? rank_cubes : rank_vectors)(r, &tile);
        if (r->count == 0)
            return false;
    }
    return true;
}

static void offer_run(const tw_attention_problem *problem, const tw_attention_run *run, tw_shortlist *best)
{
    if (problem->model->predict(&run->cut, run->tiles).time_us >= tw_shortlist_limit_us(best))
        return;
    tw_option option = tw_attention_option(problem, run);
    tw_shortlist_offer(best, &option);
}

/* Keys are shared out in powers of two, or so as just to fill the cores, and never over many more cores than there are.
 */
static int64_t next_split(const tw_attention_cut *cut, int64_t split)
{
    double cores = (double)cut->target->cube_cores;
    int64_t filling = (int64_t)(cores / cut->q_blocks), doubled = 2;
    while (doubled <= split)
        doubled *= 2;
    int64_t next = filling > split ? tw_min(filling, doubled) : doubled;
    return (double)split * cut->q_blocks < 8 * cores ? next : 0;
}

static void offer_cut(const tw_attention_problem *problem, int64_t q, int64_t kv, bool is_survey, tw_shortlist *best)
{
    tw_attention_run run = {
        tw_attention_cut_of(&problem->attention, problem->target, problem->order, &(tw_blocks_tile){q, kv, 1})};
    ranking rankings[TW_ATTENTION_STAGES];
    if (!tw_attention_check_blocks(&run.cut, problem->model, NULL) || !rank_stages(problem, &run.cut, rankings))
        return;
    for (tw_attention_stage stage = 0; stage < TW_ATTENTION_STAGES; stage++)
        run.tiles[stage] = rankings[stage].tiles[0];
    for (tw_attention_stage stage = 0; is_survey && stage < TW_ATTENTION_STAGES; stage++) {
        for (size_t rank = rankings[stage].count; rank-- > 0;) {
            run.tiles[stage] = rankings[stage].tiles[rank];
            offer_run(problem, &run, best);
        }
    }
    for (; run.cut.blocks.kv_split > 0 && tw_attention_check_blocks(&run.cut, problem->model, NULL);
         run.cut.blocks.kv_split = next_split(&run.cut, run.cut.blocks.kv_split))
        offer_run(problem, &run, best);
}

tw_status tw_attention_search(const tw_attention_problem *problem, tw_arena *arena, size_t limit, bool is_survey,
                              tw_options *out_options, tw_error *err)
{
    const int64_t any = TW_MAX_TILE_NUMBER, page = problem->attention.block_size;
    tw_attention_cut whole =
        tw_attention_cut_of(&problem->attention, problem->target, problem->order, &(tw_blocks_tile){any, any, 1});
    /* Pages need not be a power of two, and blocks are made of them. */
    int64_t least_kv = page & (page - 1) ? page : LEAST_KV;
    while (least_kv % LEAST_Q != 0)
        least_kv *= 2;
    tw_shortlist best;
    TW_TRY(tw_shortlist_init(&best, arena, limit, err));
    FOR_SIZES(q, LEAST_Q, whole.rows, MOST_Q) {
        FOR_SIZES(kv, least_kv, whole.keys, tw_min(MOST_KV, MOST_SCORES / q))
            offer_cut(problem, q, kv, is_survey, &best);
    }
    *out_options = best.options;
    if (best.options.count > 0)
        return TW_OK;
    return tw_fail(err, TW_INFEASIBLE,
                   "attention.l1-capacity: this platform's buffers cannot hold %d queries and %" PRId64
                   " keys of a head of size %" PRId64,
                   LEAST_Q, least_kv, problem->attention.head_dim);
}

bool tw_attention_nearest(const tw_attention_problem *problem, const tw_config *config, tw_config *out_config)
{
    const tw_stage *given = tw_config_find(config, TW_UNNAMED(TW_TILE_BLOCKS));
    if (!given || given->blocks.q < 1 || given->blocks.kv < 1)
        return false;
    tw_blocks_tile blocks = {given->blocks.q, tw_round_up(given->blocks.kv, LEAST_Q), 1};
    tw_attention_run run = {tw_attention_cut_of(&problem->attention, problem->target, problem->order, &blocks)};
    ranking rankings[TW_ATTENTION_STAGES];
    run.cut.blocks.kv_split = tw_max(tw_min(given->blocks.kv_split, run.cut.longest_steps), 1);
    if (!tw_attention_check_blocks(&run.cut, problem->model, NULL) || !rank_stages(problem, &run.cut, rankings))
        return false;
    for (tw_attention_stage stage = 0; stage < TW_ATTENTION_STAGES; stage++) {
        const tw_stage *tile = tw_config_find(config, tw_attention_stage_ids[stage]);
        bool stays = tile && !(tile->kind == TW_TILE_CUBE && tile->cube.split_k) &&
                     tw_attention_repeats(&problem->attention, stage) > 0 &&
                     problem->model->check_stage(&run.cut, stage, tile, NULL);
        run.tiles[stage] = stays ? *tile : rankings[stage].tiles[0];
    }
    *out_config = tw_attention_option(problem, &run).config;
    return true;
}
