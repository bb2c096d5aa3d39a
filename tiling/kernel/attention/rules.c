/* The rules of an attention's config that hold under both backends. */
#include "tiling/kernel/matmul/rules.h"
#include "tiling/core/arithmetic.h"
#include "tiling/kernel/attention/options.h"
#include "tiling/kernel/vector/rules.h"

#define KEY_STEP 16

bool tw_attention_check_blocks(const tw_attention_cut *cut, const tw_attention_model *model, tw_verdict *verdict)
{
    const tw_attention *a = cut->attention;
    int64_t kv = cut->blocks.kv, page = a->block_size;
    bool is_whole = kv == cut->keys;
    bool is_valid = is_whole || tw_rule_multiple(verdict, "attention.kv-align", "the key block", kv, KEY_STEP);
    is_valid &= TW_RULE(verdict, is_whole || page == 0 || kv % page == 0 || page % kv == 0, "attention.page",
                        "a block of %" PRId64 " keys must be whole pages of %" PRId64 ", or divide one", kv, page);
    int64_t most = a->op == TW_OP_ATTENTION || a->op == TW_OP_SPARSE_ATTENTION ? cut->longest_steps : 1;
    is_valid &= TW_RULE(verdict, cut->blocks.kv_split <= most, "attention.kv-split",
                        "kv_split is %" PRId64 ", and the keys can be shared in at most %" PRId64 " parts",
                        cut->blocks.kv_split, most);
    return model->check_cut(cut, verdict) && is_valid;
}

bool tw_attention_prepare(const tw_attention_problem *problem, tw_attention_cut *cut)
{
    return !problem->model->prepare || problem->model->prepare(problem->scratch, cut);
}

static bool check_tile(const tw_attention_problem *problem, const tw_attention_cut *cut, tw_attention_stage stage,
                       const tw_stage *tile, tw_verdict *verdict)
{
    bool is_valid = problem->model->check_stage(cut, stage, tile, verdict);
    return TW_RULE(verdict, tile->kind != TW_TILE_CUBE || !tile->cube.split_k, "attention.split-k",
                   "the products of a step are too small for split-K") &&
           is_valid;
}

static bool check_stage(const tw_attention_problem *problem, const tw_attention_cut *cut, tw_attention_stage stage,
                        const tw_stage *tile, tw_verdict *verdict)
{
    const char *name = tw_attention_stage_ids[stage].name;
    if (!TW_RULE(verdict, tile != NULL, "attention.missing", "the stage \"%s\" needs %s, and the config has none", name,
                 tw_tile_kinds[tw_attention_stage_ids[stage].kind].noun))
        return false;
    if (!verdict)
        return check_tile(problem, cut, stage, tile, NULL);
    tw_verdict own = {0};
    bool is_valid = check_tile(problem, cut, stage, tile, &own);
    for (const tw_finding *found = own.violations.items; found < own.violations.items + own.violations.count; found++)
        tw_verdict_violate(verdict, found->rule, "%s: %s", name, found->detail);
    for (const tw_finding *found = own.warnings.items; found < own.warnings.items + own.warnings.count; found++)
        tw_verdict_warn(verdict, found->rule, "%s: %s", name, found->detail);
    return is_valid;
}

bool tw_attention_check(const tw_attention_problem *problem, const tw_config *config, tw_attention_run *out_run,
                        tw_verdict *verdict)
{
    const tw_stage *blocks = tw_config_find(config, TW_UNNAMED(TW_TILE_BLOCKS));
    if (!TW_RULE(verdict, blocks != NULL, "attention.missing",
                 "an attention needs \"blocks\", and tiles for the \"stages\" c1, v1, c2 and v2") ||
        !tw_rule_positive(verdict, "attention.positive", "the query block", blocks->blocks.q) ||
        !tw_rule_positive(verdict, "attention.positive", "the key block", blocks->blocks.kv) ||
        !tw_rule_positive(verdict, "attention.positive", "kv_split", blocks->blocks.kv_split))
        return false;
    out_run->cut = tw_attention_cut_of(&problem->attention, problem->target, problem->order, &blocks->blocks);
    if (!TW_RULE(verdict, tw_attention_prepare(problem, &out_run->cut), "attention.operator",
                 "the backend cannot build these blocks"))
        return false;
    bool is_valid = tw_attention_check_blocks(&out_run->cut, problem->model, verdict);
    for (tw_attention_stage stage = 0; stage < TW_ATTENTION_STAGES; stage++) {
        const tw_stage *tile = tw_config_find(config, tw_attention_stage_ids[stage]);
        out_run->tiles[stage] = tile ? *tile : tw_stage_blank(tw_attention_stage_ids[stage]);
        if (tw_attention_repeats(&problem->attention, stage) > 0)
            is_valid &= check_stage(problem, &out_run->cut, stage, tile, verdict);
    }
    return is_valid;
}

/* With no size past what it cuts, unless the backend would refuse that spelling. */
static tw_stage trimmed(const tw_attention_problem *problem, const tw_attention_cut *cut, tw_attention_stage stage,
                        const tw_stage *tile)
{
    tw_stage shorter = *tile;
    if (tile->kind == TW_TILE_CUBE) {
        tw_matmul product = tw_attention_product(cut->attention, stage, cut->blocks.q, cut->blocks.kv);
        shorter.cube = tw_cube_trim(&product, &tile->cube);
    } else {
        tw_vec_problem slab = {tw_attention_slab(cut->attention, stage, cut->blocks.q, cut->blocks.kv)};
        shorter.vec = tw_vec_trim(&slab, &tile->vec);
    }
    return problem->model->check_stage(cut, stage, &shorter, NULL) ? shorter : *tile;
}

tw_option tw_attention_option(const tw_attention_problem *problem, const tw_attention_run *run)
{
    tw_option option = {.prediction = problem->model->predict(&run->cut, run->tiles)};
    option.schedule.block_dim = option.prediction.block_dim;
    tw_config_put(&option.config, &(tw_stage){.kind = TW_TILE_BLOCKS, .blocks = run->cut.blocks});
    for (tw_attention_stage stage = 0; stage < TW_ATTENTION_STAGES; stage++) {
        if (tw_attention_repeats(&problem->attention, stage) == 0)
            continue;
        tw_stage tile = trimmed(problem, &run->cut, stage, &run->tiles[stage]);
        tw_config_put(&option.config, &tile);
    }
    return option;
}
