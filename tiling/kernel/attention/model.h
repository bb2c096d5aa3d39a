/* What a backend says of an attention: which tiles it takes, and how long they run. */
#ifndef TW_KERNEL_ATTENTION_MODEL_H
#define TW_KERNEL_ATTENTION_MODEL_H

#include "tiling/config/verdict.h"
#include "tiling/cost/prediction.h"
#include "tiling/graph/workload.h"
#include "tiling/kernel/attention/cut.h"

typedef struct {
    tw_row_order (*row_order)(const tw_workload *workload);
    /* The backend's own rules for the blocks. */
    bool (*check_cut)(const tw_attention_cut *cut, tw_verdict *verdict);
    bool (*check_stage)(const tw_attention_cut *cut, tw_attention_stage stage, const tw_stage *tile,
                        tw_verdict *verdict);
    /* For a valid tile: what a search ranks the tiles of this stage by. */
    double (*stage_cycles)(const tw_attention_cut *cut, tw_attention_stage stage, const tw_stage *tile);
    tw_prediction (*predict)(const tw_attention_cut *cut, const tw_stage tiles[TW_ATTENTION_STAGES]);
    /* Optional. Sets `prepared`, before any stage is checked. False when memory runs out. */
    bool (*prepare)(tw_arena *arena, tw_attention_cut *cut);
} tw_attention_model;

extern const tw_attention_model tw_ascendc_attention, tw_pypto_attention;

#endif
