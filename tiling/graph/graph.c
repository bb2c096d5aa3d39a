#include "tiling/graph/graph.h"

#include <math.h>
#include <string.h>

const char *const tw_quant_scheme_names[] = {"auto", "none", "w8a8", "w8a16", "w4a16", "w4a8", "fp8", "mxfp8", NULL};

static tw_status add_symbol(tw_arena *arena, tw_map *seen, const char *symbol, tw_names *symbols, tw_error *err)
{
    size_t *slot = tw_map_slot(seen, arena, symbol, strlen(symbol));
    if (slot && *slot != TW_NONE)
        return TW_OK;
    const char **item = TW_PUSH(arena, symbols);
    if (!slot || !item)
        return tw_fail_memory(err);
    *item = symbol;
    *slot = symbols->count;
    return TW_OK;
}

tw_status tw_graph_symbols(tw_arena *arena, const tw_graph *graph, tw_names *out_symbols, tw_error *err)
{
    tw_map seen = {0};
    *out_symbols = (tw_names){0};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const tw_declared *input = &graph->inputs.items[i];
        for (size_t axis = 0; input->symbols && axis < input->tensor.shape.rank; axis++) {
            if (input->symbols[axis])
                TW_TRY(add_symbol(arena, &seen, input->symbols[axis], out_symbols, err));
        }
    }
    return TW_OK;
}

tw_scalar tw_scalar_of_real(double value, tw_dtype dtype)
{
    if (tw_dtype_is_float(dtype))
        return (tw_scalar){.real = dtype == TW_FLOAT64 ? value : (double)(float)value};
    if (dtype == TW_BOOL)
        return (tw_scalar){.integer = value != 0};
    if (isnan(value))
        return (tw_scalar){0};
    return tw_scalar_of_integer(value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value, dtype);
}

tw_scalar tw_scalar_of_integer(int64_t value, tw_dtype dtype)
{
    const tw_dtype_info *info = &tw_dtypes[dtype];
    if (info->kind == TW_KIND_FLOAT || info->kind == TW_KIND_BOOL)
        return tw_scalar_of_real((double)value, dtype);
    if (info->kind == TW_KIND_OTHER || info->bits == 64)
        return (tw_scalar){.integer = value};
    int64_t range = INT64_C(1) << info->bits;
    int64_t low = value & (range - 1);
    return (tw_scalar){.integer = info->kind == TW_KIND_SIGNED && low >= range / 2 ? low - range : low};
}

size_t tw_tensor_attrs(tw_arena *arena, const tw_declared *tensor, tw_attr out_attrs[3])
{
    const tw_shape *shape = &tensor->tensor.shape;
    const int64_t *dims = tw_arena_copy(arena, shape->dims, shape->rank, sizeof *dims);
    size_t count = tensor->elements ? (size_t)tw_shape_elements(shape) : 0;
    const void *values = tensor->elements ? tw_arena_copy(arena, tensor->elements, count, sizeof(tw_scalar)) : dims;
    if (!dims || !values)
        return 0;
    out_attrs[0] = TW_STRING_ATTR("dtype", tw_dtype_name(tensor->tensor.dtype));
    out_attrs[1] = TW_INTS_ATTR("shape", dims, shape->rank);
    if (!tensor->elements)
        return 2;
    out_attrs[2] = tw_dtype_is_float(tensor->tensor.dtype) ? (tw_attr){"value", TW_ATTR_FLOATS, count, .floats = values}
                                                           : TW_INTS_ATTR("value", values, count);
    return 3;
}
