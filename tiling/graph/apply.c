/* Applies one operator to values. It becomes a node, a constant, another name for its input, or other operators. */
#include <stdlib.h>

#include "tiling/core/order.h"
#include "tiling/graph/fold.h"
#include "tiling/graph/inference.h"

/* Once the budget of elements is spent only shape-sized work is done, so folding grows no faster than the graph. */
enum { MAX_FOLDED_ELEMENTS = 1024, FOLDING_BUDGET = 1 << 21, SHAPE_SIZED_WORK = 8 * TW_MAX_RANK };

tw_dtype tw_binder_dtype(const tw_binder *binder, tw_dtype dtype)
{
    return binder->float_dtype && tw_dtype_is_float(dtype) ? binder->float_dtype : dtype;
}

int64_t tw_folding_limit(const tw_binder *binder)
{
    return binder->folded_elements < FOLDING_BUDGET ? MAX_FOLDED_ELEMENTS : SHAPE_SIZED_WORK;
}

static size_t out_of_memory(tw_binder *binder)
{
    if (binder->status == TW_OK)
        binder->status = tw_fail_memory(binder->err);
    return TW_NONE;
}

size_t tw_binder_add_value(tw_binder *binder, tw_value value)
{
    tw_value *item = binder->status == TW_OK ? TW_PUSH(binder->arena, &binder->values) : NULL;
    if (!item)
        return out_of_memory(binder);
    *item = value;
    item->name = value.name ? value.name : "";
    return binder->values.count - 1;
}

size_t tw_binder_add_node(tw_binder *binder, tw_node node)
{
    tw_node *item = binder->status == TW_OK ? TW_PUSH(binder->arena, &binder->nodes) : NULL;
    if (!item)
        return out_of_memory(binder);
    *item = node;
    item->scope = node.scope ? node.scope : binder->scope;
    for (size_t i = 0; i < node.output_count; i++)
        binder->values.items[node.outputs[i]].producer = binder->nodes.count - 1;
    return binder->nodes.count - 1;
}

void tw_note_clash(tw_inference *in, int64_t a, int64_t b)
{
    in->binder->has_clash = true;
    in->binder->clash[0] = a;
    in->binder->clash[1] = b;
}

static tw_status check_arity(tw_inference *in, tw_error *err)
{
    const tw_op_info *info = in->info;
    while (in->input_count > 0 && in->inputs[in->input_count - 1] == TW_NONE)
        in->input_count--;
    if (in->input_count < info->min_inputs || in->input_count > info->max_inputs) {
        bool is_short = in->input_count < info->min_inputs;
        size_t limit = is_short ? info->min_inputs : info->max_inputs;
        tw_error_set(err, TW_INVALID, "it takes %s%zu input%s, not %zu",
                     info->min_inputs == info->max_inputs ? ""
                     : is_short                           ? "at least "
                                                          : "at most ",
                     limit, limit == 1 ? "" : "s", in->input_count);
        return tw_at_key(TW_INVALID, "inputs", err);
    }
    size_t required = info->max_inputs == TW_MAX_TENSORS ? in->input_count : info->min_inputs;
    for (size_t i = 0; i < required; i++) {
        if (in->inputs[i] == TW_NONE)
            return tw_at_key(tw_fail(err, TW_INVALID, "input %zu may not be left out", i), "inputs", err);
    }
    if (in->output_count == 0 || in->output_count > info->extra_outputs + 1)
        return tw_at_key(tw_fail(err, TW_INVALID, "it cannot have %zu outputs", in->output_count), "outputs", err);
    return TW_OK;
}

static bool is_foldable(const tw_inference *in)
{
    tw_op_class class = in->info->class;
    if (tw_op_is_heavy(in->op))
        return false;
    /* With no input, it draws random numbers. */
    if (class != TW_CLASS_CONSTANT && in->input_count == 0)
        return false;
    for (size_t i = 0; class != TW_CLASS_CONSTANT && i < in->input_count; i++) {
        if (tw_has_operand(in, i) && !tw_operand_value(in, i)->is_constant)
            return false;
    }
    return true;
}

/* Whether the outputs' elements can be computed and are worth it; if so, charges the work. */
static bool afford_folding(tw_inference *in)
{
    int64_t work = 0;
    for (size_t i = 0; i < in->input_count; i++) {
        if (!tw_has_operand(in, i) || !tw_operand_value(in, i)->elements)
            return false;
    }
    for (size_t i = 0; i < in->output_count; i++)
        work = tw_saturating_add(work, tw_shape_elements(&in->outputs[i].shape));
    if (in->info->class == TW_CLASS_REDUCE || in->info->class == TW_CLASS_SCATTER)
        work = tw_max(work, tw_shape_elements(&tw_operand(in, in->input_count - 1)->shape));
    if (work > tw_folding_limit(in->binder))
        return false;
    in->binder->folded_elements += work;
    return true;
}

static tw_status fold(tw_inference *in, const tw_node *node, tw_error *err)
{
    tw_value *values = in->binder->values.items;
    for (size_t i = 0; i < in->output_count; i++)
        values[in->results[i]].is_constant = true;
    if (in->info->class == TW_CLASS_CONSTANT) {
        values[in->results[0]].elements = in->elements;
        return TW_OK;
    }
    if (node->op == TW_OP_DEQUANTIZE_LINEAR || node->op == TW_OP_TRANSPOSE) {
        tw_node *kept = TW_PUSH(in->binder->arena, &in->binder->folded);
        if (!kept)
            return tw_fail_memory(err);
        *kept = *node;
    }
    if (in->unplannable || !tw_can_fold(node->op) || !afford_folding(in))
        return TW_OK;
    return tw_fold(in->binder->arena, values, node, TW_ROUND_FLOATS, err);
}

static tw_status add_node(tw_inference *in, tw_error *err)
{
    tw_binder *binder = in->binder;
    tw_attr attrs[TW_MAX_OP_PARAMETERS];
    size_t attr_count = 0;
    for (size_t i = 0; i < TW_MAX_OP_PARAMETERS; i++) {
        if (in->attrs[i].name && !in->info->parameters[i].is_transient)
            attrs[attr_count++] = in->attrs[i];
    }
    for (size_t i = 0; i < in->output_count; i++)
        in->results[i] = tw_binder_add_value(binder, (tw_value){.tensor = in->outputs[i], .producer = TW_NONE});
    TW_TRY(binder->status);
    tw_node node = {.op = in->op,
                    .op_name = in->info->name,
                    .unplannable = in->unplannable,
                    .inputs = in->inputs,
                    .input_count = in->input_count,
                    .outputs = tw_arena_copy(binder->arena, in->results, in->output_count, sizeof *in->results),
                    .output_count = in->output_count,
                    .attrs = tw_arena_copy(binder->arena, attrs, attr_count, sizeof *attrs),
                    .attr_count = attr_count};
    if (!node.outputs || !node.attrs)
        return tw_fail_memory(err);
    if (is_foldable(in))
        return fold(in, &node, err);
    tw_binder_add_node(binder, node);
    return binder->status;
}

tw_status tw_apply(tw_inference *in, const tw_attr *attrs, size_t attr_count, tw_error *err)
{
    static const tw_tensor undeclared = {0};
    in->op = tw_op_of_info(in->info);
    in->declared = in->declared ? in->declared : &undeclared;
    TW_TRY(check_arity(in, err));
    TW_TRY(tw_read_parameters(in, attrs, attr_count, err));
    tw_tensor only_output = {0};
    in->outputs = in->output_count == 1 ? &only_output : TW_NEW(in->binder->arena, tw_tensor, in->output_count);
    if (!in->outputs)
        return tw_fail_memory(err);
    for (size_t i = 0; tw_has_operand(in, 0) && i < in->output_count; i++)
        in->outputs[i] = (tw_tensor){tw_operand(in, 0)->shape, tw_operand(in, 0)->dtype};

    tw_status status = in->info->infer(in, err);
    status = status == TW_OK ? in->binder->status : status;
    for (size_t i = 0; status == TW_OK && !in->is_rewritten && i < in->output_count; i++)
        status = tw_shape_check(&in->outputs[i].shape, err);
    if (status == TW_OK && !in->is_rewritten) {
        if (in->info->class != TW_CLASS_VIEW && (!in->is_view || in->must_stay))
            status = add_node(in, err);
        else if (tw_shape_equal(&in->outputs[0].shape, &tw_operand(in, 0)->shape))
            status = tw_rewritten(in, in->inputs[0]);
        else
            status = tw_rewritten(in, tw_emit_view(in->binder, in->inputs[0], &in->outputs[0].shape));
    }
    in->outputs = NULL;
    return status;
}

tw_status tw_rewritten(tw_inference *in, size_t result)
{
    in->results[0] = result;
    in->is_rewritten = true;
    return in->binder->status;
}

static void emit(tw_binder *binder, const tw_op_info *info, const size_t *inputs, size_t input_count,
                 const tw_attr *attrs, size_t attr_count, tw_dtype first_dtype, size_t *out_results,
                 size_t result_count)
{
    tw_inference in = {binder,
                       info,
                       tw_arena_copy(binder->arena, inputs, input_count, sizeof *inputs),
                       input_count,
                       out_results,
                       result_count,
                       &(tw_tensor){.dtype = first_dtype}};
    if (binder->status != TW_OK || !in.inputs)
        out_of_memory(binder);
    else
        binder->status = tw_apply(&in, attrs, attr_count, binder->err);
    for (size_t i = 0; binder->status != TW_OK && i < result_count; i++)
        out_results[i] = TW_NONE;
}

void tw_emit_many(tw_binder *binder, tw_op op, const size_t *inputs, size_t input_count, const tw_attr *attrs,
                  size_t attr_count, tw_dtype first_dtype, size_t *out_results, size_t result_count)
{
    emit(binder, tw_op_info_of(op), inputs, input_count, attrs, attr_count, first_dtype, out_results, result_count);
}

void tw_emit_named(tw_binder *binder, const char *name, const size_t *inputs, size_t input_count, const tw_attr *attrs,
                   size_t attr_count, size_t *out_results, size_t count)
{
    emit(binder, tw_op_info_find(name), inputs, input_count, attrs, attr_count, TW_DTYPE_UNSET, out_results, count);
}

size_t tw_emit(tw_binder *binder, tw_op op, const size_t *inputs, size_t input_count, const tw_attr *attrs,
               size_t attr_count)
{
    size_t result = TW_NONE;
    tw_emit_many(binder, op, inputs, input_count, attrs, attr_count, TW_DTYPE_UNSET, &result, 1);
    return result;
}

static int compare_with_output(const void *value, const void *node)
{
    return tw_compare_indexes(value, ((const tw_node *)node)->outputs);
}

const tw_node *tw_binder_source(const tw_binder *binder, size_t value)
{
    size_t producer = binder->values.items[value].producer;
    if (producer != TW_NONE)
        return &binder->nodes.items[producer];
    if (binder->folded.count == 0)
        return NULL;
    return bsearch(&value, binder->folded.items, binder->folded.count, sizeof(tw_node), compare_with_output);
}

size_t tw_emit_view(tw_binder *binder, size_t input, const tw_shape *shape)
{
    if (binder->status != TW_OK)
        return TW_NONE;
    tw_value value = binder->values.items[input];
    value.name = NULL;
    value.reader_count = 0;
    value.tensor.shape = *shape;
    size_t output = tw_binder_add_value(binder, value);
    if (value.is_constant)
        return output;

    static const int64_t yes = 1;
    const size_t *ends = tw_arena_copy(binder->arena, TW_VALUES(input, output), sizeof *ends);
    const int64_t *dims = tw_arena_copy(binder->arena, shape->dims, shape->rank, sizeof *dims);
    const tw_attr given[] = {TW_INTS_ATTR("shape", dims, shape->rank), {"allowzero", TW_ATTR_INT, 1, &yes}};
    size_t attr_count = tw_shape_elements(shape) == 0 ? 2 : 1;
    const tw_attr *attrs = tw_arena_copy(binder->arena, given, attr_count, sizeof *attrs);
    if (!ends || !dims || !attrs)
        return out_of_memory(binder);
    tw_binder_add_node(binder, (tw_node){.op = TW_OP_RESHAPE,
                                         .op_name = "Reshape",
                                         .inputs = ends,
                                         .input_count = 1,
                                         .outputs = ends + 1,
                                         .output_count = 1,
                                         .attrs = attrs,
                                         .attr_count = attr_count});
    return output;
}

size_t tw_emit_cast(tw_binder *binder, size_t input, tw_dtype dtype)
{
    return tw_emit(binder, TW_OP_CAST, TW_VALUES(input), TW_ATTRS(TW_INT_ATTR("to", tw_dtypes[dtype].onnx)));
}

size_t tw_emit_number(tw_binder *binder, double number, tw_dtype dtype)
{
    tw_scalar element = tw_scalar_of_real(number, dtype);
    const tw_scalar *kept = tw_arena_copy(binder->arena, &element, 1, sizeof element);
    if (!kept)
        return out_of_memory(binder);
    return tw_binder_add_value(
        binder, (tw_value){.tensor = {.dtype = dtype}, .elements = kept, .producer = TW_NONE, .is_constant = true});
}

size_t tw_emit_input(tw_binder *binder, const tw_shape *shape, tw_dtype dtype)
{
    if (binder->status == TW_OK)
        binder->status = tw_shape_check(shape, binder->err);
    return tw_binder_add_value(binder, (tw_value){.tensor = {*shape, dtype}, .producer = TW_NONE});
}

size_t tw_emit_weight(tw_binder *binder, const tw_shape *shape, tw_dtype dtype)
{
    size_t weight = tw_emit_input(binder, shape, dtype);
    if (weight != TW_NONE)
        binder->values.items[weight].is_constant = true;
    return weight;
}

size_t tw_emit_table(tw_binder *binder, const tw_shape *shape, tw_dtype dtype, tw_scalar **out_elements)
{
    size_t table = tw_emit_weight(binder, shape, dtype);
    *out_elements = NULL;
    if (binder->status != TW_OK || tw_shape_elements(shape) > tw_folding_limit(binder))
        return table;
    binder->folded_elements += tw_shape_elements(shape);
    *out_elements = TW_NEW(binder->arena, tw_scalar, (size_t)tw_shape_elements(shape));
    binder->values.items[table].elements = *out_elements;
    return *out_elements ? table : out_of_memory(binder);
}
