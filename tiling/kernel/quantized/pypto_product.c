/* Which calls a quantised or grouped product is in PyPTO. */
#include "tiling/kernel/quantized/pypto_product.h"

#include <math.h>

#include "tiling/backend/pypto/quantize.h"
#include "tiling/core/arithmetic.h"
#include "tiling/graph/quantized.h"
#include "tiling/kernel/matmul/cost.h"

/* A turn of the loop over a group's rows takes at most this many. */
enum { MOST_TURN_ROWS = 256 };

/* Whether the FixPipe does all the scaling, from a tensor that the host packs. */
static bool fixpipe_scales(const tw_product_form *form)
{
    return !form->groups && form->a.dtype == TW_INT8 && !form->a.scaling && form->b.scaling == TW_SCALE_LINE &&
           form->matmul.out_dtype == TW_FLOAT16 && (!form->matmul.has_bias || form->matmul.bias_dtype == TW_INT32);
}

/* NULL if it can be written. */
static const char *obstacle_of(const tw_product_form *form)
{
    bool is_weight_only = tw_product_is_weight_only(form), is_microscaled = tw_product_is_microscaled(form);
    bool has_groups = form->a.scaling == TW_SCALE_GROUP || form->b.scaling == TW_SCALE_GROUP;

    if (form->stranger)
        return "this work after the product";
    if (form->matmul.batch != 1 || form->matmul.rank != 2 || form->matmul.a_format || form->matmul.out_format)
        return "batch axes or fractals in A or the result";
    if (form->b.dtype == TW_INT4 || form->b.dtype == TW_UINT4)
        return "4-bit integers, which PyPTO cannot take from torch";
    if (form->b.scaling && !tw_dtype_is_float(form->b.scale_dtype) && !fixpipe_scales(form))
        return "packed scales that the FixPipe does not apply alone";
    if (is_weight_only && (form->has_swiglu || form->quantize || form->matmul.b_format))
        return "a weight that is widened from fractals, or beside SwiGLU or a quantised result";
    if (is_weight_only)
        return form->matmul.k % tw_max(form->b.group, 1) != 0 || form->b.shares_columns
                   ? "scales for uneven or square blocks"
                   : NULL;
    if (tw_dtypes[form->a.dtype].bits != tw_dtypes[form->b.dtype].bits)
        return "operands of two widths";
    if (form->a.zero != TW_NONE || form->b.zero != TW_NONE)
        return "zero points of a product of quantised operands";
    if (is_microscaled)
        return form->matmul.k % (2 * TW_MX_GROUP) != 0 ? "microscales that do not come in pairs" : NULL;
    return has_groups ? "scales by group on a product of quantised operands" : NULL;
}

static void place_work(tw_pypto_product *p)
{
    const tw_product_form *form = &p->form;
    tw_matmul *matmul = &p->matmul;
    bool is_scaled = form->b.scaling && matmul->out_dtype != TW_INT32, is_float = tw_dtype_is_float(form->a.dtype);

    matmul->is_scaled_mm = tw_product_is_microscaled(form);
    if (tw_product_is_weight_only(form)) {
        p->place = TW_CHAIN_BEFORE;
        matmul->b_dtype = matmul->dtype;
    } else if (fixpipe_scales(form)) {
        matmul->has_scale = matmul->has_channel_scale = true;
    } else if (form->has_swiglu || (matmul->is_scaled_mm ? tw_dtype_is_quantized(matmul->out_dtype) : is_scaled)) {
        p->place = TW_CHAIN_AFTER;
        p->extras.passes = 1;
        matmul->out_dtype = is_float ? TW_FLOAT32 : TW_INT32;
        matmul->has_bias &= !is_float && matmul->bias_dtype == TW_INT32;
        matmul->bias_dtype = matmul->has_bias ? TW_INT32 : TW_DTYPE_UNSET;
        matmul->has_relu = false;
    }
}

/* PyPTO works on whole views, however few of their rows are valid, so a view is not much larger than a usual group. */
static void count_turns(tw_pypto_product *p)
{
    const tw_product_form *form = &p->form;
    tw_matmul *matmul = &p->matmul;
    double halves = 1 + form->has_swiglu;
    tw_group_sizes sizes;

    p->turns = 1;
    if (!form->groups)
        return;
    tw_row_groups groups = tw_row_groups_of(tw_workload_lead(p->workload), matmul->m, form->groups, &sizes);
    double usual = groups.total_rows / tw_larger(groups.active, 1);
    p->extras.groups = groups;
    int64_t most = tw_min(tw_min(sizes.largest, (int64_t)ceil(usual + 2 * sqrt(usual))), MOST_TURN_ROWS);
    matmul->m = tw_round_up(tw_max(most, 1), TW_FRACTAL_SIDE);
    matmul->n >>= form->has_swiglu;
    matmul->batch = matmul->a_batch = matmul->b_batch = form->groups;
    p->turns = tw_matmul_rows_of(matmul, matmul->m).blocks;
    p->products = halves * p->turns;
    p->extras.groups = (tw_row_groups){1, &matmul->m, &p->products, halves * groups.total_rows, halves * groups.active};
}

/* TW_NONE for an operand that is left out; a number for a constant. */
static size_t load(tw_pypto_product *p, size_t value, tw_shape shape, size_t port)
{
    if (value == TW_NONE)
        return TW_NONE;
    const tw_value *given = &p->workload->graph.values[tw_value_before_views(&p->workload->graph, value)];
    tw_dtype dtype = given->tensor.dtype;
    if (!tw_value_is_load(given))
        return tw_pypto_number(
            &p->chain, tw_dtype_is_float(dtype) ? given->elements->real : (double)given->elements->integer, dtype);
    return tw_pypto_load(&p->chain, &(tw_tensor){shape, dtype}, port);
}

static tw_shape row_of(const tw_pypto_product *p, tw_scaling scaling)
{
    return (tw_shape){2, {1, scaling == TW_SCALE_TENSOR ? 1 : p->matmul.n}};
}

/* The weight as it is stored; with scales by group, K is two axes, and the scales lie alike. */
static size_t widen_weight(tw_pypto_product *p)
{
    const tw_scaled_operand *b = &p->form.b;
    int64_t k = p->matmul.k, n = p->matmul.n, columns = b->scaling == TW_SCALE_TENSOR ? 1 : n, groups = k / b->group;
    bool is_turned = p->matmul.transpose_b;
    tw_shape weight = {2, {is_turned ? n : k, is_turned ? k : n}},
             scale = {2, {is_turned ? columns : 1, is_turned ? 1 : columns}};

    if (b->scaling == TW_SCALE_GROUP) {
        weight = is_turned ? (tw_shape){3, {n, groups, b->group}} : (tw_shape){3, {groups, b->group, n}};
        scale = is_turned ? (tw_shape){3, {n, groups, 1}} : (tw_shape){3, {groups, 1, n}};
    }
    size_t stored = load(p, b->value, weight, TW_PORT_B), scales = load(p, b->scale, scale, TW_PORT_B_SCALE);
    size_t wide = tw_pypto_dequantize(&p->chain, stored, scales, load(p, b->zero, scale, TW_PORT_B_ZERO));
    return tw_pypto_convert(&p->chain, wide, p->matmul.dtype);
}

static size_t scale_sums(tw_pypto_product *p, size_t half, size_t a_scale)
{
    const tw_product_form *form = &p->form;
    tw_pypto_chain *chain = &p->chain;
    size_t x =
        tw_pypto_load(chain, &(tw_tensor){{2, {p->matmul.m, p->matmul.n}}, p->matmul.out_dtype}, TW_PORT_SUMS + half);

    x = tw_pypto_convert(chain, x, TW_FLOAT32);
    if (!p->matmul.is_scaled_mm)
        x = tw_pypto_combine(chain, "mul", x,
                             load(p, form->b.scale, row_of(p, form->b.scaling), TW_PORT_B_SCALE + half));
    x = tw_pypto_combine(chain, "mul", x, a_scale);
    if (!p->matmul.has_bias)
        x = tw_pypto_combine(chain, "add", x, load(p, form->bias, row_of(p, TW_SCALE_LINE), TW_PORT_BIAS + half));
    return x;
}

static size_t quantize_result(tw_pypto_product *p, size_t x)
{
    const tw_node *node = p->form.quantize;
    tw_shape shape = row_of(p, tw_node_attr(node, "axis") ? TW_SCALE_LINE : TW_SCALE_TENSOR);
    size_t scale = load(p, node->inputs[1], shape, TW_PORT_OUT_SCALE);
    size_t zero = load(p, tw_node_has_input(node, 2) ? node->inputs[2] : TW_NONE, shape, TW_PORT_OUT_ZERO);

    return tw_pypto_quantize(&p->chain, x, scale, zero, p->form.matmul.out_dtype);
}

static size_t finish_sums(tw_pypto_product *p)
{
    const tw_product_form *form = &p->form;
    tw_pypto_chain *chain = &p->chain;
    tw_dtype dtype = form->matmul.out_dtype;
    tw_shape tokens = {2, {form->a.scaling == TW_SCALE_TENSOR ? 1 : p->matmul.m, 1}};
    size_t a_scale = p->matmul.is_scaled_mm ? TW_NONE : load(p, form->a.scale, tokens, TW_PORT_A_SCALE);
    size_t x = scale_sums(p, 0, a_scale), row_scale;

    if (form->matmul.has_relu)
        x = TW_PYPTO_CALL(chain, "relu", TW_PYPTO_INPUTS(x));
    if (form->has_swiglu) {
        x = tw_pypto_combine(chain, "mul", x, TW_PYPTO_CALL(chain, "sigmoid", TW_PYPTO_INPUTS(x)));
        x = tw_pypto_combine(chain, "mul", x, scale_sums(p, 1, a_scale));
    }
    if (form->quantize)
        return quantize_result(p, x);
    if (!tw_dtype_is_quantized(dtype))
        return tw_pypto_convert(chain, x, dtype);
    if (!form->has_swiglu)
        return tw_pypto_quantize(chain, x, TW_NONE, TW_NONE, dtype);
    x = tw_pypto_quantize_rows(chain, x, dtype, &row_scale);
    if (p->workload->graph.output_count > 1)
        tw_pypto_store(chain, row_scale, TW_PORT_ROW_SCALE);
    return x;
}

tw_status tw_pypto_product_init(tw_pypto_product *product, tw_arena *arena, const tw_tiling_context *context,
                                tw_error *err)
{
    *product =
        (tw_pypto_product){.workload = context->workload, context->target, tw_product_form_of(context->workload)};
    const tw_product_form *form = &product->form;
    const char *obstacle = obstacle_of(form);
    if (obstacle)
        return tw_fail(err, TW_UNSUPPORTED, "no PyPTO kernel is written for %s; the ascendc backend tiles it",
                       obstacle);
    if (context->target->cube_cores <= 0 ||
        tw_shape_elements(&tw_node_input(&context->workload->graph, tw_workload_lead(context->workload), 0)->shape) ==
            0 ||
        form->matmul.n == 0)
        return tw_fail(err, TW_UNSUPPORTED, "PyPTO needs cube cores for a product, and operands that are not empty");
    product->matmul = form->matmul;
    product->matmul.extras = &product->extras;
    place_work(product);
    count_turns(product);
    product->extras.b_bytes = tw_matmul_element_bytes(&product->matmul);
    if (product->place == TW_NO_CHAIN)
        return TW_OK;
    tw_pypto_chain *chain = &product->chain;
    tw_pypto_chain_init(chain, arena, context->target);
    tw_pypto_store(chain, product->place == TW_CHAIN_BEFORE ? widen_weight(product) : finish_sums(product),
                   TW_PORT_RESULT);
    tw_status status = tw_pypto_chain_finish(chain, err);
    return status == TW_INFEASIBLE ? (err->status = TW_UNSUPPORTED) : status;
}
