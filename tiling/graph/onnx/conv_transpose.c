/*
 * ConvTranspose as a matmul, which gives what each input position adds through each tap of the kernel, and a gather
 * that sums those into the output. No zeros are multiplied, whatever the strides.
 */
#include <string.h>

#include "tiling/graph/fold.h"
#include "tiling/graph/op_rows.h"
#include "tiling/graph/rewrites.h"

enum { MAX_AXES = 3 };

typedef struct {
    tw_shape input, kernel, output;
    tw_shape terms; /* The most taps that reach one position of the output. */
    int64_t strides[MAX_AXES], dilations[MAX_AXES], pads[2 * MAX_AXES];
    int64_t periods[MAX_AXES]; /* Between the taps that reach one position. */
    bool is_ragged;            /* Some position is reached by fewer. */
} geometry;

static tw_shape spatial(const tw_shape *shape)
{
    tw_shape axes = {shape->rank - 2};
    memcpy(axes.dims, shape->dims + 2, axes.rank * sizeof *axes.dims);
    return axes;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

static tw_status read_geometry(tw_inference *in, geometry *g, tw_error *err)
{
    *g = (geometry){spatial(&tw_operand(in, 0)->shape), spatial(&tw_operand(in, 1)->shape), .strides = {1, 1, 1},
                    .dilations = {1, 1, 1}};
    size_t count = g->output.rank = g->terms.rank = g->input.rank;
    int64_t extra[MAX_AXES] = {0};
    TW_TRY(tw_window_list(in, "kernel_shape", count, 1, g->kernel.dims, err));
    TW_TRY(tw_window_list(in, "strides", count, 1, g->strides, err));
    TW_TRY(tw_window_list(in, "dilations", count, 1, g->dilations, err));
    TW_TRY(tw_window_list(in, "pads", 2 * count, 0, g->pads, err));
    TW_TRY(tw_window_list(in, "output_padding", count, 0, extra, err));
    TW_TRY(tw_shape_check(&g->kernel, err));
    const tw_attr *wanted = tw_parameter_get(in, "output_shape");
    if (wanted && wanted->count < count)
        return tw_fail(err, TW_INVALID, "\"output_shape\" has %zu entries, and needs %zu", wanted->count, count);
    bool is_upper = tw_parameter_is(in, "auto_pad", "SAME_UPPER");
    bool is_same = is_upper || tw_parameter_is(in, "auto_pad", "SAME_LOWER");
    for (size_t i = 0; i < count; i++) {
        int64_t kernel = g->kernel.dims[i], stride = g->strides[i], spread = g->input.dims[i] * stride;
        int64_t full = spread - stride + (kernel - 1) * g->dilations[i] + 1 + extra[i], *extent = &g->output.dims[i];
        *extent = wanted    ? tw_max(wanted->ints[wanted->count - count + i], -1)
                  : is_same ? tw_min(spread, full)
                            : full - g->pads[i] - g->pads[count + i];
        if (wanted || is_same)
            g->pads[i] = (tw_max(full - *extent, 0) + !is_upper) / 2;
        g->periods[i] = stride / common_divisor(stride, g->dilations[i]);
        g->terms.dims[i] = tw_ceil_div(kernel, g->periods[i]);
        g->is_ragged |= kernel != stride || g->dilations[i] > 1 || *extent > spread - g->pads[i];
    }
    return tw_shape_check(&g->output, err);
}

/* The product's row that is one term of one position of the output; -1 if the position has fewer terms. */
static int64_t source_row(const geometry *g, int64_t term, int64_t position)
{
    tw_position nth = tw_position_of(&g->terms, term), to = tw_position_of(&g->output, position), from = {0}, tap = {0};
    for (size_t i = 0; i < g->input.rank; i++) {
        int64_t at = to.at[i] + g->pads[i], end = tw_min((nth.at[i] + 1) * g->periods[i], g->kernel.dims[i]);
        int64_t *k = &tap.at[i];
        for (*k = nth.at[i] * g->periods[i]; *k < end && (at - *k * g->dilations[i]) % g->strides[i] != 0;)
            ++*k;
        from.at[i] = (at - *k * g->dilations[i]) / g->strides[i];
        if (*k == end || from.at[i] < 0 || from.at[i] >= g->input.dims[i])
            return -1;
    }
    return tw_offset_of(&g->input, &from) * tw_shape_elements(&g->kernel) + tw_offset_of(&g->kernel, &tap);
}

/* From [batch, group, row, channel] to the same with a row for each position of the output. */
static size_t sum_terms(tw_inference *in, const geometry *g, size_t rows, tw_dtype dtype)
{
    int64_t terms = tw_shape_elements(&g->terms), positions = tw_shape_elements(&g->output);
    tw_scalar *sources, *weights;
    size_t table = tw_emit_table(in->binder, &(tw_shape){2, {terms, positions}}, TW_INT32, &sources);
    size_t mask = tw_emit_table(in->binder, &(tw_shape){3, {terms, positions, 1}}, dtype, &weights);
    for (int64_t i = 0; sources && i < terms * positions; i++) {
        int64_t row = source_row(g, i / positions, i % positions);
        sources[i].integer = tw_max(row, 0);
        if (weights)
            weights[i] = tw_scalar_of_integer(row >= 0, dtype);
    }
    size_t x = tw_emit(in->binder, TW_OP_GATHER, TW_VALUES(rows, table), TW_ATTRS(TW_INT_ATTR("axis", 2)));
    x = g->is_ragged ? binary(in, TW_OP_MUL, x, mask) : x;
    return tw_emit(in->binder, terms > 1 ? TW_OP_REDUCE_SUM : TW_OP_SQUEEZE, TW_VALUES(x),
                   (const tw_attr[]){TW_INT_ATTR("axes", 2), TW_INT_ATTR("keepdims", 0)}, terms > 1 ? 2 : 1);
}

static tw_status conv_transpose(tw_inference *in, tw_error *err)
{
    static const int64_t swap_last_axes[] = {0, 1, 3, 2};
    const tw_shape image = tw_operand(in, 0)->shape, weight = tw_operand(in, 1)->shape;
    geometry g;
    TW_TRY(tw_need_rank(in, 0, 3, 2 + MAX_AXES, err));
    TW_TRY(tw_need_rank(in, 1, image.rank, image.rank, err));
    TW_TRY(read_geometry(in, &g, err));
    int64_t batch = image.dims[0], groups = tw_parameter_int(in, "group"), filters = weight.dims[1];
    if (groups < 1 || image.dims[1] != weight.dims[0] || image.dims[1] % groups != 0)
        return tw_fail(err, TW_INVALID, "mismatched shapes: the input %s does not fit the weight %s with group = %lld",
                       tw_shape_text(&image).text, tw_shape_text(&weight).text, (long long)groups);
    int64_t channels = image.dims[1] / groups, taps = tw_shape_elements(&g.kernel),
            places = tw_shape_elements(&g.input);

    size_t w = reshape(in, in->inputs[1], &(tw_shape){4, {groups, channels, filters, taps}});
    w = reshape(in, transpose(in, w, swap_last_axes, 4),
                &(tw_shape){3, {groups, channels, tw_saturating_mul(taps, filters)}});
    size_t x = reshape(in, in->inputs[0], &(tw_shape){4, {batch, groups, channels, places}});
    x = tw_emit(in->binder, TW_OP_MATMUL, TW_VALUES(x, w), TW_ATTRS(TW_INT_ATTR("transA", 1)));
    x = reshape(in, x, &(tw_shape){4, {batch, groups, tw_saturating_mul(places, taps), filters}});
    x = sum_terms(in, &g, x, tw_operand(in, 0)->dtype);
    if (tw_has_operand(in, 2))
        x = plus(in, x, reshape(in, in->inputs[2], &(tw_shape){3, {groups, 1, filters}}));
    tw_shape result = {image.rank, {batch, tw_saturating_mul(groups, filters)}};
    memcpy(result.dims + 2, g.output.dims, g.output.rank * sizeof *result.dims);
    return tw_rewritten(in, reshape(in, transpose(in, x, swap_last_axes, 4), &result));
}

const tw_op_info tw_conv_transpose_ops[] = {
    {"ConvTranspose", TW_CLASS_UNKNOWN, 2, 3, conv_transpose,
     PARAMETERS(WINDOW, INT("group", .fallback = 1), INTS("output_padding", OPTIONAL), INTS("output_shape", OPTIONAL))},
    {0},
};
