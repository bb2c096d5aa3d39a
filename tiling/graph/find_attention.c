/*
 * Finds attention where exporters spell it out: a product of queries and keys, a scale, masks, a softmax, and a product
 * with the values. It is seen from that last product, which becomes an Attention; pruning then takes the rest.
 */
#include "tiling/graph/rewrites.h"

enum { MAX_MASKS = 4, MAX_HEAD_SIZE = 1024, MAX_STEPS = 16, HIDING_SCORE = -1000 };

typedef struct {
    tw_inference *in;
    const tw_scopes *scopes;
    tw_shape scores;
    double scale, softcap;
    size_t masks[MAX_MASKS]; /* Added to the scores; or one that is true where they stay. */
    size_t mask_count;
    bool is_inverted; /* That one is true where they go. */
    size_t queries, keys;
    bool has_transposed_keys;
} finding;

static const tw_value *value_of(const finding *f, size_t value)
{
    return &f->in->binder->values.items[value];
}

static const tw_shape *shape_at(const finding *f, size_t value)
{
    return &value_of(f, value)->tensor.shape;
}

/* The node that makes the value, if it is this operator. */
static const tw_node *made_by(const finding *f, size_t value, tw_op op)
{
    size_t producer = value_of(f, value)->producer;
    const tw_node *node = producer == TW_NONE ? NULL : &f->in->binder->nodes.items[producer];
    return node && node->op == op && !node->unplannable ? node : NULL;
}

/* A tile pinned on one of the steps says that the user builds them apart. */
static bool is_pinned(const tw_scopes *scopes, const char *path)
{
    return tw_scopes_find(scopes, path, TW_UNNAMED(TW_TILE_CUBE)) ||
           tw_scopes_find(scopes, path, TW_UNNAMED(TW_TILE_VEC));
}

/* As `made_by`, for a step that may vanish into the kernel. */
static const tw_node *step(const finding *f, size_t value, tw_op op, size_t readers)
{
    const tw_node *node = made_by(f, value, op);
    return node && value_of(f, value)->reader_count <= readers && !is_pinned(f->scopes, node->scope) ? node : NULL;
}

static bool is_number(const finding *f, size_t value, double *out_number)
{
    const tw_value *v = value_of(f, value);
    if (!v->elements || tw_shape_elements(&v->tensor.shape) != 1 || !tw_dtype_is_float(v->tensor.dtype))
        return false;
    *out_number = v->elements[0].real;
    return true;
}

static bool keeps_last_axes(const finding *f, const tw_node *view)
{
    const tw_shape *from = shape_at(f, view->inputs[0]), *to = shape_at(f, view->outputs[0]);
    return from->rank >= 2 && to->rank >= 2 && from->dims[from->rank - 1] == to->dims[to->rank - 1] &&
           from->dims[from->rank - 2] == to->dims[to->rank - 2];
}

/* Each of these steps back over one node, and says whether there was one. */
static bool skip_view(const finding *f, size_t *value)
{
    const tw_node *node = step(f, *value, TW_OP_RESHAPE, 1);
    if (!node || !keeps_last_axes(f, node))
        return false;
    *value = node->inputs[0];
    return true;
}

static bool skip_cast(const finding *f, size_t *value)
{
    const tw_node *node = step(f, *value, TW_OP_CAST, 1);
    if (node)
        *value = node->inputs[0];
    return node != NULL;
}

static bool skip_scale(finding *f, size_t *value)
{
    const tw_node *mul = step(f, *value, TW_OP_MUL, 1), *div = step(f, *value, TW_OP_DIV, 1);
    double factor;
    for (size_t side = 0; mul && side < 2; side++) {
        if (is_number(f, mul->inputs[side], &factor) && factor > 0) {
            f->scale *= factor;
            *value = mul->inputs[1 - side];
            return true;
        }
    }
    if (!div || !is_number(f, div->inputs[1], &factor) || factor <= 0)
        return false;
    f->scale /= factor;
    *value = div->inputs[0];
    return true;
}

/* cap × tanh(scores / cap). The factor after the Tanh has been taken for the scale. */
static bool skip_softcap(finding *f, size_t *value)
{
    const tw_node *node = step(f, *value, TW_OP_TANH, 1);
    if (!node || f->softcap > 0)
        return false;
    f->softcap = f->scale;
    *value = node->inputs[0];
    return true;
}

/* A Max with the least number, by which older models keep a sum of masks finite. */
static bool skip_clamp(const finding *f, size_t *value)
{
    const tw_node *node = step(f, *value, TW_OP_MAX, 1);
    double least;
    for (size_t side = 0; node && node->input_count == 2 && side < 2; side++) {
        if (is_number(f, node->inputs[side], &least) && least <= HIDING_SCORE) {
            *value = node->inputs[1 - side];
            return true;
        }
    }
    return false;
}

static bool reaches_product(finding *f, size_t value, int steps_left);

/* Masks come after the scale, so none has been met yet. Either operand of an Add may be the scores. */
static bool reaches_product_through_mask(finding *f, size_t value, int steps_left)
{
    const tw_node *add = step(f, value, TW_OP_ADD, 1), *where = step(f, value, TW_OP_WHERE, 1);
    bool has_flags = f->mask_count > 0 && value_of(f, f->masks[0])->tensor.dtype == TW_BOOL;
    if (f->scale != 1 || f->softcap > 0 || f->mask_count == MAX_MASKS || has_flags)
        return false;
    for (size_t side = 0; side < 2; side++) {
        finding attempt = *f;
        double filler;
        bool is_fill =
            where && f->mask_count == 0 && is_number(f, where->inputs[2 - side], &filler) && filler <= HIDING_SCORE;
        if (!add && !is_fill)
            continue;
        size_t scores = add ? add->inputs[side] : where->inputs[1 + side];
        attempt.masks[attempt.mask_count++] = add ? add->inputs[1 - side] : where->inputs[0];
        attempt.is_inverted = is_fill && side == 1;
        /* Where batch and heads are one axis, as in BART and Whisper, they are apart just for the mask. */
        if (f->mask_count == 0 && f->scores.rank == 3 && shape_at(f, value)->rank == 4)
            attempt.scores = *shape_at(f, value);
        if (tw_shape_equal(shape_at(f, value), &attempt.scores) &&
            tw_shape_equal(shape_at(f, scores), &attempt.scores) && reaches_product(&attempt, scores, steps_left / 2)) {
            *f = attempt;
            return true;
        }
    }
    return false;
}

static bool reaches_product(finding *f, size_t value, int steps_left)
{
    while (steps_left > 0 && (skip_view(f, &value) || skip_cast(f, &value) || skip_scale(f, &value) ||
                              skip_softcap(f, &value) || skip_clamp(f, &value)))
        steps_left--;
    const tw_node *product = step(f, value, TW_OP_MATMUL, 1);
    if (!product)
        return steps_left > 0 && reaches_product_through_mask(f, value, steps_left);
    if (product->input_count > 2 || tw_node_int(product, "transA", 0))
        return false;
    f->queries = product->inputs[0];
    f->keys = product->inputs[1];
    f->has_transposed_keys = !tw_node_int(product, "transB", 0);
    return true;
}

/* Past casts and views, and the Where(IsNaN(p), 0, p) that PyTorch writes for rows that are wholly masked. */
static const tw_node *find_softmax(const finding *f, size_t value)
{
    for (int i = 0; i < MAX_STEPS && (skip_view(f, &value) || skip_cast(f, &value));)
        i++;
    const tw_node *where = step(f, value, TW_OP_WHERE, 1);
    const tw_node *test = where ? step(f, where->inputs[0], TW_OP_IS_NAN, 1) : NULL;
    if (test && test->inputs[0] == where->inputs[2])
        return step(f, where->inputs[2], TW_OP_SOFTMAX, 2);
    return step(f, value, TW_OP_SOFTMAX, 1);
}

/* Whether the products broadcast one head of it to all of the scores'. */
static bool has_one_head(const finding *f, size_t value)
{
    const tw_shape *shape = shape_at(f, value);
    return shape->rank == 4 && f->scores.rank == 4 && shape->dims[0] == f->scores.dims[0] && shape->dims[1] == 1;
}

/* Whether it is so many matrices of this many rows. */
static bool fits(const finding *f, size_t value, int64_t matrices, size_t token_axis_from_end, int64_t tokens)
{
    const tw_shape *shape = shape_at(f, value);
    return shape->rank >= 3 && !value_of(f, value)->is_constant &&
           shape->dims[shape->rank - token_axis_from_end] == tokens &&
           tw_shape_product(shape, 0, shape->rank - 2) == matrices &&
           shape->dims[shape->rank - (3 - token_axis_from_end)] <= MAX_HEAD_SIZE && tw_shape_elements(shape) > 0 &&
           value_of(f, value)->tensor.dtype == tw_operand(f->in, 1)->dtype;
}

static bool matches(finding *f)
{
    tw_inference *in = f->in;
    const tw_node *softmax = in->input_count == 2 ? find_softmax(f, in->inputs[0]) : NULL;
    if (!softmax)
        return false;
    f->scores = *shape_at(f, softmax->inputs[0]);
    size_t rank = f->scores.rank;
    tw_dtype dtype = tw_operand(in, 1)->dtype;
    if ((rank != 3 && rank != 4) || tw_node_int(softmax, "axis", 0) != (int64_t)rank - 1 ||
        (dtype != TW_FLOAT16 && dtype != TW_BFLOAT16 && dtype != TW_FLOAT32) || tw_parameter_int(in, "transA") ||
        tw_parameter_int(in, "transB") || !reaches_product(f, softmax->inputs[0], MAX_STEPS))
        return false;
    const int64_t *scores = f->scores.dims;
    rank = f->scores.rank;
    int64_t heads = tw_shape_product(&f->scores, 0, rank - 2);
    int64_t key_heads = has_one_head(f, f->keys) && has_one_head(f, in->inputs[1]) &&
                                tw_shape_equal(shape_at(f, in->inputs[0]), &f->scores)
                            ? scores[0]
                            : heads;
    return fits(f, f->queries, heads, 2, scores[rank - 2]) &&
           fits(f, f->keys, key_heads, f->has_transposed_keys ? 1 : 2, scores[rank - 1]) &&
           fits(f, in->inputs[1], key_heads, 2, scores[rank - 1]);
}

/* As [batch, heads, rows, columns], with the batch of the scores. */
static size_t with_heads(const finding *f, size_t value)
{
    tw_shape shape = *shape_at(f, value);
    int64_t batch = f->scores.rank == 4 ? f->scores.dims[0] : 1;
    int64_t heads = tw_shape_product(&shape, 0, shape.rank - 2) / batch;
    return reshape(f->in, value,
                   &(tw_shape){4, {batch, heads, shape.dims[shape.rank - 2], shape.dims[shape.rank - 1]}});
}

static size_t untranspose(finding *f, size_t keys)
{
    while (skip_view(f, &keys) || skip_scale(f, &keys))
        continue;
    const tw_node *node = made_by(f, keys, TW_OP_TRANSPOSE);
    size_t rank = shape_at(f, keys)->rank;
    int64_t perm[TW_MAX_RANK];
    bool moves = false;
    for (size_t axis = 0; axis < rank; axis++) {
        size_t swapped = axis + 2 < rank ? axis : 2 * rank - 3 - axis;
        perm[axis] = node ? tw_node_attr(node, "perm")->ints[swapped] : (int64_t)swapped;
        moves |= perm[axis] != (int64_t)axis;
    }
    size_t source = node ? node->inputs[0] : keys;
    return moves ? transpose(f->in, source, perm, rank) : source;
}

/* The tensor before an Expand gave each of its heads to a group of queries; or `value` itself. */
static size_t before_repeat(const finding *f, size_t value)
{
    size_t source = value;
    const tw_node *node;
    while ((node = made_by(f, source, TW_OP_RESHAPE)) && keeps_last_axes(f, node))
        source = node->inputs[0];
    node = made_by(f, source, TW_OP_EXPAND);
    if (!node || shape_at(f, source)->rank != 5 || f->scores.rank != 4)
        return value;
    tw_shape once = *shape_at(f, source);
    once.dims[2] = 1;
    return once.dims[0] == f->scores.dims[0] && tw_shape_equal(shape_at(f, node->inputs[0]), &once) ? node->inputs[0]
                                                                                                    : value;
}

static size_t join_masks(const finding *f)
{
    size_t mask = f->mask_count > 0 ? f->masks[0] : TW_NONE;
    for (size_t i = 1; i < f->mask_count && f->in->binder->status == TW_OK; i++)
        mask =
            binary(f->in, TW_OP_ADD, mask, tw_emit_cast(f->in->binder, f->masks[i], value_of(f, mask)->tensor.dtype));
    return f->is_inverted ? unary(f->in, TW_OP_NOT, mask) : mask;
}

bool tw_find_attention(tw_inference *in)
{
    finding f = {in, in->binder->scopes, .scale = 1};
    if (is_pinned(f.scopes, in->binder->scope) || !matches(&f))
        return false;
    tw_shape result = in->outputs[0].shape;
    while (skip_scale(&f, &f.queries))
        continue;
    size_t keys = f.has_transposed_keys ? untranspose(&f, f.keys) : f.keys, values = in->inputs[1];
    if (in->binder->status != TW_OK)
        return true;
    while (skip_scale(&f, &keys))
        continue;
    size_t few_keys = before_repeat(&f, keys), few_values = before_repeat(&f, values);
    if (few_keys != keys && few_values != values &&
        shape_at(&f, few_keys)->dims[1] == shape_at(&f, few_values)->dims[1]) {
        keys = few_keys;
        values = few_values;
    }
    size_t inputs[] = {f.queries, keys, values, join_masks(&f)};
    for (size_t i = 0; i < 3 && in->binder->status == TW_OK; i++)
        inputs[i] = with_heads(&f, inputs[i]);
    size_t attention = tw_emit(in->binder, TW_OP_ATTENTION, inputs, TW_COUNT(inputs),
                               TW_ATTRS(TW_FLOAT_ATTR("scale", f.scale), TW_FLOAT_ATTR("softcap", f.softcap)));
    (void)tw_rewritten(in, reshape(in, attention, &result));
    return true;
}
