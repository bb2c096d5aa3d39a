/* The scheduler's stages, in the order that they run. Those that return bool return false if memory runs out. */
#ifndef TW_KERNEL_VECTOR_STAGES_H
#define TW_KERNEL_VECTOR_STAGES_H

#include "tiling/kernel/vector/schedule_rules.h"

bool tw_run_passes(tw_arena *arena, tw_pass *const *passes, tw_task *task);

/* Runs the generation's case generators, and recompute if they give nothing. Leaves at least one task. */
bool tw_cases_generate(tw_cases *cases);
/* A copy of the plain task for a generator to rewrite; NULL if memory runs out. */
tw_task *tw_cases_add(tw_cases *cases, const char *name, int score);
/* Adds the plain task itself under a name. */
void tw_cases_add_plain(tw_cases *cases, const char *name);
bool tw_task_reduces(const tw_task *task);
bool tw_task_transposes(const tw_task *task);

/* Drops unit axes and merges neighbours where the tile allows. `out_merged` gives each old axis its new number. */
void tw_merge_axes(tw_group *group, size_t out_merged[TW_MAX_AXES]);
/* Drops broadcasts that change nothing inside a tile. */
void tw_drop_idle_broadcasts(tw_group *group);
/* Moves steps that no tile changes to sweep 0. */
void tw_hoist_invariants(tw_group *group);

/* Whether only NDDMA can do this load: its tail is strided, at several levels. */
bool tw_needs_nddma(const tw_group *group, const tw_step *step);
bool tw_choose_layouts(tw_arena *arena, const tw_generation *generation, tw_group *group);

/* Limits of one vector function. */
enum { TW_MAX_FUNCTION_TENSORS = 8, TW_MAX_FUNCTION_INSTRUCTIONS = 30 };
void tw_form_functions(tw_group *group);

/* Gives each step a slot by lifetime, with at most `max_queues` input queues and as many output queues. */
bool tw_assign_slots(tw_arena *arena, tw_group *group, int64_t depth, int max_queues);
/* Sets the strides, sizes and offsets that follow from the tile. */
void tw_size_slots(tw_group *group, int64_t depth, int64_t capacity);

#endif
