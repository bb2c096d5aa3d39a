/*
 * Sequences and optionals, which exporters write for Python's lists. A sequence is the output of a node that has its
 * tensors as inputs. Operators read that node's list, so it is left in the graph only if a Loop or the user takes it.
 */
#include <string.h>

#include "tiling/graph/op_rows.h"
#include "tiling/graph/rewrites.h"

/* Each change copies the list, so this bounds the work of one operator. */
enum { MAX_TENSORS = 1024 };

static const char why_unplanned[] = "a sequence is planned only as the tensors that are taken from it";

const tw_node *tw_sequence_of(const tw_binder *binder, size_t value)
{
    size_t producer = binder->values.items[value].producer;
    const tw_node *node = producer == TW_NONE ? NULL : &binder->nodes.items[producer];
    return node && node->unplannable == why_unplanned ? node : NULL;
}

static tw_status check_length(int64_t count, tw_error *err)
{
    if (count <= MAX_TENSORS)
        return TW_OK;
    return tw_fail(err, TW_UNSUPPORTED, "a sequence of more than %d tensors is not followed", MAX_TENSORS);
}

static tw_status give(tw_inference *in, const size_t *tensors, size_t count, tw_error *err)
{
    TW_TRY(check_length((int64_t)count, err));
    size_t value = tw_binder_add_value(in->binder, (tw_value){0});
    tw_node node = {.op_name = in->info->name,
                    .unplannable = why_unplanned,
                    .inputs = tw_arena_copy(in->binder->arena, tensors, count, sizeof *tensors),
                    .input_count = count,
                    .outputs = tw_arena_copy(in->binder->arena, &value, 1, sizeof value),
                    .output_count = 1};
    if (!node.inputs || !node.outputs)
        return tw_fail_memory(err);
    tw_binder_add_node(in->binder, node);
    return tw_rewritten(in, value);
}

typedef struct {
    size_t tensors[MAX_TENSORS + 1];
    size_t count;
} sequence;

/* The first input. The others must be tensors. */
static tw_status take(const tw_inference *in, sequence *out_sequence, tw_error *err)
{
    const tw_node *list = tw_sequence_of(in->binder, in->inputs[0]);
    for (size_t i = 1; i < in->input_count; i++)
        list = tw_has_operand(in, i) && tw_sequence_of(in->binder, in->inputs[i]) ? NULL : list;
    if (!list)
        return tw_fail(err, TW_UNSUPPORTED, "it takes a sequence that the graph builds, and then tensors");
    out_sequence->count = list->input_count;
    memcpy(out_sequence->tensors, list->inputs, list->input_count * sizeof *list->inputs);
    return TW_OK;
}

/* One of `places` positions in a sequence of `count`; by default the last. */
static tw_status position(const tw_inference *in, size_t count, size_t places, size_t *out_at, tw_error *err)
{
    int64_t at = tw_parameter_get(in, "position") ? tw_parameter_int(in, "position") : (int64_t)places - 1;
    int64_t from_start = at < 0 ? at + (int64_t)count : at;
    if (from_start < 0 || from_start >= (int64_t)places)
        return tw_fail(err, TW_INVALID, "position %lld is out of range for a sequence of %zu", (long long)at, count);
    *out_at = (size_t)from_start;
    return TW_OK;
}

static tw_status construct(tw_inference *in, tw_error *err)
{
    return give(in, in->inputs, in->input_count, err);
}

static tw_status pick(tw_inference *in, tw_error *err)
{
    sequence list;
    size_t at;
    TW_TRY(take(in, &list, err));
    TW_TRY(position(in, list.count, list.count, &at, err));
    return tw_rewritten(in, list.tensors[at]);
}

static tw_status insert(tw_inference *in, tw_error *err)
{
    sequence list;
    size_t at;
    TW_TRY(take(in, &list, err));
    TW_TRY(position(in, list.count, list.count + 1, &at, err));
    memmove(list.tensors + at + 1, list.tensors + at, (list.count - at) * sizeof *list.tensors);
    list.tensors[at] = in->inputs[1];
    return give(in, list.tensors, list.count + 1, err);
}

static tw_status erase(tw_inference *in, tw_error *err)
{
    sequence list;
    size_t at;
    TW_TRY(take(in, &list, err));
    TW_TRY(position(in, list.count, list.count, &at, err));
    memmove(list.tensors + at, list.tensors + at + 1, (list.count - at - 1) * sizeof *list.tensors);
    return give(in, list.tensors, list.count - 1, err);
}

static tw_status length(tw_inference *in, tw_error *err)
{
    sequence list;
    TW_TRY(take(in, &list, err));
    return tw_rewritten(in, tw_emit_number(in->binder, (double)list.count, TW_INT64));
}

static tw_status join(tw_inference *in, tw_error *err)
{
    sequence list;
    TW_TRY(take(in, &list, err));
    int64_t axis = tw_parameter_int(in, "axis");
    for (size_t i = 0; tw_parameter_int(in, "new_axis") && i < list.count; i++)
        list.tensors[i] =
            tw_emit(in->binder, TW_OP_UNSQUEEZE, &list.tensors[i], 1, TW_ATTRS(TW_INT_ATTR("axes", axis)));
    return tw_rewritten(
        in, tw_emit(in->binder, TW_OP_CONCAT, list.tensors, list.count, TW_ATTRS(TW_INT_ATTR("axis", axis))));
}

/* By a list of sizes, by one size, or else into single rows. */
static tw_status split(tw_inference *in, tw_error *err)
{
    int64_t axis = tw_parameter_int(in, "axis"), extent = tw_operand(in, 0)->shape.dims[axis];
    int64_t sizes[MAX_TENSORS], size = 1;
    bool is_listed = tw_has_operand(in, 1) && tw_operand(in, 1)->shape.rank > 0;
    if (tw_has_operand(in, 1) && !is_listed)
        TW_TRY(tw_known_extents(in, 1, &size, 1, err));
    int64_t count = is_listed ? tw_shape_elements(&tw_operand(in, 1)->shape) : tw_ceil_div(extent, tw_max(size, 1));
    TW_TRY(check_length(count, err));
    for (int64_t i = 0; i < count; i++)
        sizes[i] = tw_min(size, extent - i * size);
    if (is_listed)
        TW_TRY(tw_known_extents(in, 1, sizes, (size_t)count, err));
    sequence list = {.count = (size_t)count};
    if (count > 0)
        tw_emit_many(in->binder, TW_OP_SPLIT, in->inputs, 1,
                     TW_ATTRS(TW_INT_ATTR("axis", axis), TW_INTS_ATTR("split", sizes, list.count)), TW_DTYPE_UNSET,
                     list.tensors, list.count);
    for (size_t i = 0; !tw_has_operand(in, 1) && !tw_parameter_int(in, "keepdims") && i < list.count; i++)
        list.tensors[i] = tw_emit(in->binder, TW_OP_SQUEEZE, &list.tensors[i], 1, TW_ATTRS(TW_INT_ATTR("axes", axis)));
    TW_TRY(in->binder->status);
    return give(in, list.tensors, list.count, err);
}

/* An optional is what it holds; an empty one is an empty sequence. */
static tw_status content(tw_inference *in, tw_error *err)
{
    return in->input_count > 0 ? tw_rewritten(in, in->inputs[0]) : construct(in, err);
}

static tw_status has_content(tw_inference *in, tw_error *err)
{
    (void)err;
    const tw_node *list = in->input_count > 0 ? tw_sequence_of(in->binder, in->inputs[0]) : NULL;
    bool is_empty = in->input_count == 0 || (list && strcmp(list->op_name, "Optional") == 0);
    return tw_rewritten(in, tw_emit_number(in->binder, !is_empty, TW_BOOL));
}

#define TAKES_SEQUENCES .takes_sequences = true

const tw_op_info tw_sequence_ops[] = {
    {"ConcatFromSequence", TW_CLASS_UNKNOWN, 1, 1, join, PARAMETERS(INT("axis", REQUIRED), FLAG("new_axis", 0)),
     TAKES_SEQUENCES},
    {"Optional", TW_CLASS_UNKNOWN, 0, 1, content, TAKES_SEQUENCES},
    {"OptionalGetElement", TW_CLASS_UNKNOWN, 1, 1, content, TAKES_SEQUENCES},
    {"OptionalHasElement", TW_CLASS_UNKNOWN, 0, 1, has_content, TAKES_SEQUENCES},
    {"SequenceAt", TW_CLASS_UNKNOWN, 1, 2, pick, PARAMETERS(INT("position", REQUIRED, .input = 1)), TAKES_SEQUENCES},
    {"SequenceConstruct", TW_CLASS_UNKNOWN, 1, MANY, construct},
    {"SequenceEmpty", TW_CLASS_UNKNOWN, 0, 0, construct, PARAMETERS(IGNORED("dtype"))},
    {"SequenceErase", TW_CLASS_UNKNOWN, 1, 2, erase, PARAMETERS(INT("position", OPTIONAL, .input = 1)),
     TAKES_SEQUENCES},
    {"SequenceInsert", TW_CLASS_UNKNOWN, 2, 3, insert, PARAMETERS(INT("position", OPTIONAL, .input = 2)),
     TAKES_SEQUENCES},
    {"SequenceLength", TW_CLASS_UNKNOWN, 1, 1, length, TAKES_SEQUENCES},
    {"SplitToSequence", TW_CLASS_UNKNOWN, 1, 2, split, PARAMETERS(AXIS(.fallback = 0), FLAG("keepdims", 1))},
    {0},
};
