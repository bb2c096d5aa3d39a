/*
 * Evaluates a constraint over a box of points at once, by interval arithmetic. That lets a walk discard whole
 * regions of a space, and a single point is just the smallest box.
 */
#include <math.h>
#include <string.h>

#include "tiling/tuner/constraint.h"
#include "tiling/tuner/expression.h"

/* Holds every value that an expression takes in the box, leaving out points at which it raises an error. */
typedef struct {
    double low, high; /* Unbounded may also hide text. */
    const char *text; /* Set if it is this one string. */
} range;

typedef struct {
    const tw_level *low, *high;
} box;

static const range anything = {-INFINITY, INFINITY};
static const range nothing = {INFINITY, -INFINITY};

static range evaluate(const tw_expression *node, const box *within);

static bool is_empty(range r)
{
    return r.low > r.high;
}

static bool is_single(range r)
{
    return r.low == r.high;
}

static bool may_be_true(range r)
{
    return r.text ? *r.text != '\0' : !is_empty(r) && (r.low != 0 || r.high != 0);
}

static bool may_be_false(range r)
{
    return r.text ? *r.text == '\0' : r.low <= 0 && r.high >= 0;
}

static range truth(bool may_hold, bool may_fail)
{
    return may_hold || may_fail ? (range){may_fail ? 0 : 1, may_hold ? 1 : 0} : nothing;
}

static range negation(range r)
{
    return truth(may_be_false(r), may_be_true(r));
}

static range either(range a, range b)
{
    if (is_empty(a) || is_empty(b))
        return is_empty(a) ? b : a;
    return (range){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static range between(const tw_setting *low, const tw_setting *high)
{
    if (high->kind != TW_SETTING_TEXT)
        return (range){low->number, high->number};
    return (range){-INFINITY, INFINITY, low == high ? low->text : NULL};
}

static double modulo(double a, double b)
{
    /* Integer division is many times faster than fmod. */
    bool are_integers = fabs(a) < 0x1p53 && fabs(b) < 0x1p53 && b != 0 && a == floor(a) && b == floor(b);
    double rest = are_integers ? (double)((int64_t)a % (int64_t)b) : fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double apply_to_bits(tw_join join, double a, double b)
{
    if (a != floor(a) || b != floor(b) || fabs(a) > 0x1p62 || fabs(b) > 0x1p62)
        return NAN;
    if (join == TW_JOIN_SHIFT_LEFT || join == TW_JOIN_SHIFT_RIGHT)
        return b < 0 ? NAN : floor(a * exp2(join == TW_JOIN_SHIFT_LEFT ? b : -fmin(b, 64)));
    int64_t x = (int64_t)a, y = (int64_t)b;
    return (double)(join == TW_JOIN_BIT_AND ? x & y : join == TW_JOIN_BIT_OR ? x | y : x ^ y);
}

/* Not finite where Python raises an error. */
static double apply(tw_join join, double a, double b)
{
    switch (join) {
    case TW_JOIN_ADD:
        return a + b;
    case TW_JOIN_SUBTRACT:
        return a - b;
    case TW_JOIN_MULTIPLY:
        return a * b;
    case TW_JOIN_DIVIDE:
        return a / b;
    case TW_JOIN_FLOOR_DIVIDE:
        return nearbyint((a - modulo(a, b)) / b);
    case TW_JOIN_MODULO:
        return modulo(a, b);
    case TW_JOIN_POWER:
        return pow(a, b);
    case TW_JOIN_MIN:
        return fmin(a, b);
    case TW_JOIN_MAX:
        return fmax(a, b);
    default:
        return apply_to_bits(join, a, b);
    }
}

/* Whether the operation moves one way with each operand, so that its extremes are at the corners. */
static bool is_monotonic(tw_join join, range a, range b)
{
    if (join == TW_JOIN_DIVIDE || join == TW_JOIN_FLOOR_DIVIDE)
        return b.low > 0 || b.high < 0;
    if (join == TW_JOIN_POWER)
        return a.low > 0 || (a.low == 0 && b.low > 0);
    if (join == TW_JOIN_MODULO)
        return is_single(b) && apply(TW_JOIN_FLOOR_DIVIDE, a.low, b.low) == apply(TW_JOIN_FLOOR_DIVIDE, a.high, b.low);
    return join != TW_JOIN_BIT_AND && join != TW_JOIN_BIT_OR && join != TW_JOIN_BIT_XOR;
}

static range combine(tw_join join, range a, range b)
{
    if (is_empty(a) || is_empty(b) || a.text || b.text)
        return nothing;
    if (is_single(a) && is_single(b)) {
        double value = apply(join, a.low, b.low);
        return isfinite(value) ? (range){value, value} : nothing;
    }
    if (join == TW_JOIN_MODULO && a.low >= 0 && a.high < b.low)
        return a;
    if (!is_monotonic(join, a, b))
        return join == TW_JOIN_MODULO ? either(b, (range){0, 0}) : anything;
    range result = nothing;
    for (int corner = 0; corner < 4; corner++) {
        double value = apply(join, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        if (!isfinite(value))
            return anything;
        result.low = value < result.low ? value : result.low;
        result.high = value > result.high ? value : result.high;
    }
    return result;
}

static range compare(tw_join join, range a, range b)
{
    if (is_empty(a) || is_empty(b))
        return nothing;
    if (a.text && b.text) {
        int order = strcmp(a.text, b.text);
        return compare(join, (range){order, order}, (range){0, 0});
    }
    if ((a.text && is_single(b)) || (b.text && is_single(a)))
        return truth(join == TW_JOIN_NOT_EQUAL, join == TW_JOIN_EQUAL);
    switch (join) {
    case TW_JOIN_EQUAL:
        return truth(a.low <= b.high && b.low <= a.high, a.low != b.high || b.low != a.high);
    case TW_JOIN_NOT_EQUAL:
        return negation(compare(TW_JOIN_EQUAL, a, b));
    case TW_JOIN_LESS:
        return truth(a.low < b.high, a.high >= b.low);
    case TW_JOIN_LESS_EQUAL:
        return truth(a.low <= b.high, a.high > b.low);
    default:
        return compare(join == TW_JOIN_GREATER ? TW_JOIN_LESS : TW_JOIN_LESS_EQUAL, b, a);
    }
}

static range membership(range value, const tw_expression *list, const box *within)
{
    bool may_be_in = false, may_be_out = !is_empty(value);
    for (const tw_expression *item = list->first; item; item = item->next) {
        range equal = compare(TW_JOIN_EQUAL, value, evaluate(item, within));
        if (is_empty(equal))
            return nothing;
        may_be_in |= may_be_true(equal);
        may_be_out &= may_be_false(equal);
    }
    return list->join == TW_JOIN_IN ? truth(may_be_in, may_be_out) : truth(may_be_out, may_be_in);
}

static range evaluate_comparison(const tw_expression *node, const box *within)
{
    bool may_hold = true, may_fail = false;
    range left = evaluate(node->first, within);
    for (const tw_expression *operand = node->first->next; operand && may_hold; operand = operand->next) {
        bool is_list = operand->kind == TW_EXPR_LIST;
        range right = is_list ? nothing : evaluate(operand, within);
        range step = is_list ? membership(left, operand, within) : compare(operand->join, left, right);
        may_hold = may_be_true(step);
        may_fail |= may_be_false(step);
        left = right;
    }
    return truth(may_hold, may_fail);
}

/* As in Python, `and` and `or` give the operand that settles them, and evaluate none after it. */
static range evaluate_logic(const tw_expression *node, const box *within)
{
    bool is_and = node->kind == TW_EXPR_AND;
    range result = nothing;
    for (const tw_expression *operand = node->first;; operand = operand->next) {
        range value = evaluate(operand, within);
        if (!operand->next || !(is_and ? may_be_true(value) : may_be_false(value)))
            return either(result, value);
        if (is_and ? may_be_false(value) : may_be_true(value))
            result = either(result, is_and && isfinite(value.low) ? (range){0, 0} : value);
    }
}

static range evaluate_function(tw_expression_kind kind, range r)
{
    if (is_empty(r) || r.text)
        return nothing;
    if (kind == TW_EXPR_NEGATE)
        return (range){-r.high, -r.low};
    if (kind == TW_EXPR_ABS)
        return (range){fmax(0, fmax(r.low, -r.high)), fmax(r.high, -r.low)};
    double (*rounded)(double) = kind == TW_EXPR_INT ? trunc : kind == TW_EXPR_FLOOR ? floor : ceil;
    return (range){rounded(r.low), rounded(r.high)};
}

static range evaluate(const tw_expression *node, const box *within)
{
    switch (node->kind) {
    case TW_EXPR_CONSTANT:
        return between(node->values, node->values);
    case TW_EXPR_PARAMETER:
        return between(&node->values[within->low[node->parameter]], &node->values[within->high[node->parameter]]);
    case TW_EXPR_ARITHMETIC: {
        range result = evaluate(node->first, within);
        for (const tw_expression *operand = node->first->next; operand; operand = operand->next)
            result = combine(operand->join, result, evaluate(operand, within));
        return result;
    }
    case TW_EXPR_COMPARISON:
        return evaluate_comparison(node, within);
    case TW_EXPR_AND:
    case TW_EXPR_OR:
        return evaluate_logic(node, within);
    case TW_EXPR_NOT:
        return negation(evaluate(node->first, within));
    case TW_EXPR_CHOICE: {
        range condition = evaluate(node->first->next, within);
        return either(may_be_true(condition) ? evaluate(node->first, within) : nothing,
                      may_be_false(condition) ? evaluate(node->first->next->next, within) : nothing);
    }
    default:
        return evaluate_function(node->kind, evaluate(node->first, within));
    }
}

bool tw_constraint_may_hold(const tw_constraint *constraint, const tw_level *low, const tw_level *high)
{
    return may_be_true(evaluate(constraint->root, &(box){low, high}));
}
