/* Affine views, and the changes to a nest that keep them affine. */
#include <stdlib.h>
#include <string.h>

#include "tiling/kernel/vector/lower/lowering.h"

tw_dims tw_dims_of(const tw_shape *shape)
{
    tw_dims dims = {.rank = shape->rank};
    memcpy(dims.dims, shape->dims, shape->rank * sizeof *shape->dims);
    return dims;
}

void tw_row_major(const tw_dims *dims, int64_t *out_strides)
{
    int64_t stride = 1;
    for (size_t d = dims->rank; d-- > 0;) {
        out_strides[d] = stride;
        stride *= tw_max(1, dims->dims[d]);
    }
}

tw_view tw_nest_over(tw_lowering *l, const tw_dims *dims)
{
    l->nest.rank = dims->rank;
    l->nest.root_count = 0;
    for (size_t d = 0; d < dims->rank; d++)
        l->nest.axes[d] = (tw_axis){.extent = dims->dims[d]};
    tw_view view = {0};
    tw_row_major(dims, view.stride);
    return view;
}

static bool moves(const tw_lowering *l, const tw_view *view, size_t axis)
{
    return view->stride[axis] != 0 && l->nest.axes[axis].extent > 1;
}

/* Adds a loop along which no root moves. */
static void insert_axis(tw_nest *nest, size_t at, tw_axis axis)
{
    size_t later = nest->rank++ - at;
    memmove(&nest->axes[at + 1], &nest->axes[at], later * sizeof axis);
    nest->axes[at] = axis;
    for (size_t r = 0; r < nest->root_count; r++) {
        int64_t *stride = nest->roots[r].view.stride;
        memmove(&stride[at + 1], &stride[at], later * sizeof *stride);
        stride[at] = 0;
    }
}

static void split_axis(tw_nest *nest, size_t axis, int64_t inner)
{
    insert_axis(nest, axis, nest->axes[axis]);
    nest->axes[axis].extent /= inner;
    nest->axes[axis + 1].extent = inner;
    nest->axes[axis + 1].is_seam = false;
    for (size_t r = 0; r < nest->root_count; r++)
        nest->roots[r].view.stride[axis] = nest->roots[r].view.stride[axis + 1] * inner;
}

/* The least and greatest value of coordinate `dim`, with loop `held` (or TW_NONE) at its start. */
static void coordinate_range(const tw_lowering *l, const tw_coordinates *at, size_t dim, size_t held, int64_t range[2])
{
    range[0] = range[1] = at->start[dim];
    for (size_t a = 0; a < l->nest.rank; a++)
        if (at->dim[a] == dim && a != held)
            range[at->step[a] > 0] += at->step[a] * (l->nest.axes[a].extent - 1);
}

/* On failure, `*out_inner` is 0, or the inner extent into which splitting loop `*out_axis` would help. */
static bool take_apart(const tw_lowering *l, const tw_view *view, const tw_dims *dims, tw_coordinates *at,
                       size_t *out_axis, int64_t *out_inner)
{
    int64_t strides[TW_MAX_AXES] = {0};
    tw_row_major(dims, strides);
    *at = (tw_coordinates){.rank = dims->rank};
    *out_inner = 0;
    if (view->index_limit != 0)
        return false;
    for (size_t d = 0; d < dims->rank; d++)
        at->start[d] = view->offset / strides[d] % dims->dims[d];

    for (size_t a = 0; a < l->nest.rank; a++) {
        if (!moves(l, view, a))
            continue;
        size_t d = 0;
        while (d < dims->rank && (strides[d] > llabs(view->stride[a]) || dims->dims[d] == 1))
            d++;
        if (d == dims->rank || view->stride[a] % strides[d] != 0)
            return false;
        at->dim[a] = d;
        at->step[a] = view->stride[a] / strides[d];
        int64_t step = llabs(at->step[a]);
        int64_t extent = l->nest.axes[a].extent;
        if (step * (extent - 1) >= dims->dims[d]) {
            int64_t inner = dims->dims[d] / step;
            *out_axis = a;
            *out_inner = dims->dims[d] % step == 0 && inner > 1 && extent % inner == 0 ? inner : 0;
            return false;
        }
    }
    for (size_t d = 0; d < dims->rank; d++) {
        int64_t range[2];
        coordinate_range(l, at, d, TW_NONE, range);
        if (range[0] < 0 || range[1] >= dims->dims[d])
            return false;
    }
    return true;
}

static bool give_up(tw_lowering *l, size_t value)
{
    tw_need_in_memory(l, value);
    return false;
}

static bool retry(tw_lowering *l)
{
    tw_abandon(l, TW_ATTEMPT_RETRY);
    return false;
}

bool tw_locate(tw_lowering *l, size_t value, const tw_view *view, const tw_dims *dims, tw_coordinates *out)
{
    size_t axis = 0;
    int64_t inner;
    if (l->attempt != TW_ATTEMPT_GOING)
        return false;
    if (take_apart(l, view, dims, out, &axis, &inner))
        return true;
    if (inner == 0 || l->nest.rank == TW_MAX_AXES)
        return give_up(l, value);
    split_axis(&l->nest, axis, inner);
    return retry(l);
}

void tw_bind_tile(tw_lowering *l, const tw_view *view)
{
    tw_dims dims = tw_dims_of(&l->graph->values[l->tiled_value].tensor.shape);
    tw_coordinates at;
    size_t axis;
    int64_t inner;
    if (l->is_tile_bound || !take_apart(l, view, &dims, &at, &axis, &inner))
        return;
    l->is_tile_bound = true;
    for (size_t a = 0; a < l->nest.rank; a++) {
        l->nest.axes[a].tile_axis = at.dim[a];
        l->nest.axes[a].tile_unit = llabs(at.step[a]);
    }
}

tw_view tw_compose(const tw_lowering *l, const tw_coordinates *at, const int64_t *strides, int64_t offset)
{
    tw_view view = {.offset = offset};
    for (size_t d = 0; d < at->rank; d++)
        view.offset += at->start[d] * strides[d];
    for (size_t a = 0; a < l->nest.rank; a++)
        if (at->step[a] != 0)
            view.stride[a] = at->step[a] * strides[at->dim[a]];
    return view;
}

tw_view tw_broadcast_view(const tw_lowering *l, const tw_coordinates *at, const tw_shape *shape)
{
    int64_t strides[TW_MAX_AXES] = {0};
    int64_t stride = 1;
    for (size_t back = 1; back <= shape->rank && back <= at->rank; back++) {
        int64_t extent = shape->dims[shape->rank - back];
        strides[at->rank - back] = extent > 1 ? stride : 0;
        stride *= extent;
    }
    return tw_compose(l, at, strides, 0);
}

tw_view tw_coordinate_view(const tw_lowering *l, const tw_coordinates *at, size_t dim)
{
    int64_t strides[TW_MAX_AXES] = {0};
    strides[dim] = 1;
    return tw_compose(l, at, strides, 0);
}

/* Keeps the first `count` indices of a loop, and leaves the others for later. */
static bool split_nest(tw_lowering *l, size_t axis, int64_t count)
{
    for (size_t a = 0; a < l->nest.rank; a++)
        l->nest.axes[a].is_seam = a == axis;
    tw_nest *rest = TW_PUSH(l->arena, &l->pending);
    if (!rest) {
        tw_abandon(l, TW_ATTEMPT_NO_MEMORY);
        return false;
    }
    *rest = l->nest;
    rest->axes[axis].extent -= count;
    rest->root_count = 0;
    for (size_t r = 0; r < l->nest.root_count; r++) {
        tw_root root = l->nest.roots[r];
        root.view.offset += count * root.view.stride[axis];
        if (root.view.stride[axis] != 0)
            rest->roots[rest->root_count++] = root;
    }
    l->nest.axes[axis].extent = count;
    return retry(l);
}

bool tw_confine(tw_lowering *l, size_t value, const tw_coordinates *at, size_t dim, int64_t begin, int64_t end)
{
    int64_t range[2];
    coordinate_range(l, at, dim, TW_NONE, range);
    if (range[0] >= begin && range[1] < end)
        return true;
    size_t outer = 0;
    int64_t step = 0;
    for (size_t a = 0; a < l->nest.rank; a++)
        if (at->dim[a] == dim && llabs(at->step[a]) > llabs(step)) {
            outer = a;
            step = at->step[a];
        }
    coordinate_range(l, at, dim, outer, range);
    if (step <= 0 || l->nest.axes[outer].is_reduced || range[0] < begin || range[1] >= end)
        return give_up(l, value);
    return split_nest(l, outer, (end - 1 - range[1]) / step + 1);
}

static int64_t product_of(const tw_dims *dims, unsigned set)
{
    int64_t product = 1;
    for (size_t d = 0; d < dims->rank; d++)
        product *= set >> d & 1 ? dims->dims[d] : 1;
    return product;
}

/* A nest has one set of reduced axes, which must hold a whole row of `count` elements. */
static bool claim_axes(tw_lowering *l, size_t value, unsigned axes, int64_t count)
{
    unsigned reduced = 0;
    int64_t covered = 1;
    for (size_t a = 0; a < l->nest.rank; a++) {
        reduced |= (unsigned)l->nest.axes[a].is_reduced << a;
        covered = tw_saturating_mul(covered, axes >> a & 1 ? l->nest.axes[a].extent : 1);
    }
    if (covered != count || (reduced != 0 && reduced != axes) || (l->has_unit_rows && count > 1))
        return give_up(l, value);
    l->has_unit_rows = count == 1;
    for (size_t a = 0; a < l->nest.rank; a++)
        l->nest.axes[a].is_reduced = axes >> a & 1;
    return true;
}

bool tw_claim_rows(tw_lowering *l, size_t value, const tw_coordinates *at, const tw_dims *dims, unsigned reduced)
{
    unsigned axes = 0;
    for (size_t a = 0; a < l->nest.rank; a++)
        axes |= (unsigned)(at->step[a] != 0 && reduced >> at->dim[a] & 1) << a;
    return claim_axes(l, value, axes, product_of(dims, reduced));
}

/* Gives each reduced dimension a loop, placed so that the input is walked in order. */
static bool add_reduced_axes(tw_lowering *l, size_t value, const tw_coordinates *kept, const tw_dims *dims,
                             unsigned reduced)
{
    size_t added = 0;
    for (size_t d = 0; d < dims->rank; d++)
        added += reduced >> d & 1 && dims->dims[d] > 1;
    size_t old_rank = l->nest.rank;
    if (old_rank + added > TW_MAX_AXES)
        return give_up(l, value);
    for (size_t d = dims->rank; d-- > 0;) {
        size_t at = old_rank;
        while (at > 0 && (kept->step[at - 1] == 0 || kept->dim[at - 1] > d))
            at--;
        if (reduced >> d & 1 && dims->dims[d] > 1)
            insert_axis(&l->nest, at, (tw_axis){.extent = dims->dims[d], .is_reduced = true});
    }
    return retry(l);
}

bool tw_unreduce(tw_lowering *l, size_t value, const tw_view *view, const tw_dims *dims, unsigned reduced,
                 tw_view *out_view)
{
    tw_dims kept_dims = *dims;
    tw_dims row_dims = *dims;
    for (size_t d = 0; d < dims->rank; d++)
        (reduced >> d & 1 ? &kept_dims : &row_dims)->dims[d] = 1;
    tw_coordinates kept;
    if (!tw_locate(l, value, view, &kept_dims, &kept))
        return false;

    /* The loops along which the output is only repeated can walk the row instead. */
    unsigned idle = 0;
    tw_view row_view = {0};
    int64_t stride = 1;
    bool has_reduced = false;
    for (size_t a = l->nest.rank; a-- > 0;) {
        has_reduced = has_reduced || l->nest.axes[a].is_reduced;
        if (view->stride[a] == 0 && l->nest.axes[a].extent > 1) {
            idle |= 1U << a;
            row_view.stride[a] = stride;
            stride = tw_saturating_mul(stride, l->nest.axes[a].extent);
        }
    }
    int64_t count = product_of(dims, reduced);
    if (idle == 0 && !has_reduced && !l->has_unit_rows && count > 1)
        return add_reduced_axes(l, value, &kept, dims, reduced);
    tw_coordinates row;
    if (!claim_axes(l, value, idle, count) || !tw_locate(l, value, &row_view, &row_dims, &row))
        return false;

    int64_t strides[TW_MAX_AXES] = {0};
    tw_row_major(dims, strides);
    *out_view = tw_compose(l, &kept, strides, 0);
    row_view = tw_compose(l, &row, strides, 0);
    for (size_t a = 0; a < l->nest.rank; a++)
        out_view->stride[a] += row_view.stride[a];
    return true;
}
