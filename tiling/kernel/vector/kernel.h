/*
 * The schedule of one vector kernel, explicit enough to run. Its predicted time is read off the same structure.
 *
 * A kernel is a list of groups. A group is a nest of loops, cut into tiles, and the steps that one tile goes
 * through. Groups of one stage are independent; each starts on the core after the last that the one before
 * it used. All cores meet at a barrier between stages.
 *
 * The tiles of the axes that are not reduced are numbered in row-major order. A block is one such tile and one of
 * `parts` shares of the tiles of the reduced axes: block = tile · parts + part. Core c runs, in order, the
 * `blocks_per_core` blocks from c · blocks_per_core on:
 *
 *     run the steps of sweep 0                        what no tile changes
 *     for each block of this core
 *         for sweep = 1, 2, ...
 *             if it is odd:  run its steps
 *             if it is even: set its REDUCE steps to their `value`
 *                            for each tile of the reduced axes in this part, in row-major order: run its steps
 *
 * Of n reduced tiles, part p has those from p · ceil(n / parts) on, which may be none.
 *
 * Each step but a store makes one tensor, of `tw_step_span` elements along each axis. Element i of it lies
 * Σ i[a] · ub_stride[a] elements into the step's slot. A stride is 0 where the step's extent is 1, so any operand
 * can be read with the indices of its reader. Below, g is the index in the whole nest: i plus the tile's start on
 * the axes along which the step's extent exceeds 1.
 */
#ifndef TW_KERNEL_VECTOR_KERNEL_H
#define TW_KERNEL_VECTOR_KERNEL_H

#include "tiling/core/arithmetic.h"
#include "tiling/graph/node.h"

/* Tile doubles the axes of a tensor of the highest rank. */
#define TW_MAX_AXES (2 * (size_t)TW_MAX_RANK)
#define TW_MAX_OPERANDS 3
/* UB is addressed in blocks of this size. */
#define TW_UB_BLOCK_BYTES 32

/* A tensor in device memory (GM). */
typedef struct {
    size_t value; /* An input or output of the workload's graph, or TW_NONE for a part of the workspace. */
    tw_dtype dtype;
    int64_t elements;
    int64_t workspace_offset; /* In bytes. */
    size_t starts_as;         /* `value`, or the load that a scatter updates in place to make it. */
} tw_memory;

/* `address` is offset + Σ g[a] · stride[a], in elements of `memory`. */
typedef enum {
    TW_STEP_CONSTANT, /* `value`. */
    TW_STEP_INDEX,    /* `address` itself, as a number. */
    TW_STEP_LOAD,     /* memory[address]. */
    /*
     * As a load, where g[a] is the tile's start · window.stride − window.before + i[a] on an axis with a window.
     * Where that falls outside [0, window.limit), the element is `value`.
     */
    TW_STEP_WINDOW_LOAD,
    /* memory[address + k · index_stride], with k from input 0; a negative k counts back from `index_limit`. */
    TW_STEP_GATHER,
    /*
     * memory[address + part · index_stride] = input 0. It runs only in the first tile of each axis along which its
     * extent is 1; in an odd sweep, that leaves out the reduced axes.
     */
    TW_STEP_STORE,
    /* memory[address + input 1] = input 0, or `op` of the old element and input 0 unless `op` is TW_OP_UNKNOWN. */
    TW_STEP_SCATTER,
    TW_STEP_COMPUTE,   /* The elementwise operator `op` of the inputs, with the attributes of `node` if it is set. */
    TW_STEP_BROADCAST, /* Input 0, repeated along the axes that it lacks. */
    TW_STEP_COPY,      /* Input 0 in another layout or slot: adds or removes padding, or frees a queue. */
    TW_STEP_TRANSPOSE, /* Input 0, whose axes lie in another order. */
    TW_STEP_SLICE,     /* Input 0 from `offset` on, along the group's seam. */
    /*
     * Writes input 0 from `offset` on along the seam, and leaves the rest. Input 1, if any, is the previous PLACE
     * step of the same tensor, with the same slot and strides.
     */
    TW_STEP_PLACE,
    /* Folds input 0 along the reduced axes with `op`: into itself in an even sweep, else starting from `value`. */
    TW_STEP_REDUCE,
    TW_STEP_SOFTMAX, /* Of input 0 over the reduced axes, which lie whole in the tile. */
    TW_STEP_CARRY,   /* Zeros, for a SCAN step to update. */
    /* The running sum of input 0 along the one reduced axis. It starts from input 1 and leaves the total there. */
    TW_STEP_SCAN,
    /*
     * Folds with `op` the elements i[a] · window.stride + k · window.dilation of input 0, for each k below
     * window.size, on the axes with a window.
     */
    TW_STEP_POOL,
    TW_STEP_KIND_COUNT,
} tw_step_kind;

/* How a tensor lies in UB, from the least padding to the most. */
typedef enum {
    TW_LAYOUT_PACKED,
    TW_LAYOUT_ALIGNED, /* The innermost axis is padded to a multiple of the group's `align_bytes`. */
    TW_LAYOUT_SPREAD,  /* Each element takes `align_bytes`. */
} tw_layout;

typedef enum {
    TW_STORAGE_NONE,         /* A store, an immediate constant, or a value in a vector function's registers. */
    TW_STORAGE_INPUT_QUEUE,  /* Filled by the copy engine, in `buffer_depth` copies that tiles take in turn. */
    TW_STORAGE_OUTPUT_QUEUE, /* Drained by the copy engine, likewise. */
    TW_STORAGE_BUFFER,       /* One copy. */
} tw_storage;

typedef struct {
    tw_step_kind kind;
    tw_dtype dtype;
    tw_op op;
    const tw_node *node;
    size_t inputs[TW_MAX_OPERANDS]; /* Earlier steps. */
    size_t input_count;
    tw_scalar value;
    int64_t extent[TW_MAX_AXES]; /* The group's, or 1 where the step does not vary. Along a seam, anything between. */

    size_t memory;
    int64_t offset;
    int64_t stride[TW_MAX_AXES];
    int64_t index_stride;
    int64_t index_limit;

    bool is_exclusive;   /* A scan leaves each element out of its own sum. */
    bool is_nddma;       /* A load by the multi-dimensional copy engine, which can repeat, skip and reorder. */
    bool is_queued;      /* A gather that is treated as a load. */
    bool keeps_gm_order; /* A load whose axes lie in UB in the order of their GM strides, not of the loops. */

    int sweep;
    int function; /* 0, or the vector function that it is part of. A function's steps are consecutive. */
    tw_layout layout;
    size_t slot; /* TW_NONE for TW_STORAGE_NONE. */
    int64_t ub_stride[TW_MAX_AXES];
    int64_t ub_bytes;

    size_t mark; /* Scratch for whichever stage is running. */
} tw_step;

/* A run of UB that steps with disjoint lifetimes share. Copy k starts at offset + k · bytes. */
typedef struct {
    tw_storage storage;
    int64_t offset;
    int64_t bytes;
    int64_t copies;
    size_t tenant;   /* Its last step. */
    size_t busy_end; /* The last step at which that one is needed. */
} tw_slot;

/* What a pool reads along one axis. */
typedef struct {
    int64_t size; /* 0 if the axis has no window. */
    int64_t stride;
    int64_t dilation;
    int64_t before; /* Padding. */
    int64_t limit;  /* The input's extent. */
} tw_window;

typedef struct {
    int64_t extent;
    int64_t tile;
    bool is_reduced;
    bool is_whole; /* No tile may cut it. */
    bool is_seam;  /* Pieces of different extents lie side by side along it. */
    tw_window window;
    /* One step along it is `tile_unit` steps along axis `tile_axis` of the VecTile. A unit of 0 means unrelated. */
    size_t tile_axis;
    int64_t tile_unit;
} tw_axis;

typedef struct {
    size_t rank;
    tw_axis axes[TW_MAX_AXES];
    TW_LIST(tw_step) steps; /* In the order that they run. */
    int stage;
    int64_t parts;
    bool is_serial; /* Its blocks must run in order, so on one core. */

    int64_t align_bytes;
    TW_LIST(tw_slot) slots;
    int64_t scratch_bytes; /* After the slots, for instructions' temporaries. */
    int64_t ub_bytes;      /* Slots and scratch. */
    int64_t block_count;
    int64_t blocks_per_core;
    int64_t cores;
} tw_group;

typedef struct {
    const char *case_name;
    const char *template_name;
    int64_t buffer_depth;
    int64_t core_limit;
    const tw_group *groups; /* By stage. None if every output is empty. */
    size_t group_count;
    const tw_memory *memories;
    size_t memory_count;
    int64_t workspace_bytes;
} tw_kernel_schedule;

/* The step's elements along an axis, in a tile that holds `count` indices of it: `tile`, or fewer at the edge. */
static inline int64_t tw_step_span(const tw_group *group, const tw_step *step, size_t axis, int64_t count)
{
    const tw_window *window = &group->axes[axis].window;
    if (step->kind == TW_STEP_WINDOW_LOAD && window->size > 0)
        return (count - 1) * window->stride + (window->size - 1) * window->dilation + 1;
    return tw_min(step->extent[axis], count);
}

#endif
