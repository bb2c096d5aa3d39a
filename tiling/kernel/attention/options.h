/* Checks, costs and searches an attention's configs, under either backend's model. */
#ifndef TW_KERNEL_ATTENTION_OPTIONS_H
#define TW_KERNEL_ATTENTION_OPTIONS_H

#include "tiling/cost/option.h"
#include "tiling/kernel/attention/model.h"

typedef struct {
    tw_attention attention;
    const tw_target *target;
    const tw_attention_model *model;
    tw_row_order order;
    tw_arena *scratch;
} tw_attention_problem;

/* A config taken apart. The cut points into the problem. */
typedef struct {
    tw_attention_cut cut;
    tw_stage tiles[TW_ATTENTION_STAGES];
} tw_attention_run;

/* For the blocks of `cut`, before its stages are checked. False when memory runs out. */
bool tw_attention_prepare(const tw_attention_problem *problem, tw_attention_cut *cut);
/* False if the config breaks rules. */
bool tw_attention_check(const tw_attention_problem *problem, const tw_config *config, tw_attention_run *out_run,
                        tw_verdict *verdict);
bool tw_attention_check_blocks(const tw_attention_cut *cut, const tw_attention_model *model, tw_verdict *verdict);
/* With a canonical config. */
tw_option tw_attention_option(const tw_attention_problem *problem, const tw_attention_run *run);

/*
 * Blocks and tiles are powers of two, or a whole extent. Each cut is offered with the tile that is best for each stage;
 * a survey adds lesser tiles.
 */
tw_status tw_attention_search(const tw_attention_problem *problem, tw_arena *arena, size_t limit, bool is_survey,
                              tw_options *out_options, tw_error *err);
/* Keeps the blocks and each tile that is valid, and mends the rest. False if the blocks cannot be kept. */
bool tw_attention_nearest(const tw_attention_problem *problem, const tw_config *config, tw_config *out_config);

#endif
