/* What a generation picks from the scheduler. Each list ends in NULL. Functions return false if memory runs out. */
#ifndef TW_KERNEL_VECTOR_SCHEDULE_RULES_H
#define TW_KERNEL_VECTOR_SCHEDULE_RULES_H

#include "tiling/core/target.h"
#include "tiling/kernel/vector/group.h"

/* Rewrites a group before any tile is chosen. */
typedef bool tw_pass(tw_arena *arena, tw_group *group);

#define TW_MAX_TASKS 8

typedef struct {
    tw_arena *arena;
    const tw_target *target;
    const tw_bound_graph *graph;
    const tw_task *plain;
    tw_task tasks[TW_MAX_TASKS];
    size_t count;
} tw_cases;

/* Appends the alternatives to the plain task that it knows of. */
typedef bool tw_case_generator(tw_cases *cases);

/* Rewrites a group whose tile is known, and sets `*out_changed` if it did. */
typedef struct {
    const char *name;
    bool (*apply)(tw_arena *arena, tw_group *group, bool *out_changed);
} tw_template;

typedef enum {
    TW_ALIGN_ROWS,      /* Pad wherever a copy or an instruction works row by row. */
    TW_ALIGN_ON_DEMAND, /* Stay packed where the hardware can. */
} tw_alignment;

/* Upstream's greedy solver shrinks a tile until a share of the cores is busy, but not below a share of UB. */
typedef struct {
    double ub_share;
    double core_share; /* 0: fill UB instead. */
} tw_greedy_threshold;

typedef struct tw_schedule_rules {
    tw_pass *const *passes;
    tw_pass *const *row_passes; /* For groups whose reduced axes lie whole in the tile. */
    tw_case_generator *const *case_generators;
    const tw_template *const *templates;
    tw_alignment alignment;
    bool has_vector_functions;
    int concat_group_inputs;
    tw_greedy_threshold greedy, greedy_reduction;
} tw_schedule_rules;

/* passes.c */
tw_pass tw_pass_powers, tw_pass_constant_to_store, tw_pass_scalar_to_1d, tw_pass_scalar_broadcast,
    tw_pass_broadcast_chain, tw_pass_widen_bfloat16, tw_pass_softmax, tw_pass_gather_to_load;
/* cases.c, join.c and reduce.c */
tw_case_generator tw_cases_split, tw_cases_concat, tw_cases_transpose, tw_cases_reduce;
/* templates.c */
extern const tw_template tw_template_base, tw_template_unaligned, tw_template_inline, tw_template_load_to_nddma,
    tw_template_nddma;

#endif
