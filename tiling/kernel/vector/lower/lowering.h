/*
 * What the files of the lowering share.
 *
 * Lowering pulls: starting from a store, it asks for a value as seen through a view, an affine map from the loops to
 * the value's row-major elements, and each operator turns that into views of its inputs. An operator that the
 * current loops do not suit changes them, or asks for a value to be put in memory first, and abandons the attempt.
 * From then on every call does nothing and returns step 0, so callers need not check.
 */
#ifndef TW_KERNEL_VECTOR_LOWER_LOWERING_H
#define TW_KERNEL_VECTOR_LOWER_LOWERING_H

#include "tiling/kernel/vector/lower/lower.h"

/* Outputs that share one nest. */
#define TW_MAX_ROOTS 8

typedef struct {
    int64_t offset;
    int64_t stride[TW_MAX_AXES];
    /* Unless `index_limit` is 0, a further term, as in TW_STEP_GATHER. */
    size_t index;
    int64_t index_stride;
    int64_t index_limit;
} tw_view;

/* Extents, which may outnumber a tensor's. */
typedef struct {
    size_t rank;
    int64_t dims[TW_MAX_AXES];
} tw_dims;

/* A view taken apart: the coordinates of its first element, and which of them each loop moves, by how much. */
typedef struct {
    size_t rank;
    int64_t start[TW_MAX_AXES]; /* By dimension. */
    size_t dim[TW_MAX_AXES];    /* By loop. */
    int64_t step[TW_MAX_AXES];  /* By loop; 0 if it moves none. */
} tw_coordinates;

typedef struct {
    size_t value;  /* What to compute. */
    size_t target; /* The value whose memory receives it. */
    tw_view view;
} tw_root;

/* The loops of a future group, and what they must store. */
typedef struct {
    size_t rank;
    tw_axis axes[TW_MAX_AXES];
    tw_root roots[TW_MAX_ROOTS];
    size_t root_count;
} tw_nest;

typedef enum {
    TW_ATTEMPT_GOING,
    TW_ATTEMPT_RETRY,      /* The nest has changed. */
    TW_ATTEMPT_NEED_VALUE, /* `needed` must be in memory. */
    TW_ATTEMPT_TOO_LARGE,
    TW_ATTEMPT_NO_MEMORY,
} tw_attempt;

typedef struct {
    tw_arena *arena;
    const tw_bound_graph *graph;
    tw_task *task;
    size_t tiled_value;
    bool shares_nests; /* Outputs may be stored by one nest. */
    struct tw_value_state *values;
    int64_t **piece_starts; /* By node: where each piece of a concat or split begins. Filled on first use. */

    tw_nest nest;
    TW_LIST(tw_nest) pending; /* Parts of the nest that were split off. */
    tw_group group;           /* The steps of this attempt. */
    TW_LIST(struct tw_pulled) pulled;
    size_t attempt_count;
    size_t depth;
    bool is_tile_bound;
    bool has_unit_rows; /* A reduction over one element relies on there being no reduced axis. */
    tw_attempt attempt;
    size_t needed;
} tw_lowering;

/* Gives the step that holds output `output` of `node` as seen through `view`. */
typedef size_t tw_lower_fn(tw_lowering *l, const tw_node *node, size_t output, const tw_view *view);

/* lower.c */
size_t tw_pull(tw_lowering *l, size_t value, const tw_view *view);
/* These two abandon the attempt, unless it is abandoned already, and return step 0. */
size_t tw_abandon(tw_lowering *l, tw_attempt reason);
size_t tw_need_in_memory(tw_lowering *l, size_t value);
/* A step that accesses the memory of `value` through `view`. */
tw_step tw_access(tw_lowering *l, tw_step_kind kind, size_t value, const tw_view *view);

/* views.c. A function that returns false has abandoned the attempt; `value` is what it may ask to have in memory. */
tw_dims tw_dims_of(const tw_shape *shape);
void tw_row_major(const tw_dims *dims, int64_t *out_strides);
/* Starts a nest with one loop for each dimension, and gives the view that walks them in order. */
tw_view tw_nest_over(tw_lowering *l, const tw_dims *dims);
bool tw_locate(tw_lowering *l, size_t value, const tw_view *view, const tw_dims *dims, tw_coordinates *out);
/* Relates the loops to the VecTile's axes, given a view of the tiled value. */
void tw_bind_tile(tw_lowering *l, const tw_view *view);
/* The view with one stride for each dimension of `at`. */
tw_view tw_compose(const tw_lowering *l, const tw_coordinates *at, const int64_t *strides, int64_t offset);
/* The view of an operand of `shape` that is broadcast, NumPy's way, to the dimensions of `at`. */
tw_view tw_broadcast_view(const tw_lowering *l, const tw_coordinates *at, const tw_shape *shape);
/* The view whose address is the coordinate `dim`. */
tw_view tw_coordinate_view(const tw_lowering *l, const tw_coordinates *at, size_t dim);
/* Whether coordinate `dim` stays in [begin, end), where it starts. If not, the nest is split where it leaves. */
bool tw_confine(tw_lowering *l, size_t value, const tw_coordinates *at, size_t dim, int64_t begin, int64_t end);
/* Makes the loops that move the dimensions in the set `reduced` the nest's reduced axes. */
bool tw_claim_rows(tw_lowering *l, size_t value, const tw_coordinates *at, const tw_dims *dims, unsigned reduced);
/* From a view of a reduction's output, the view of its input of `dims`, with loops for the set `reduced`. */
bool tw_unreduce(tw_lowering *l, size_t value, const tw_view *view, const tw_dims *dims, unsigned reduced,
                 tw_view *out_view);

/* steps.c: each appends steps and gives the last. */
size_t tw_add_step(tw_lowering *l, tw_step step);
tw_step *tw_step_at(const tw_lowering *l, size_t step);
/* A step of `kind` with the extents and address of `view`. */
tw_step tw_viewed_step(const tw_lowering *l, tw_step_kind kind, tw_dtype dtype, const tw_view *view);
size_t tw_add_scalar(tw_lowering *l, tw_dtype dtype, tw_scalar value);
size_t tw_add_number(tw_lowering *l, tw_dtype dtype, double number);
size_t tw_add_attr(tw_lowering *l, tw_dtype dtype, const tw_attr *attr);
/* The type for index arithmetic up to `largest`. Vector units only emulate 64-bit integers. */
tw_dtype tw_index_dtype(int64_t largest);
size_t tw_add_index(tw_lowering *l, tw_dtype dtype, const tw_view *view);
size_t tw_add_broadcast(tw_lowering *l, size_t input, const int64_t extent[TW_MAX_AXES]);
size_t tw_add_compute(tw_lowering *l, tw_op op, tw_dtype dtype, const size_t *inputs, size_t count);
size_t tw_add_cast(tw_lowering *l, size_t input, tw_dtype dtype);
/* Casts a 16-bit float to float32, in which sums are kept. */
size_t tw_add_widened(tw_lowering *l, size_t input);
size_t tw_add_unary(tw_lowering *l, tw_op op, size_t a);
size_t tw_add_binary(tw_lowering *l, tw_op op, size_t a, size_t b);
size_t tw_add_with_number(tw_lowering *l, tw_op op, size_t a, double number);
size_t tw_add_where(tw_lowering *l, size_t condition, size_t a, size_t b);
size_t tw_add_reduce(tw_lowering *l, tw_op op, size_t input);
/* What folding nothing with `op` gives. */
tw_scalar tw_identity(tw_op op, tw_dtype dtype);

/* arithmetic.c */
tw_lower_fn tw_lower_elementwise, tw_lower_reduce, tw_lower_normalize;
/* quantize.c */
tw_lower_fn tw_lower_quantize, tw_lower_dynamic_quant;
/* movement.c */
tw_lower_fn tw_lower_reshape, tw_lower_broadcast, tw_lower_transpose, tw_lower_slice, tw_lower_split, tw_lower_concat,
    tw_lower_pad, tw_lower_gather;
/* standalone.c: operators that set up loops of their own, over inputs that are in memory. */
void tw_lower_scan(tw_lowering *l, const tw_node *node, size_t output);
void tw_lower_pool(tw_lowering *l, const tw_node *node, size_t output);
/* Only the updates; the data is there already, or the caller has copied it. */
void tw_lower_scatter(tw_lowering *l, const tw_node *node, size_t output);

#endif
