/* Einsum of one or two operands, as sums, transposes and a matmul. */
#include <ctype.h>
#include <string.h>

#include "tiling/graph/rewrites.h"

/* A letter for each axis. The axes under an ellipsis have digits, counted from its end, so that they line up. */
typedef struct {
    char of[2 * TW_MAX_RANK + 1];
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
    for (const char *label = second.of; *label; label++)
        add_label(&first, *label);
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
            if (strchr(out_labels->of, label) || strlen(out_labels->of) == TW_MAX_RANK)
                return tw_fail(err, TW_UNSUPPORTED, "an Einsum with a diagonal or over %d axes is not planned",
                               TW_MAX_RANK);
            add_label(out_labels, label);
        }
        *at += is_ellipsis ? 2 : 0;
    }
    return TW_OK;
}

/* With no arrow, the output has the ellipsis and then the letters that occur once, in order. */
static labels implicit_output(const term terms[2], size_t hidden)
{
    labels output = {0};
    for (size_t i = hidden; i-- > 0;)
        add_label(&output, (char)('0' + i));
    for (int letter = 'A'; letter <= 'z'; letter++) {
        if (!strchr(terms[0].axes.of, letter) != !strchr(terms[1].axes.of, letter))
            add_label(&output, (char)letter);
    }
    return output;
}

static tw_status read_equation(tw_inference *in, term terms[2], labels *out_output, tw_error *err)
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
    *out_output = implicit_output(terms, most_hidden);
    if (strncmp(at, "->", 2) == 0) {
        at += 2;
        TW_TRY(read_labels(&at, most_hidden, out_output, err));
    }
    if (*at || *select_labels(*out_output, join(terms[0].axes, terms[1].axes), false).of)
        return tw_fail(err, TW_INVALID, "its equation needs a term for each input, and an output made of their axes");
    return strlen(out_output->of) + 2 <= TW_MAX_RANK || in->input_count == 1
               ? TW_OK
               : tw_fail(err, TW_UNSUPPORTED, "a product with over %d axes is not planned", TW_MAX_RANK - 2);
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
    term terms[2] = {0};
    labels output;
    if (in->input_count > 2)
        return tw_fail(err, TW_UNSUPPORTED, "an Einsum of more than two inputs is not planned");
    TW_TRY(read_equation(in, terms, &output, err));
    for (size_t i = 0; i < in->input_count; i++)
        sum_all_but(in, &terms[i], join(output, terms[1 - i].axes));
    TW_TRY(in->binder->status);
    if (in->input_count == 2)
        TW_TRY(multiply(in, &terms[0], &terms[1], output, err));
    return tw_rewritten(in, arrange(in, &terms[0], output));
}
