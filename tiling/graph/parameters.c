/* Gathers an operator's parameters from its attributes, its constant inputs and its defaults. */
#include <stdio.h>
#include <string.h>

#include "tiling/core/suggest.h"
#include "tiling/graph/inference.h"

static size_t find_parameter(const tw_op_info *info, const char *name)
{
    for (size_t i = 0; info->parameters && info->parameters[i].name; i++) {
        if (strcmp(info->parameters[i].name, name) == 0)
            return i;
    }
    return TW_NONE;
}

const tw_attr *tw_parameter_get(const tw_inference *in, const char *name)
{
    size_t index = find_parameter(in->info, name);
    return index != TW_NONE && in->attrs[index].name ? &in->attrs[index] : NULL;
}

int64_t tw_parameter_int(const tw_inference *in, const char *name)
{
    const tw_attr *attr = tw_parameter_get(in, name);
    return attr ? attr->ints[0] : 0;
}

bool tw_parameter_is(const tw_inference *in, const char *name, const char *word)
{
    const tw_attr *attr = tw_parameter_get(in, name);
    return attr && strcmp(attr->text, word) == 0;
}

void tw_parameter_set(tw_inference *in, tw_attr attr)
{
    tw_arena *arena = in->binder->arena;
    if (attr.kind == TW_ATTR_INT || attr.kind == TW_ATTR_INTS)
        attr.ints = tw_arena_copy(arena, attr.ints, attr.count, sizeof *attr.ints);
    else if (attr.kind != TW_ATTR_STRING)
        attr.floats = tw_arena_copy(arena, attr.floats, attr.count, sizeof *attr.floats);
    if (attr.ints || attr.floats || attr.text)
        in->attrs[find_parameter(in->info, attr.name)] = attr;
    else
        in->binder->status = tw_fail_memory(in->binder->err);
}

void tw_parameter_drop(tw_inference *in, const char *name)
{
    in->attrs[find_parameter(in->info, name)].name = NULL;
}

tw_status tw_normal_axis(int64_t axis, size_t rank, size_t *out_axis, tw_error *err)
{
    if (axis < -(int64_t)rank || axis >= (int64_t)rank)
        return tw_fail(err, TW_INVALID, "axis %lld is out of range for a tensor of rank %zu", (long long)axis, rank);
    *out_axis = (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
    return TW_OK;
}

tw_status tw_normal_axes(const tw_attr *axes, size_t rank, tw_shape *out_axes, tw_error *err)
{
    bool is_listed[TW_MAX_RANK] = {0};
    *out_axes = (tw_shape){0};
    for (size_t i = 0; i < (axes ? axes->count : rank); i++) {
        size_t axis;
        TW_TRY(tw_normal_axis(axes ? axes->ints[i] : (int64_t)i, rank, &axis, err));
        if (is_listed[axis])
            return tw_fail(err, TW_INVALID, "axis %zu is listed twice", axis);
        is_listed[axis] = true;
        out_axes->dims[out_axes->rank++] = (int64_t)axis;
    }
    return TW_OK;
}

static bool has_ints(const tw_attr *attr)
{
    return attr->kind == TW_ATTR_INT || attr->kind == TW_ATTR_INTS;
}

static tw_status take_word(tw_inference *in, const tw_op_parameter *parameter, const tw_attr *given, tw_error *err)
{
    char choices[256] = "";
    for (const char *const *word = parameter->words; *word; word++) {
        if (given->kind == TW_ATTR_STRING && strcmp(given->text, *word) == 0) {
            tw_parameter_set(in, TW_STRING_ATTR(parameter->name, *word));
            return TW_OK;
        }
        size_t length = strlen(choices);
        (void)snprintf(choices + length, sizeof choices - length, "%s%s", length ? ", " : "", *word);
    }
    return tw_fail(err, TW_INVALID, "\"%s\" must be one of %s", parameter->name, choices);
}

static tw_status take_dtype(tw_inference *in, const char *name, const tw_attr *given, tw_error *err)
{
    if (strcmp(name, "output_dtype") == 0 && given->kind == TW_ATTR_INT && given->ints[0] == 0)
        return TW_OK; /* ONNX's way to leave it out. */
    tw_dtype dtype = given->kind == TW_ATTR_INT ? tw_dtype_from_onnx(given->ints[0]) : TW_DTYPE_UNSET;
    if (given->kind == TW_ATTR_STRING)
        TW_TRY(tw_dtype_parse(given->text, &dtype, err));
    if (dtype == TW_DTYPE_UNSET)
        return tw_fail(err, TW_INVALID, "\"%s\" must be an element type, by name or by ONNX's number", name);
    tw_parameter_set(in, TW_INT_ATTR(name, tw_dtypes[tw_binder_dtype(in->binder, dtype)].onnx));
    return TW_OK;
}

static tw_status take_integer(tw_inference *in, const tw_op_parameter *parameter, const tw_attr *given, tw_error *err)
{
    if (!has_ints(given) || given->count != 1)
        return tw_fail(err, TW_INVALID, "\"%s\" must be an integer", parameter->name);
    int64_t value = given->ints[0];
    if (parameter->kind == TW_PARAMETER_FLAG && value != 0 && value != 1)
        return tw_fail(err, TW_INVALID, "\"%s\" must be 0 or 1", parameter->name);
    if (parameter->kind == TW_PARAMETER_AXIS) {
        size_t axis;
        TW_TRY(tw_normal_axis(value, tw_operand(in, 0)->shape.rank, &axis, err));
        value = (int64_t)axis;
    }
    tw_parameter_set(in, TW_INT_ATTR(parameter->name, value));
    return TW_OK;
}

static tw_status take(tw_inference *in, const tw_op_parameter *parameter, tw_attr given, tw_error *err)
{
    given.name = parameter->name;
    switch (parameter->kind) {
    case TW_PARAMETER_INT:
    case TW_PARAMETER_FLAG:
    case TW_PARAMETER_AXIS:
        return take_integer(in, parameter, &given, err);
    case TW_PARAMETER_FLOAT: {
        if (given.kind == TW_ATTR_STRING || given.count != 1)
            return tw_fail(err, TW_INVALID, "\"%s\" must be a number", given.name);
        /* ONNX holds these as float32, so a written 1e-5 must equal an exported one. */
        double value = has_ints(&given) ? (double)given.ints[0] : (double)(float)given.floats[0];
        tw_parameter_set(in, TW_FLOAT_ATTR(given.name, value));
        return TW_OK;
    }
    case TW_PARAMETER_INTS:
    case TW_PARAMETER_NUMBERS:
        if (parameter->kind == TW_PARAMETER_INTS ? !has_ints(&given) : given.kind == TW_ATTR_STRING)
            return tw_fail(err, TW_INVALID, "\"%s\" must be a list of %s", given.name,
                           parameter->kind == TW_PARAMETER_INTS ? "integers" : "numbers");
        given.kind = has_ints(&given) ? TW_ATTR_INTS : TW_ATTR_FLOATS;
        tw_parameter_set(in, given);
        return TW_OK;
    case TW_PARAMETER_WORD:
        return take_word(in, parameter, &given, err);
    case TW_PARAMETER_TEXT:
        if (given.kind != TW_ATTR_STRING)
            return tw_fail(err, TW_INVALID, "\"%s\" must be a string", given.name);
        tw_parameter_set(in, given);
        return TW_OK;
    case TW_PARAMETER_DTYPE:
        return take_dtype(in, given.name, &given, err);
    case TW_PARAMETER_IGNORED:
        break;
    }
    return TW_OK;
}

static tw_status refuse_attr(const tw_inference *in, const char *name, tw_error *err)
{
    /* An exporter does not misspell: it has used an opset that is older or newer than we know. */
    if (in->binder->opset)
        return tw_fail(err, TW_UNSUPPORTED, "its attribute \"%s\" is not supported", name);
    tw_suggestion suggestion = {.wanted = name};
    for (const tw_op_parameter *parameter = in->info->parameters; parameter && parameter->name; parameter++)
        tw_suggestion_offer(&suggestion, parameter->name);
    if (tw_suggestion_is_close(&suggestion))
        return tw_fail(err, TW_INVALID, "unknown attribute \"%s\"; did you mean \"%s\"?", name, suggestion.nearest);
    return tw_fail(err, TW_INVALID, "unknown attribute \"%s\"", name);
}

static tw_status take_input(tw_inference *in, const tw_op_parameter *parameter, tw_error *err)
{
    const tw_value *value = tw_operand_value(in, parameter->input);
    size_t count = (size_t)tw_shape_elements(&value->tensor.shape);
    if (count == 0)
        return take(in, parameter, TW_INTS_ATTR(NULL, value->tensor.shape.dims, 0), err);
    if (!value->elements)
        return tw_fail(err, TW_UNSUPPORTED, "its \"%s\" comes from \"%s\", whose values are not known before it runs",
                       parameter->name, value->name);
    /* Many nodes may share one constant, so each copies no more than it could use. */
    if (count > 2 * TW_MAX_RANK + in->output_count)
        return tw_fail(err, TW_INVALID, "\"%s\" cannot have %zu entries", parameter->name, count);
    if (tw_dtype_is_float(value->tensor.dtype))
        return take(in, parameter, (tw_attr){NULL, TW_ATTR_FLOATS, count, .floats = &value->elements->real}, err);
    return take(in, parameter, TW_INTS_ATTR(NULL, &value->elements->integer, count), err);
}

static tw_status take_default(tw_inference *in, const tw_op_parameter *parameter, tw_error *err)
{
    if (parameter->presence == TW_MUST_BE_GIVEN)
        return tw_fail(err, TW_INVALID, "it needs the attribute \"%s\"", parameter->name);
    if (parameter->presence == TW_MAY_BE_ABSENT)
        return TW_OK;
    if (parameter->kind == TW_PARAMETER_WORD)
        return take(in, parameter, TW_STRING_ATTR(NULL, parameter->words[0]), err);
    if (parameter->kind == TW_PARAMETER_FLOAT)
        return take(in, parameter, TW_FLOAT_ATTR(NULL, parameter->fallback), err);
    return take(in, parameter, TW_INT_ATTR(NULL, (int64_t)parameter->fallback), err);
}

/* A declared output stands in for a target shape that is missing, or that is known only when the graph runs. */
static bool takes_declared_shape(const tw_inference *in, const tw_op_parameter *parameter)
{
    return in->has_declared_shape && parameter->input && strcmp(parameter->name, "shape") == 0 &&
           !(tw_has_operand(in, parameter->input) && tw_operand_value(in, parameter->input)->elements);
}

tw_status tw_read_parameters(tw_inference *in, const tw_attr *given, size_t given_count, tw_error *err)
{
    const tw_op_parameter *parameters = in->info->parameters;
    for (size_t i = 0; i < given_count; i++) {
        size_t index = find_parameter(in->info, given[i].name);
        index = index == TW_NONE ? find_parameter(in->info, TW_ANY_PARAMETER) : index;
        tw_status status =
            index == TW_NONE ? refuse_attr(in, given[i].name, err) : take(in, &parameters[index], given[i], err);
        TW_TRY(tw_at_key(tw_at_key(status, given[i].name, err), "attrs", err));
    }
    size_t operand_count = in->input_count;
    for (size_t i = 0; parameters && parameters[i].name; i++) {
        const tw_op_parameter *parameter = &parameters[i];
        bool is_input = parameter->input && tw_has_operand(in, parameter->input);
        if (is_input && in->attrs[i].name)
            return tw_fail(err, TW_INVALID, "\"%s\" is given both as an attribute and as an input", parameter->name);
        if (!in->attrs[i].name && takes_declared_shape(in, parameter))
            tw_parameter_set(in, TW_INTS_ATTR("shape", in->declared->shape.dims, in->declared->shape.rank));
        else if (is_input)
            TW_TRY(tw_at_key(tw_at_index(take_input(in, parameter, err), parameter->input, err), "inputs", err));
        else if (!in->attrs[i].name)
            TW_TRY(take_default(in, parameter, err));
        if (parameter->input && parameter->input < operand_count)
            operand_count = parameter->input;
    }
    in->input_count = operand_count;
    return in->binder->status;
}
