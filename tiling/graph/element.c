/* What each elementwise operator does to one element, as ONNX defines it. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "tiling/core/arithmetic.h"
#include "tiling/graph/fold.h"

static double clamp(double value, double low, double high)
{
    double raised = value < low ? low : value;
    return raised > high ? high : raised;
}

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double gelu(const tw_node *node, double x)
{
    const tw_attr *form = tw_node_attr(node, "approximate");
    if (form && strcmp(form->text, "tanh") == 0)
        return x / 2 * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
    return x / 2 * (1 + erf(x * M_SQRT1_2));
}

double tw_element_real(tw_op op, const tw_node *node, double a, double b)
{
    /* clang-format off */
    switch (op) {
    case TW_OP_ABS: return fabs(a);
    case TW_OP_ADD: return a + b;
    case TW_OP_AND: return a != 0 && b != 0;
    case TW_OP_CAST: return a;
    case TW_OP_CEIL: return ceil(a);
    case TW_OP_CLIP: return clamp(a, tw_node_float(node, "min", -INFINITY), tw_node_float(node, "max", INFINITY));
    case TW_OP_COS: return cos(a);
    case TW_OP_DIV: return a / b;
    case TW_OP_ELU: return a < 0 ? tw_node_float(node, "alpha", 1) * expm1(a) : a;
    case TW_OP_EQUAL: return a == b;
    case TW_OP_ERF: return erf(a);
    case TW_OP_EXP: return exp(a);
    case TW_OP_FLOOR: return floor(a);
    case TW_OP_GELU: return gelu(node, a);
    case TW_OP_GREATER: return a > b;
    case TW_OP_GREATER_OR_EQUAL: return a >= b;
    case TW_OP_HARD_SIGMOID: return clamp(tw_node_float(node, "alpha", 0) * a + tw_node_float(node, "beta", 0), 0, 1);
    case TW_OP_HARD_SWISH: return a * clamp(a / 6 + 0.5, 0, 1);
    case TW_OP_IS_INF: return isinf(a) && tw_node_int(node, a < 0 ? "detect_negative" : "detect_positive", 1);
    case TW_OP_IS_NAN: return isnan(a) != 0;
    case TW_OP_LEAKY_RELU: return a < 0 ? tw_node_float(node, "alpha", 0) * a : a;
    case TW_OP_LESS: return a < b;
    case TW_OP_LESS_OR_EQUAL: return a <= b;
    case TW_OP_LOG: return log(a);
    case TW_OP_MAX: return a > b || isnan(a) ? a : b;
    case TW_OP_MIN: return a < b || isnan(a) ? a : b;
    case TW_OP_MISH: return a * tanh(softplus(a));
    case TW_OP_MOD: return tw_node_int(node, "fmod", 0) ? fmod(a, b) : a - b * floor(a / b);
    case TW_OP_MUL: return a * b;
    case TW_OP_NEG: return -a;
    case TW_OP_NOT: return a == 0;
    case TW_OP_OR: return a != 0 || b != 0;
    case TW_OP_POW: return pow(a, b);
    case TW_OP_PRELU: return a < 0 ? a * b : a;
    case TW_OP_RECIPROCAL: return 1 / a;
    case TW_OP_RELU: return a < 0 ? 0 : a;
    case TW_OP_ROUND: return nearbyint(a);
    case TW_OP_SIGMOID: return 1 / (1 + exp(-a));
    case TW_OP_SIGN: return (a > 0) - (a < 0);
    case TW_OP_SIN: return sin(a);
    case TW_OP_SOFTPLUS: return softplus(a);
    case TW_OP_SQRT: return sqrt(a);
    case TW_OP_SUB: return a - b;
    case TW_OP_TANH: return tanh(a);
    case TW_OP_XOR: return (a != 0) != (b != 0);
    default: break;
    }
    /* clang-format on */
    assert(false && "an elementwise operator needs its arithmetic here");
    return NAN;
}

tw_op tw_reduction_step(tw_op reduction)
{
    static const tw_op steps[TW_OP_COUNT] = {
        [TW_OP_ARG_MAX] = TW_OP_MAX,     [TW_OP_ARG_MIN] = TW_OP_MIN,     [TW_OP_GLOBAL_AVERAGE_POOL] = TW_OP_ADD,
        [TW_OP_REDUCE_MAX] = TW_OP_MAX,  [TW_OP_REDUCE_MEAN] = TW_OP_ADD, [TW_OP_REDUCE_MIN] = TW_OP_MIN,
        [TW_OP_REDUCE_PROD] = TW_OP_MUL, [TW_OP_REDUCE_SUM] = TW_OP_ADD,
    };
    assert(steps[reduction] != TW_OP_UNKNOWN);
    return steps[reduction];
}

static int64_t wrapping_sub(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static int64_t modulo(const tw_node *node, int64_t a, int64_t b)
{
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) && !tw_node_int(node, "fmod", 0) ? rest + b : rest;
}

bool tw_element_integer(tw_op op, const tw_node *node, int64_t a, int64_t b, int64_t *out_result)
{
    /* clang-format off */
    switch (op) {
    case TW_OP_ABS: *out_result = a < 0 ? wrapping_sub(0, a) : a; break;
    case TW_OP_ADD: *out_result = (int64_t)((uint64_t)a + (uint64_t)b); break;
    case TW_OP_CAST: *out_result = a; break;
    case TW_OP_DIV: *out_result = b == 0 ? 0 : b == -1 ? wrapping_sub(0, a) : a / b; break;
    case TW_OP_EQUAL: *out_result = a == b; break;
    case TW_OP_MAX: *out_result = tw_max(a, b); break;
    case TW_OP_MIN: *out_result = tw_min(a, b); break;
    case TW_OP_MOD: *out_result = modulo(node, a, b); break;
    case TW_OP_MUL: *out_result = (int64_t)((uint64_t)a * (uint64_t)b); break;
    case TW_OP_NEG: *out_result = wrapping_sub(0, a); break;
    case TW_OP_SUB: *out_result = wrapping_sub(a, b); break;
    default: return false;
    }
    /* clang-format on */
    return true;
}
