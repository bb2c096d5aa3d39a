/* Questions about a group, and edits that keep its steps' references right. Edits return false if memory runs out. */
#ifndef TW_KERNEL_VECTOR_GROUP_H
#define TW_KERNEL_VECTOR_GROUP_H

#include "tiling/kernel/vector/kernel.h"

/* One way to write a kernel as groups, before any tile is chosen. */
typedef struct {
    const char *name;
    int score;      /* Upstream's preference among cases. Only defaults and the greedy baseline heed it. */
    bool cuts_rows; /* With its reduced axes whole, it only repeats another task. */
    TW_LIST(tw_group) groups;
    TW_LIST(tw_memory) memories;
    int64_t workspace_bytes;
} tw_task;

/* How one tile of a load or store lies in GM. */
typedef struct {
    int64_t run;    /* Consecutive elements. */
    int64_t rows;   /* Such runs. */
    int64_t gap;    /* Elements from the end of one to the start of the next. */
    int64_t levels; /* Nested loops over them. */
    int64_t longest_level;
    bool strided_tail; /* The innermost axis of the tile does not step by one element. */
} tw_footprint;

static inline bool tw_op_compares(tw_op op)
{
    return op == TW_OP_EQUAL || op == TW_OP_GREATER || op == TW_OP_GREATER_OR_EQUAL || op == TW_OP_LESS ||
           op == TW_OP_LESS_OR_EQUAL;
}

static inline int64_t tw_step_element_bytes(const tw_step *step)
{
    return tw_max(1, tw_dtype_bytes(step->dtype));
}

static inline bool tw_step_reads_gm(const tw_step *step)
{
    return step->kind == TW_STEP_LOAD || step->kind == TW_STEP_WINDOW_LOAD || step->kind == TW_STEP_GATHER;
}

static inline bool tw_step_writes_gm(const tw_step *step)
{
    return step->kind == TW_STEP_STORE || step->kind == TW_STEP_SCATTER;
}

static inline tw_step *tw_group_input(const tw_group *group, const tw_step *step, size_t operand)
{
    return &group->steps.items[step->inputs[operand]];
}

/* The span in a full tile. */
static inline int64_t tw_step_tile(const tw_group *group, const tw_step *step, size_t axis)
{
    return tw_step_span(group, step, axis, group->axes[axis].tile);
}

/* A step that reads `input` and has its type, extents and sweep. */
tw_step tw_step_after(const tw_group *group, tw_step_kind kind, size_t input);
bool tw_step_is_scalar(const tw_group *group, const tw_step *step);
bool tw_step_spans_reduced(const tw_group *group, const tw_step *step);
bool tw_steps_match_in_tile(const tw_group *group, const tw_step *a, const tw_step *b);
/* Its axes from the outermost in UB to the innermost. */
void tw_step_order(const tw_group *group, const tw_step *step, size_t out_order[TW_MAX_AXES]);
/* Whether its GM strides are out of the order of the loops. */
bool tw_step_is_transposed(const tw_group *group, const tw_step *step);
tw_footprint tw_step_footprint(const tw_group *group, const tw_step *step);

size_t tw_group_count(const tw_group *group, tw_step_kind kind);
size_t tw_group_readers(const tw_group *group, size_t step);
bool tw_group_reduces(const tw_group *group);
/* TW_NONE if it has none. */
size_t tw_group_seam(const tw_group *group);
/* The tiles along the reduced axes, or along the others. */
int64_t tw_group_tiles(const tw_group *group, bool reduced);

/* `to` keeps its own lists, which grow as needed. */
bool tw_group_copy(tw_arena *arena, const tw_group *from, tw_group *to);
bool tw_group_append(tw_arena *arena, tw_group *group, tw_step step);
/* The inputs of `step` must lie before `at`. */
bool tw_group_insert(tw_arena *arena, tw_group *group, size_t at, tw_step step);
/* Inserts `step` right after `producer`, whose other readers then read it instead. */
bool tw_group_interpose(tw_arena *arena, tw_group *group, size_t producer, tw_step step);
/* Inserts `step` right before `reader`, as its input `operand`. */
bool tw_group_feed(tw_arena *arena, tw_group *group, size_t reader, size_t operand, tw_step step);
void tw_group_redirect(tw_group *group, size_t from, size_t to);
/* Moves a step back to `to`, which must lie after its inputs. */
void tw_group_move_up(tw_group *group, size_t from, size_t to);
/* Drops the steps that no store needs. */
void tw_group_prune(tw_group *group);

/* A deep copy under a new name, with a score of 0. */
bool tw_task_copy(tw_arena *arena, const tw_task *from, const char *name, tw_task *to);
/* Adds a tensor to the workspace. TW_NONE if memory runs out. */
size_t tw_task_add_workspace(tw_arena *arena, tw_task *task, tw_dtype dtype, int64_t elements);
/* Appends each connected component of `group` as a group of its own. */
bool tw_task_add_components(tw_arena *arena, tw_task *task, tw_group *group);
/* Orders the groups by stage, and otherwise as they were. */
bool tw_task_sort(tw_arena *arena, tw_task *task);

#endif
