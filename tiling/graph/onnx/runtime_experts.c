/* ONNX Runtime's MoE and QMoE, as gating, a permutation and grouped matmuls. */
#include "tiling/graph/onnx/runtime.h"

enum { FIRST_WEIGHT = 2 };

/* The tokens in order of their experts, and how many each expert has. */
typedef struct {
    size_t rows, sizes;
} routed;

static bool is_quantized(const tw_inference *in)
{
    return tw_parameter_get(in, "expert_weight_bits") != NULL;
}

/* Where the inputs of a layer start: its weight, its scales if it has them, and its bias. */
static size_t inputs_of(const tw_inference *in, size_t layer)
{
    return FIRST_WEIGHT + layer * (is_quantized(in) ? 3 : 2);
}

/* Its weight is [experts, N, K], or in older files [experts, K, N]. */
static tw_status apply_layer(tw_inference *in, size_t layer, routed x, const char *activation, size_t *out_rows,
                             tw_error *err)
{
    size_t at = inputs_of(in, layer);
    if (!tw_has_operand(in, at) || (is_quantized(in) && !tw_has_operand(in, at + 1)))
        return tw_fail(err, TW_INVALID, "the weight of its layer %zu, or that weight's scale, is left out", layer + 1);
    TW_TRY(tw_need_rank(in, at, 3, 3, err));
    TW_TRY(in->binder->status);
    size_t weight = in->inputs[at], scale = TW_NONE;
    tw_shape shape = tw_operand(in, at)->shape;
    tw_dtype dtype = TW_DTYPE_UNSET;
    if (is_quantized(in)) {
        TW_TRY(tw_packed_dtype(tw_parameter_int(in, "expert_weight_bits"), &dtype, err));
        shape.dims[2] *= 8 / tw_dtypes[dtype].bits;
        weight = tw_emit_weight(in->binder, &shape, dtype);
        scale = in->inputs[at + 1];
    }
    bool is_transposed = shape.dims[2] == shape_of(in, x.rows).dims[1];
    *out_rows =
        tw_emit(in->binder, TW_OP_GROUPED_MATMUL,
                TW_VALUES(x.rows, weight, optional(in, inputs_of(in, layer + 1) - 1), scale, TW_NONE, x.sizes),
                (const tw_attr[]){TW_INT_ATTR("transB", is_transposed), TW_STRING_ATTR("activation", activation)},
                activation ? 2 : 1);
    return in->binder->status;
}

static size_t activate(tw_inference *in, size_t x)
{
    if (tw_parameter_is(in, "activation_type", "identity"))
        return x;
    if (tw_parameter_is(in, "activation_type", "relu"))
        return unary(in, TW_OP_RELU, x);
    return tw_parameter_is(in, "activation_type", "gelu") ? tw_emit_gelu(in, x, "tanh")
                                                          : named(in, "Swish", &x, 1, TW_NO_ATTRS);
}

static tw_status experts(tw_inference *in, tw_error *err)
{
    TW_TRY(tw_need_rank(in, 0, 2, 3, err));
    TW_TRY(tw_need_rank(in, 1, 2, 3, err));
    const tw_shape *shape = &in->outputs[0].shape, router = tw_operand(in, 1)->shape;
    int64_t count = router.dims[router.rank - 1], tokens = tw_shape_product(shape, 0, shape->rank - 1);
    size_t logits = reshape(in, in->inputs[1], &(tw_shape){2, {tokens, count}}), chosen[2], sorted[3], hidden, gate;
    size_t x = reshape(in, in->inputs[0], &(tw_shape){2, {tokens, shape->dims[shape->rank - 1]}});
    tw_emit_many(in->binder, TW_OP_MOE_GATING, &logits, 1,
                 TW_ATTRS(*tw_parameter_get(in, "k"),
                          TW_INT_ATTR("normalize", tw_parameter_int(in, "normalize_routing_weights"))),
                 TW_DTYPE_UNSET, chosen, TW_COUNT(chosen));
    tw_emit_many(in->binder, TW_OP_MOE_PERMUTE, TW_VALUES(x, chosen[1]), TW_ATTRS(TW_INT_ATTR("experts", count)),
                 TW_DTYPE_UNSET, sorted, TW_COUNT(sorted));
    const routed rows = {sorted[0], sorted[2]};
    bool has_gate = tw_has_operand(in, inputs_of(in, 2));
    bool is_fused = !has_gate && tw_parameter_is(in, "activation_type", "swiglu");
    TW_TRY(apply_layer(in, 0, rows, is_fused ? "swiglu" : NULL, &hidden, err));
    hidden = is_fused ? hidden : activate(in, hidden);
    if (has_gate) {
        TW_TRY(apply_layer(in, 2, rows, NULL, &gate, err));
        hidden = binary(in, TW_OP_MUL, hidden, gate);
    }
    TW_TRY(apply_layer(in, 1, (routed){hidden, rows.sizes}, NULL, &x, err));
    x = tw_emit(in->binder, TW_OP_MOE_UNPERMUTE, TW_VALUES(x, sorted[1], chosen[0]), TW_NO_ATTRS);
    return tw_rewritten(in, reshape(in, x, shape));
}

#define ROUTING                                                    \
    INT("k", .fallback = 1), FLAG("normalize_routing_weights", 0), \
        WORD("activation_type", CHOICES("relu", "gelu", "silu", "swiglu", "identity")), OTHERS_IGNORED

const tw_op_info tw_runtime_expert_ops[] = {
    {MICROSOFT("MoE"), 3, 8, experts, PARAMETERS(ROUTING)},
    {MICROSOFT("QMoE"), 4, 15, experts, PARAMETERS(ROUTING, INT("expert_weight_bits", .fallback = 4))},
    {0},
};
