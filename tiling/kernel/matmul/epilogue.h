/* A matmul with elementwise work after it, seen as two workloads and a way to hand the product from one to the other.
 */
#ifndef TW_KERNEL_MATMUL_EPILOGUE_H
#define TW_KERNEL_MATMUL_EPILOGUE_H

#include "tiling/cost/pipeline.h"
#include "tiling/kernel/tiler.h"
#include "tiling/kernel/vector/scheduler.h"

/* In order of preference: the default is the first that a tile allows. */
typedef enum { TW_HANDOVER_UB_DOUBLE, TW_HANDOVER_UB_SINGLE, TW_HANDOVER_GM, TW_HANDOVER_COUNT } tw_handover_kind;

typedef struct {
    const char *case_name, *template_name;
    int64_t copies; /* Of a block in UB. */
} tw_handover_info;

extern const tw_handover_info tw_handovers[TW_HANDOVER_COUNT];

/* What the scheduler makes of the tail with one tile. */
typedef struct {
    tw_shape shape;
    const tw_timed_stage *stages; /* NULL if the tile does not fit. */
    size_t stage_count;
    tw_prediction prediction;
} tw_slab;

typedef struct {
    tw_arena *arena;
    const tw_target *target;
    tw_workload head, tail; /* The lone matmul, and all the work after it. */
    tw_matmul matmul;
    tw_scheduler scheduler; /* Of the tail. */
    size_t product;         /* Among the tail's values. */
    bool stores_product;    /* It is an output too. */
    const char *why_not_ub; /* NULL unless the operators rule out a hand-over through UB. */
    TW_LIST(tw_slab) slabs; /* Those tried so far, which many cube tiles share. */
} tw_epilogue;

typedef struct {
    tw_handover_kind kind;
    int64_t core_rows;    /* Of each block, for one vector core; 0 through GM. */
    int64_t buffer_bytes; /* Of one copy of them. */
    tw_slab slab;
} tw_handover;

/* TW_UNSUPPORTED, with the reason, unless the workload is a matmul followed by elementwise work. */
tw_status tw_epilogue_check(const tw_workload *workload, tw_error *err);
/* For each node, whether it is work after the matmul: not that, nor a view that only it needs. NULL without memory. */
const bool *tw_epilogue_tail_nodes(tw_arena *arena, const tw_workload *workload);
/* The tile of at most `rows` consecutive rows of the result. */
tw_shape tw_epilogue_slab(const tw_shape *result, int64_t rows, int64_t columns);
/* Of a workload that passes that check. The result lives in `arena`, and must not be moved. */
tw_status tw_epilogue_split(const tw_tiling_context *context, tw_arena *arena, tw_epilogue *out_epilogue,
                            tw_error *err);
/* For a valid cube tile. TW_INFEASIBLE, with the rule in `verdict` (may be NULL), if the tile does not allow it. */
tw_status tw_epilogue_hand_over(tw_epilogue *epilogue, const tw_cube_tile *tile, tw_handover_kind kind,
                                tw_handover *out_handover, tw_verdict *verdict, tw_error *err);
tw_prediction tw_epilogue_predict(const tw_epilogue *epilogue, const tw_config *config, const tw_handover *handover);

/* The tiling data, under either backend. */
extern const tw_tiling_layout tw_epilogue_layout;
tw_status tw_epilogue_pack(const tw_matmul *matmul, const tw_target *target, tw_arena *arena, const tw_option *option,
                           const tw_handover *handover, tw_tiling *out_tiling, tw_error *err);

#endif
