#include "tiling/backend/pypto/quantize.h"

#include "tiling/backend/pypto/lowering.h"
#include "tiling/backend/pypto/types.h"
#include "tiling/graph/quantized.h"

size_t tw_pypto_convert(tw_pypto_chain *chain, size_t value, tw_dtype dtype)
{
    if (tw_pypto_has_failed(chain))
        return TW_NONE;
    const tw_pypto_value from = chain->values.items[value];
    if (from.is_number)
        return tw_pypto_number(chain, from.number, dtype);
    bool is_direct = tw_pypto_cast_targets(from.tensor.dtype, chain->target) & TW_PYPTO_TYPE(dtype);
    if (from.tensor.dtype != dtype && !is_direct)
        value = tw_pypto_cast(chain, value,
                              from.tensor.dtype == TW_FLOAT16 || from.tensor.dtype == TW_BFLOAT16 ? TW_FLOAT32
                                                                                                  : TW_FLOAT16);
    return tw_pypto_cast(chain, value, dtype);
}

size_t tw_pypto_combine(tw_pypto_chain *chain, const char *name, size_t x, size_t y)
{
    if (y == TW_NONE)
        return x;
    x = tw_pypto_convert(chain, x, TW_FLOAT32);
    y = tw_pypto_convert(chain, y, TW_FLOAT32);
    return TW_PYPTO_CALL(chain, name, TW_PYPTO_INPUTS(x, y));
}

static size_t with_number(tw_pypto_chain *chain, const char *name, size_t x, double number)
{
    return tw_pypto_combine(chain, name, x, tw_pypto_number(chain, number, TW_FLOAT32));
}

static size_t rounded_for(tw_pypto_chain *chain, size_t x, tw_dtype dtype)
{
    return tw_dtype_is_float(dtype) ? x : TW_PYPTO_CALL(chain, "round", TW_PYPTO_INPUTS(x));
}

size_t tw_pypto_dequantize(tw_pypto_chain *chain, size_t x, size_t scale, size_t zero)
{
    return tw_pypto_combine(chain, "mul", tw_pypto_combine(chain, "sub", x, zero), scale);
}

size_t tw_pypto_quantize(tw_pypto_chain *chain, size_t x, size_t scale, size_t zero, tw_dtype dtype)
{
    x = tw_pypto_combine(chain, "add", rounded_for(chain, tw_pypto_combine(chain, "div", x, scale), dtype), zero);
    x = with_number(chain, "minimum", with_number(chain, "maximum", x, tw_quantized_least(dtype)),
                    tw_quantized_most(dtype));
    return tw_pypto_convert(chain, x, dtype);
}

size_t tw_pypto_quantize_rows(tw_pypto_chain *chain, size_t x, tw_dtype dtype, size_t *out_scale)
{
    x = tw_pypto_convert(chain, x, TW_FLOAT32);
    size_t sizes = TW_PYPTO_CALL(chain, "abs", TW_PYPTO_INPUTS(x));
    size_t largest = TW_PYPTO_CALL(chain, "amax", TW_PYPTO_INPUTS(sizes), .axis = -1);
    *out_scale = with_number(chain, "mul", largest, 1 / tw_quantized_most(dtype));
    return tw_pypto_convert(chain, rounded_for(chain, tw_pypto_combine(chain, "div", x, *out_scale), dtype), dtype);
}

/* A scale or zero point, shaped to meet the node's axis. */
static size_t parameter(tw_pypto_lowering *l, size_t index)
{
    if (!tw_node_has_input(l->node, index))
        return TW_NONE;
    if (!tw_node_attr(l->node, "axis"))
        return tw_pypto_operand_of(l, index);
    tw_shape shape = tw_pypto_ranked(l, &(tw_shape){0});
    shape.dims[tw_pypto_axis(l, tw_node_int(l->node, "axis", 0))] =
        tw_node_input(l->graph, l->node, index)->shape.dims[0];
    return tw_pypto_input_as(l, index, &shape);
}

size_t tw_pypto_lower_quantize(tw_pypto_lowering *l)
{
    if (tw_node_int(l->node, "block_size", 0) > 0)
        return tw_pypto_refuse(l->chain, NULL,
                               "PyPTO has no operator for scales by block; the ascendc backend tiles it");
    size_t x = tw_pypto_input(l, 0), scale = parameter(l, 1), zero = parameter(l, 2);
    if (l->node->op == TW_OP_DEQUANTIZE_LINEAR)
        return tw_pypto_dequantize(l->chain, x, scale, zero);
    return tw_pypto_quantize(l->chain, x, scale, zero, tw_node_output(l->graph, l->node, 0)->dtype);
}

size_t tw_pypto_lower_dynamic_quant(tw_pypto_lowering *l)
{
    size_t scale, result = tw_pypto_quantize_rows(l->chain, tw_pypto_input(l, 0),
                                                  tw_node_output(l->graph, l->node, 0)->dtype, &scale);
    if (l->node->output_count > 1)
        l->values[l->node->outputs[1]] = tw_pypto_cast(l->chain, scale, tw_node_output(l->graph, l->node, 1)->dtype);
    return result;
}
