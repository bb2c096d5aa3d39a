#include "tiling/kernel/conv/pypto_formats.h"

#include <math.h>

#include "tiling/core/arithmetic.h"

enum { N, C, D, H, W, AXES };
typedef enum { FEATURE_MAP, WEIGHTS, RESULT, TENSOR_COUNT } conv_tensor;

/* PyPTO cuts the result of a 3-D convolution this many times as deep and as high as the vec tile says. */
static const int64_t result_stretch = 4;

bool tw_conv_needs_rewrites(const tw_target *target)
{
    return !tw_coefficients_of(target)->has_direct_path;
}

typedef struct {
    int64_t sizes[AXES];
} box;

/* With 1 for the axes that a 1-D or 2-D convolution lacks. */
static box box_of(const tw_vec_tile *tile)
{
    box b = {{tile->shape.dims[N], tile->shape.dims[C], 1, 1, 1}};

    for (size_t axis = D; axis < tile->shape.rank; axis++)
        b.sizes[AXES - tile->shape.rank + axis] = tile->shape.dims[axis];
    return b;
}

static tw_vec_tile tile_of(const box *b, size_t rank)
{
    tw_vec_tile tile = {{rank, {b->sizes[N], b->sizes[C]}}};

    for (size_t axis = D; axis < rank; axis++)
        tile.shape.dims[axis] = b->sizes[AXES - rank + axis];
    return tile;
}

/* Of one group. */
static box extents_of(const tw_conv *conv, conv_tensor tensor)
{
    int64_t filters = conv->cout / conv->groups;
    box b = {{tensor == WEIGHTS ? filters : conv->batch, tensor == RESULT ? filters : conv->group_cin}};

    for (tw_conv_axis_name axis = 0; axis < TW_CONV_AXES; axis++) {
        const tw_conv_axis *a = &conv->axes[axis];
        b.sizes[D + axis] = tensor == FEATURE_MAP ? a->input : tensor == WEIGHTS ? a->kernel : a->output;
    }
    return b;
}

typedef struct {
    double count, bytes, row_bytes; /* Tiles, and the size of one as it lies in memory. */
    double ub_bytes;
} rewrite;

static rewrite rewrite_of(const tw_conv *conv, conv_tensor tensor, const tw_vec_tile *tile)
{
    box extents = extents_of(conv, tensor), cut = box_of(tile);
    bool is_3d = tile->shape.rank == AXES;
    int64_t c0 = tw_conv_c0(conv), *sizes = cut.sizes;
    double size = (double)tw_dtype_bytes(conv->dtype);
    rewrite r = {(double)conv->groups, size};

    if (is_3d && tensor == RESULT) {
        sizes[N] = 1;
        sizes[D] *= result_stretch;
        sizes[H] *= result_stretch;
    }
    for (size_t axis = 0; axis < AXES; axis++) {
        sizes[axis] = tw_min(sizes[axis], extents.sizes[axis]);
        r.count *= (double)tw_ceil_div(extents.sizes[axis], sizes[axis]);
        r.bytes *= (double)sizes[axis];
    }
    r.row_bytes = size * (double)(sizes[W] * (sizes[W] == extents.sizes[W] ? sizes[H] : 1));

    /* UB holds the padded tile, a transposed copy or two, and a plane of one fractal's channels. */
    double plane = (double)sizes[H] * (double)(tensor == RESULT ? sizes[W] : tw_round_up(sizes[W], c0));
    double images = (double)(tensor == WEIGHTS ? tw_round_up(sizes[N], TW_CONV_STEP) : sizes[N]);
    double slice = images * (double)tw_round_up(sizes[C], c0) * plane, whole = slice * (double)sizes[D];
    double scratch = tensor == RESULT ? (double)c0 * TW_CONV_STEP * ceil(plane / TW_CONV_STEP) : TW_CONV_STEP * plane;
    if (tensor == WEIGHTS)
        scratch = is_3d ? slice + 2 * tw_larger(slice, scratch) : whole + scratch;
    r.ub_bytes = size * (2 * whole + scratch);
    return r;
}

static void add_tasks(const tw_conv *conv, const tw_target *target, const rewrite *r, tw_pypto_tasks *tasks)
{
    double *pipes = tasks->pipe_cycles, elements = r->bytes / (double)tw_dtype_bytes(conv->dtype);
    tw_copy load = {1, r->bytes, r->row_bytes, .gap_bytes = 1}, store = {1, r->bytes, .is_store = true};

    tasks->count += r->count;
    tasks->traffic.moved_bytes += 2 * r->count * r->bytes;
    pipes[TW_PIPE_MTE2] = tw_larger(pipes[TW_PIPE_MTE2], tw_pypto_copy_cycles(target, TW_UNIT_VECTOR, &load));
    pipes[TW_PIPE_MTE3] = tw_larger(pipes[TW_PIPE_MTE3], tw_pypto_copy_cycles(target, TW_UNIT_VECTOR, &store));
    pipes[TW_PIPE_VECTOR] = tw_larger(
        pipes[TW_PIPE_VECTOR], tw_instruction_cycles(target, TW_INSTRUCTION_TRANSPOSE, conv->dtype, 1, elements));
}

tw_conv_rewrites tw_conv_rewrites_of(const tw_conv *conv, const tw_target *target, const tw_vec_tile *tile)
{
    tw_conv_rewrites all = {{TW_UNIT_VECTOR}, {TW_UNIT_VECTOR}, 0, tile->shape.dims[N], tile->shape.dims[C]};

    for (conv_tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        rewrite r = rewrite_of(conv, tensor, tile);
        add_tasks(conv, target, &r, tensor == RESULT ? &all.after : &all.before);
        all.ub_bytes = tw_max(all.ub_bytes, tw_saturated(r.ub_bytes));
    }
    return all;
}

static bool check_entry(tw_verdict *verdict, const char *name, int64_t size, int64_t step)
{
    return tw_rule_positive(verdict, "vec.positive", name, size) &&
           tw_rule_multiple(verdict, "conv.vec-align", name, size, step);
}

bool tw_conv_check_vec(const tw_conv *conv, const tw_target *target, size_t rank, const tw_vec_tile *tile,
                       tw_verdict *verdict)
{
    if (!TW_RULE(verdict, tile, "vec.missing",
                 "on %s PyPTO changes a convolution's formats on the vector cores, and aborts without a vec tile",
                 target->generation->name) ||
        !TW_RULE(verdict, tile->shape.rank == rank, "vec.rank",
                 "the vec tile has %zu entries, and the convolution's tensors have %zu axes", tile->shape.rank, rank))
        return false;
    box b = box_of(tile);
    bool valid = check_entry(verdict, "the vec tile's first entry", b.sizes[N], TW_CONV_STEP);
    valid &= check_entry(verdict, "the vec tile's entry for channels", b.sizes[C], tw_conv_c0(conv));
    valid &= check_entry(verdict, "the vec tile's entry for depth", b.sizes[D], 1);
    valid &= check_entry(verdict, "the vec tile's entry for height", b.sizes[H], 1);
    valid &= check_entry(verdict, "the vec tile's last entry", b.sizes[W], tw_conv_c0(conv));
    int64_t bytes = valid ? tw_conv_rewrites_of(conv, target, tile).ub_bytes : 0;
    return valid && TW_RULE(verdict, bytes <= target->buffer_bytes[TW_UB], "vec.ub-capacity",
                            "changing the format of one tile needs %" PRId64 " bytes of UB, which holds %" PRId64,
                            bytes, target->buffer_bytes[TW_UB]);
}

typedef struct {
    const tw_conv *conv;
    const tw_target *target;
    size_t rank;
    box steps, most; /* Of each entry. */
    tw_vec_tile best;
    double best_us;
} vec_search;

/* Tries each size of this axis and the later ones, which start at their least. False if not even that fits. */
static bool try_sizes(vec_search *s, box b, size_t axis)
{
    if (axis == AXES) {
        tw_vec_tile tile = tile_of(&b, s->rank);
        tw_conv_rewrites r = tw_conv_rewrites_of(s->conv, s->target, &tile);
        if (r.ub_bytes > s->target->buffer_bytes[TW_UB])
            return false;
        double time_us = tw_pypto_time_us(s->target, (tw_pypto_tasks[]){r.before, r.after}, 2);
        if (time_us < s->best_us) {
            s->best = tile;
            s->best_us = time_us;
        }
        return true;
    }
    int64_t step = s->steps.sizes[axis], units = tw_ceil_div(s->most.sizes[axis], step);
    /* Equal pieces, each about twice the last in size. */
    for (int64_t wanted = 1;; wanted *= 2) {
        b.sizes[axis] = step * tw_ceil_div(units, tw_ceil_div(units, wanted));
        if (!try_sizes(s, b, axis + 1))
            return wanted > 1;
        if (wanted >= units)
            return true;
    }
}

tw_vec_tile tw_conv_best_vec(const tw_conv *conv, const tw_target *target, size_t rank)
{
    int64_t c0 = tw_conv_c0(conv);
    vec_search s = {conv, target, rank, {{TW_CONV_STEP, c0, 1, 1, c0}}, .best_us = INFINITY};

    for (conv_tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        for (size_t axis = 0; axis < AXES; axis++)
            s.most.sizes[axis] = tw_max(s.most.sizes[axis], extents_of(conv, tensor).sizes[axis]);
    }
    s.best = tile_of(&s.steps, rank);
    (void)try_sizes(&s, s.steps, 0);
    return s.best;
}
