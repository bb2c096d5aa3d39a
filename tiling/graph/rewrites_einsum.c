/* Einsum as sums, transposes and matmuls, taken from left to right. */
#include <ctype.h>
#include <string.h>

#include "tiling/graph/rewrites.h"

enum { LETTERS = 52, MAX_TERMS = 16 };

/* A letter for each axis. The axes under an ellipsis have digits, counted from its end, so that they line up. */
typedef struct {
    char of[LETTERS + TW_MAX_RANK + 1];
} labels;

typedef struct {
    size_t value;
    labels axes;
} term;

static void add_label(labels *list, char label)
{
    list->of[strlen(list->of)] = label;
}

/* Those of `from` that are in `among`, or with `wanted` false, those that are not. */
static labels select_labels(labels from, labels among, bool wanted)
{
    labels selected = {0};
    for (const char *label = from.of; *label; label++) {
        if ((strchr(among.of, *label) != NULL) == wanted)
            add_label(&selected, *label);
    }
    return selected;
}

static labels join(labels first, labels second)
{
    for (const char *label = second.of; *label; label++) {
        if (!strchr(first.of, *label))
            add_label(&first, *label);
    }
    return first;
}

/* Reads up to the next comma or arrow. An ellipsis stands for `hidden` axes. */
static tw_status read_labels(const char **at, size_t hidden, labels *out_labels, tw_error *err)
{
    *out_labels = (labels){0};
    for (; **at && **at != ',' && **at != '-'; ++*at) {
        bool is_ellipsis = strncmp(*at, "...", 3) == 0;
        if (!is_ellipsis && **at != ' ' && !isalpha((unsigned char)**at))
            return tw_fail(err, TW_INVALID, "its equation may hold only letters, commas, \"...\" and \"->\"");
        for (size_t i = is_ellipsis ? hidden : (size_t)(**at != ' '); i-- > 0;) {
            char label = (char)(is_ellipsis ? '0' + (int)i : **at);
            if (strlen(out_labels->of) == TW_MAX_RANK)
                return tw_fail(err, TW_UNSUPPORTED, "an Einsum with over %d axes is not planned", TW_MAX_RANK);
            add_label(out_labels, label);
        }
        *at += is_ellipsis ? 2 : 0;
    }
    return TW_OK;
}

/* With no arrow, the output has the ellipsis and then the letters that occur once, in order. */
static labels implicit_output(const term *terms, size_t count, size_t hidden)
{
    labels output = {0};
    for (size_t i = hidden; i-- > 0;)
        add_label(&output, (char)('0' + i));
    for (int letter = 'A'; letter <= 'z'; letter++) {
        size_t uses = 0;
        for (size_t i = 0; i < count; i++) {
            for (const char *label = terms[i].axes.of; *label; label++)
                uses += *label == letter;
        }
        if (uses == 1)
            add_label(&output, (char)letter);
    }
    return output;
}

/* Those of `first`, and of the terms from `start` up to `end`. */
static labels gather_labels(labels first, const term *terms, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++)
        first = join(first, terms[i].axes);
    return first;
}

static tw_status read_equation(tw_inference *in, term *terms, labels *out_output, tw_error *err)
{
    const char *at = tw_parameter_get(in, "equation")->text;
    size_t most_hidden = 0;
    for (size_t i = 0; i < in->input_count; i++) {
        const char *start = at += i > 0 && *at == ',';
        size_t rank = tw_operand(in, i)->shape.rank;
        TW_TRY(read_labels(&start, 0, &terms[i].axes, err));
        size_t named = strlen(terms[i].axes.of), hidden = rank > named ? rank - named : 0;
        TW_TRY(read_labels(&at, hidden, &terms[i].axes, err));
        if (strlen(terms[i].axes.of) != rank)
            return tw_fail(err, TW_INVALID, "its equation does not fit input %zu, which has rank %zu", i, rank);
        terms[i].value = in->inputs[i];
        most_hidden = hidden > most_hidden ? hidden : most_hidden;
    }
    *out_output = implicit_output(terms, in->input_count, most_hidden);
    if (strncmp(at, "->", 2) == 0) {
        at += 2;
        TW_TRY(read_labels(&at, most_hidden, out_output, err));
    }
    labels given =
        select_labels(join((labels){0}, *out_output), gather_labels((labels){0}, terms, 0, in->input_count), true);
    if (*at || strcmp(given.of, out_output->of) != 0)
        return tw_fail(err, TW_INVALID, "its equation needs a term for each input, and an output made of their axes");
    return TW_OK;
}

static tw_shape positions(const term *x, labels axes)
{
    tw_shape list = {0};
    for (const char *label = axes.of; *label; label++)
        list.dims[list.rank++] = strchr(x->axes.of, *label) - x->axes.of;
    return list;
}

/* Appends the extents of these axes. */
static void add_extents(const tw_inference *in, const term *x, labels axes, tw_shape *shape)
{
    tw_shape at = positions(x, axes);
    for (size_t i = 0; i < at.rank; i++)
        shape->dims[shape->rank++] = in->binder->values.items[x->value].tensor.shape.dims[at.dims[i]];
}

static size_t arrange(tw_inference *in, const term *x, labels order)
{
    tw_shape permutation = positions(x, order);
    return strcmp(order.of, x->axes.of) == 0 ? x->value : transpose(in, x->value, permutation.dims, permutation.rank);
}

/* Leaves one axis of those that share a label. The diagonal of n × n is every (n + 1)th element. */
static tw_status take_diagonals(tw_inference *in, term *x, tw_error *err)
{
    for (char *label = x->axes.of; *label;) {
        const char *twin = strchr(label + 1, *label);
        if (!twin) {
            label++;
            continue;
        }
        int64_t first = label - x->axes.of, second = twin - x->axes.of;
        tw_shape from = shape_of(in, x->value), order = {0}, merged = {0};
        labels kept = {0};
        int64_t extent = from.dims[first];
        if (extent != from.dims[second])
            return tw_fail(err, TW_INVALID, "the axes \"%c\" of %s differ", *label, tw_shape_text(&from).text);
        for (int64_t axis = 0; axis < (int64_t)from.rank; axis++) {
            if (axis == first || axis == second)
                continue;
            order.dims[order.rank++] = axis;
            merged.dims[merged.rank++] = from.dims[axis];
            add_label(&kept, x->axes.of[axis]);
        }
        order.dims[order.rank++] = first;
        order.dims[order.rank++] = second;
        merged.dims[merged.rank++] = extent * extent;
        add_label(&kept, *label);
        size_t squares = reshape(in, transpose(in, x->value, order.dims, order.rank), &merged);
        *x = (term){slice_last(in, squares, 0, extent * extent, extent + 1), kept};
        TW_TRY(in->binder->status);
    }
    return TW_OK;
}

static void sum_all_but(tw_inference *in, term *x, labels kept)
{
    tw_shape axes = positions(x, select_labels(x->axes, kept, false));
    if (axes.rank > 0)
        x->value = tw_emit(in->binder, TW_OP_REDUCE_SUM, TW_VALUES(x->value),
                           TW_ATTRS(TW_INTS_ATTR("axes", axes.dims, axes.rank), TW_INT_ATTR("keepdims", 0)));
    x->axes = select_labels(x->axes, kept, true);
}

/* The operand as a batch of matrices. */
static size_t as_matrices(tw_inference *in, const term *x, labels batch, labels rows, labels columns)
{
    labels order = join(join(batch, rows), columns);
    tw_shape all = {0};
    add_extents(in, x, order, &all);
    size_t first_row = strlen(batch.of), first_column = first_row + strlen(rows.of);
    tw_shape shape = all;
    shape.rank = first_row + 2;
    shape.dims[first_row] = tw_shape_product(&all, first_row, first_column);
    shape.dims[first_row + 1] = tw_shape_product(&all, first_column, all.rank);
    return reshape(in, arrange(in, x, order), &shape);
}

static tw_status multiply(tw_inference *in, term *a, const term *b, labels output, tw_error *err)
{
    labels shared = select_labels(a->axes, b->axes, true), batch = select_labels(shared, output, true);
    labels inner = select_labels(shared, output, false);
    labels rows = select_labels(a->axes, shared, false), columns = select_labels(b->axes, shared, false);
    if (strlen(join(join(batch, rows), columns).of) + 2 > TW_MAX_RANK)
        return tw_fail(err, TW_UNSUPPORTED, "a product with over %d axes is not planned", TW_MAX_RANK - 2);
    tw_shape of_a = {0}, of_b = {0};
    add_extents(in, a, inner, &of_a);
    add_extents(in, b, inner, &of_b);
    if (!tw_shape_equal(&of_a, &of_b))
        return tw_fail(err, TW_UNSUPPORTED, "the axes that it sums over are %s in one input and %s in the other",
                       tw_shape_text(&of_a).text, tw_shape_text(&of_b).text);
    size_t left = as_matrices(in, a, batch, rows, inner), right = as_matrices(in, b, batch, inner, columns);
    size_t product = binary(in, *inner.of ? TW_OP_MATMUL : TW_OP_MUL, left, right);
    TW_TRY(in->binder->status);
    tw_shape shape = in->binder->values.items[product].tensor.shape;
    shape.rank -= 2;
    add_extents(in, a, rows, &shape);
    add_extents(in, b, columns, &shape);
    *a = (term){reshape(in, product, &shape), join(join(batch, rows), columns)};
    return TW_OK;
}

tw_status tw_rewrite_einsum(tw_inference *in, tw_error *err)
{
    term terms[MAX_TERMS] = {0};
    size_t count = in->input_count;
    labels output;
    if (count > MAX_TERMS)
        return tw_fail(err, TW_UNSUPPORTED, "an Einsum of more than %d inputs is not planned", MAX_TERMS);
    TW_TRY(read_equation(in, terms, &output, err));
    for (size_t i = 0; i < count; i++) {
        TW_TRY(take_diagonals(in, &terms[i], err));
        sum_all_but(in, &terms[i], gather_labels(gather_labels(output, terms, 0, i), terms, i + 1, count));
        TW_TRY(in->binder->status);
    }
    for (size_t i = 1; i < count; i++) {
        TW_TRY(multiply(in, &terms[0], &terms[i], gather_labels(output, terms, i + 1, count), err));
        TW_TRY(in->binder->status);
    }
    return tw_rewritten(in, arrange(in, &terms[0], output));
}
