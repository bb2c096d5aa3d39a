/* Recursive descent with Python's precedence. Each function returns NULL once the parser's error is set. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tiling/core/arithmetic.h"
#include "tiling/core/suggest.h"
#include "tiling/tuner/constraint.h"
#include "tiling/tuner/expression.h"

typedef struct {
    tw_arena *arena;
    const tw_parameter *parameters;
    size_t parameter_count;
    tw_constraint *constraint;
    const char *at; /* The next token: spaces are skipped after each one. */
    int depth;
    tw_error *err;
} parser;

typedef struct {
    const char *token;
    tw_join join;
} infix;

/* Loosest first. Within a row, a token comes before any that it starts with. */
static const struct {
    tw_expression_kind kind;
    infix operators[9];
} precedences[] = {
    {TW_EXPR_OR, {{"or"}}},
    {TW_EXPR_AND, {{"and"}}},
    {TW_EXPR_COMPARISON,
     {{"==", TW_JOIN_EQUAL},
      {"!=", TW_JOIN_NOT_EQUAL},
      {"<=", TW_JOIN_LESS_EQUAL},
      {">=", TW_JOIN_GREATER_EQUAL},
      {"<", TW_JOIN_LESS},
      {">", TW_JOIN_GREATER},
      {"in", TW_JOIN_IN},
      {"not", TW_JOIN_NOT_IN}}},
    {TW_EXPR_ARITHMETIC, {{"|", TW_JOIN_BIT_OR}}},
    {TW_EXPR_ARITHMETIC, {{"^", TW_JOIN_BIT_XOR}}},
    {TW_EXPR_ARITHMETIC, {{"&", TW_JOIN_BIT_AND}}},
    {TW_EXPR_ARITHMETIC, {{"<<", TW_JOIN_SHIFT_LEFT}, {">>", TW_JOIN_SHIFT_RIGHT}}},
    {TW_EXPR_ARITHMETIC, {{"+", TW_JOIN_ADD}, {"-", TW_JOIN_SUBTRACT}}},
    {TW_EXPR_ARITHMETIC,
     {{"*", TW_JOIN_MULTIPLY}, {"//", TW_JOIN_FLOOR_DIVIDE}, {"/", TW_JOIN_DIVIDE}, {"%", TW_JOIN_MODULO}}},
};
enum { COMPARISON_PRECEDENCE = 2 };

static const struct {
    const char *name;
    tw_expression_kind kind;
    tw_join join; /* For a function of several arguments. */
} functions[] = {
    {"min", TW_EXPR_ARITHMETIC, TW_JOIN_MIN},
    {"max", TW_EXPR_ARITHMETIC, TW_JOIN_MAX},
    {"abs", TW_EXPR_ABS},
    {"int", TW_EXPR_INT},
    {"floor", TW_EXPR_FLOOR},
    {"ceil", TW_EXPR_CEIL},
    {"math.floor", TW_EXPR_FLOOR},
    {"math.ceil", TW_EXPR_CEIL},
};

/* Habits from C, and what Python has for them. */
static const struct {
    const char *token, *advice;
} slips[] = {
    {"&&", "write `and` for &&"},
    {"||", "write `or` for ||"},
    {"!", "write `not` for !"},
    {"=", "write == to compare"},
};

static tw_expression *parse_expression(parser *p);

static size_t offset_of(const parser *p)
{
    return (size_t)(p->at - p->constraint->text);
}

static tw_expression *fail_at(parser *p, size_t offset, const char *message)
{
    size_t column = 1;
    for (size_t i = 0; i < offset; i++)
        column += (p->constraint->text[i] & 0xc0) != 0x80; /* Characters, not UTF-8 bytes. */
    tw_error_set(p->err, TW_INVALID, "column %zu: %s", column, message);
    return NULL;
}

static tw_expression *fail_unexpected(parser *p, const char *expected)
{
    for (size_t i = 0; i < TW_COUNT(slips); i++)
        if (strncmp(p->at, slips[i].token, strlen(slips[i].token)) == 0)
            return fail_at(p, offset_of(p), slips[i].advice);
    return fail_at(p, offset_of(p), expected);
}

static tw_expression *fail_memory(parser *p)
{
    (void)tw_fail_memory(p->err);
    return NULL;
}

static bool is_name_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (c & 0x80);
}

static void advance(parser *p, size_t length)
{
    p->at += length;
    while (isspace((unsigned char)*p->at))
        p->at++;
}

static bool accept(parser *p, const char *token)
{
    size_t length = strlen(token);
    if (strncmp(p->at, token, length) != 0 || (is_name_byte(*token) && is_name_byte(p->at[length])))
        return false;
    if (strchr("&|", *token) && p->at[1] == *token)
        return false;
    advance(p, length);
    return true;
}

static tw_expression *new_node(parser *p, tw_expression_kind kind, size_t offset, tw_expression *first)
{
    tw_expression *node = TW_NEW(p->arena, tw_expression, 1);
    if (!node)
        return fail_memory(p);
    *node = (tw_expression){.kind = kind, .first = first, .offset = offset};
    p->constraint->cost++;
    return node;
}

static tw_expression *new_constant(parser *p, tw_setting value, size_t length)
{
    tw_expression *node = new_node(p, TW_EXPR_CONSTANT, offset_of(p), NULL);
    if (!node || !(node->values = tw_arena_copy(p->arena, &value, 1, sizeof value)))
        return fail_memory(p);
    advance(p, length);
    return node;
}

static tw_expression *parse_nested(parser *p, tw_expression *(*parse)(parser *))
{
    if (++p->depth > TW_MAX_CONSTRAINT_DEPTH)
        return fail_at(p, offset_of(p), "the expression is nested too deeply");
    tw_expression *node = parse(p);
    p->depth--;
    return node;
}

static tw_expression *parse_number(parser *p)
{
    char *end;
    double number = strtod(p->at, &end);
    if (!isfinite(number) || is_name_byte(*end) || *end == '.')
        return fail_at(p, offset_of(p), "expected a finite number, such as 1024 or 0.5");
    return new_constant(p, (tw_setting){TW_SETTING_NUMBER, number}, (size_t)(end - p->at));
}

static tw_expression *parse_string(parser *p)
{
    size_t length = strcspn(p->at + 1, *p->at == '"' ? "\"\\" : "'\\");
    if (p->at[length + 1] != *p->at)
        return fail_at(p, offset_of(p), "a string needs its closing quote, and cannot hold a backslash");
    const char *text = tw_arena_strndup(p->arena, p->at + 1, length);
    return text ? new_constant(p, (tw_setting){TW_SETTING_TEXT, .text = text}, length + 2) : fail_memory(p);
}

/* What follows an opening bracket. Without a comma, round brackets that may group do just that. */
static tw_expression *parse_items(parser *p, size_t offset, const char *closer, bool may_group)
{
    tw_expression *list = new_node(p, TW_EXPR_LIST, offset, NULL);
    if (!list)
        return NULL;
    bool separated = true;
    for (tw_expression **tail = &list->first; !accept(p, closer); tail = &(*tail)->next) {
        if (!separated)
            return fail_unexpected(p, "expected an operator, a comma or the closing bracket");
        if (!(*tail = parse_nested(p, parse_expression)))
            return NULL;
        separated = accept(p, ",");
    }
    return may_group && !separated && !list->first->next ? list->first : list;
}

static tw_expression *parse_call(parser *p, const char *name, size_t offset)
{
    size_t f = 0;
    while (f < TW_COUNT(functions) && strcmp(functions[f].name, name) != 0)
        f++;
    if (f == TW_COUNT(functions))
        return fail_at(p, offset, "unknown function; there are min, max, abs, int, floor and ceil");
    tw_expression *call = parse_items(p, offset, ")", false);
    if (!call)
        return NULL;
    bool takes_many = functions[f].join != TW_JOIN_NONE;
    if (takes_many && call->first && !call->first->next && call->first->kind == TW_EXPR_LIST)
        call->first = call->first->first;
    if (!call->first || (!takes_many && call->first->next))
        return fail_at(p, offset, takes_many ? "this function needs arguments" : "this function takes one argument");
    call->kind = functions[f].kind;
    for (tw_expression *argument = call->first->next; argument; argument = argument->next)
        argument->join = functions[f].join;
    return call;
}

static tw_expression *parse_name(parser *p)
{
    size_t offset = offset_of(p), length = 0;
    while (is_name_byte(p->at[length]) || p->at[length] == '.')
        length++;
    const char *name = tw_arena_strndup(p->arena, p->at, length);
    if (!name)
        return fail_memory(p);
    if (strcmp(name, "True") == 0 || strcmp(name, "False") == 0)
        return new_constant(p, (tw_setting){TW_SETTING_BOOL, *name == 'T'}, length);
    advance(p, length);
    if (accept(p, "("))
        return parse_call(p, name, offset);

    tw_suggestion suggestion = {.wanted = name};
    tw_suggestion_offer(&suggestion, "True");
    tw_suggestion_offer(&suggestion, "False");
    for (size_t i = 0; i < p->parameter_count; i++) {
        if (strcmp(p->parameters[i].name, name) != 0)
            continue;
        tw_expression *node = new_node(p, TW_EXPR_PARAMETER, offset, NULL);
        if (node) {
            node->parameter = i;
            node->values = p->parameters[i].values;
            p->constraint->parameters |= UINT64_C(1) << i;
        }
        return node;
    }
    for (size_t i = 0; i < p->parameter_count; i++)
        tw_suggestion_offer(&suggestion, p->parameters[i].name);
    const char *message =
        tw_suggestion_is_close(&suggestion)
            ? tw_arena_printf(p->arena, "no parameter is named %.64s; did you mean %s?", name, suggestion.nearest)
            : tw_arena_printf(p->arena, "no parameter is named %.64s", name);
    return message ? fail_at(p, offset, message) : fail_memory(p);
}

static tw_expression *parse_atom(parser *p)
{
    size_t offset = offset_of(p);
    if (isdigit((unsigned char)p->at[*p->at == '.']))
        return parse_number(p);
    if (*p->at == '"' || *p->at == '\'')
        return parse_string(p);
    if (is_name_byte(*p->at))
        return parse_name(p);
    if (accept(p, "("))
        return parse_items(p, offset, ")", true);
    if (accept(p, "["))
        return parse_items(p, offset, "]", false);
    if (accept(p, "{"))
        return parse_items(p, offset, "}", false);
    return fail_unexpected(p, "expected a parameter, a number, a string or a bracket");
}

static tw_expression *parse_signed(parser *p)
{
    size_t offset = offset_of(p);
    if (accept(p, "+"))
        return parse_nested(p, parse_signed);
    if (accept(p, "-")) {
        tw_expression *operand = parse_nested(p, parse_signed);
        return operand ? new_node(p, TW_EXPR_NEGATE, offset, operand) : NULL;
    }
    tw_expression *base = parse_atom(p);
    if (!base || !accept(p, "**"))
        return base;
    if (!(base->next = parse_nested(p, parse_signed)))
        return NULL;
    base->next->join = TW_JOIN_POWER;
    return new_node(p, TW_EXPR_ARITHMETIC, offset, base);
}

static const infix *accept_operator(parser *p, size_t precedence)
{
    for (const infix *candidate = precedences[precedence].operators; candidate->token; candidate++)
        if (accept(p, candidate->token))
            return candidate;
    return NULL;
}

static tw_expression *parse_negation(parser *p);

static tw_expression *parse_run(parser *p, size_t precedence);

/* An operand of the operators of this precedence. */
static tw_expression *parse_operand(parser *p, size_t precedence)
{
    if (precedence + 1 == COMPARISON_PRECEDENCE)
        return parse_negation(p);
    return precedence + 1 == TW_COUNT(precedences) ? parse_signed(p) : parse_run(p, precedence + 1);
}

static tw_expression *parse_run(parser *p, size_t precedence)
{
    tw_expression *first = parse_operand(p, precedence), *last = first;
    for (const infix *joiner; last && (joiner = accept_operator(p, precedence));) {
        if (joiner->join == TW_JOIN_NOT_IN && !accept(p, "in"))
            return fail_unexpected(p, "expected `in` after `not`");
        last = last->next = parse_operand(p, precedence);
        if (last)
            last->join = joiner->join;
    }
    if (!last)
        return NULL;
    return last == first ? first : new_node(p, precedences[precedence].kind, first->offset, first);
}

static tw_expression *parse_negation(parser *p)
{
    size_t offset = offset_of(p);
    if (!accept(p, "not"))
        return parse_run(p, COMPARISON_PRECEDENCE);
    tw_expression *operand = parse_nested(p, parse_negation);
    return operand ? new_node(p, TW_EXPR_NOT, offset, operand) : NULL;
}

static tw_expression *parse_expression(parser *p)
{
    tw_expression *value = parse_run(p, 0);
    if (!value || !accept(p, "if"))
        return value;
    tw_expression *condition = value->next = parse_run(p, 0);
    if (!condition)
        return NULL;
    if (!accept(p, "else"))
        return fail_unexpected(p, "expected `else`");
    condition->next = parse_nested(p, parse_expression);
    return condition->next ? new_node(p, TW_EXPR_CHOICE, value->offset, value) : NULL;
}

/* Finds what could never be evaluated: a list out of place, or arithmetic on text. */
static bool check_types(parser *p, const tw_expression *node, bool needs_number)
{
    bool follows_in = node->join == TW_JOIN_IN || node->join == TW_JOIN_NOT_IN;
    if (follows_in && (node->kind != TW_EXPR_LIST || node->next))
        return fail_at(p, node->offset, "`in` needs a list, such as [1, 2, 4], and ends its comparison");
    if (!follows_in && node->kind == TW_EXPR_LIST)
        return fail_at(p, node->offset, "a list can only follow `in`");
    /* Text sorts last, so if the first value is text they all are. */
    if (needs_number && node->values && node->values->kind == TW_SETTING_TEXT)
        return fail_at(p, node->offset, "this is text, and arithmetic needs a number");
    bool is_arithmetic = node->kind == TW_EXPR_ARITHMETIC || node->kind >= TW_EXPR_NEGATE;
    for (const tw_expression *operand = node->first; operand; operand = operand->next)
        if (!check_types(p, operand, is_arithmetic))
            return false;
    return true;
}

tw_status tw_constraint_parse(tw_arena *arena, const char *text, const tw_parameter *parameters, size_t parameter_count,
                              tw_constraint *out_constraint, tw_error *err)
{
    if (strlen(text) > TW_MAX_CONSTRAINT_BYTES)
        return tw_fail(err, TW_INVALID, "a constraint has at most %d bytes", TW_MAX_CONSTRAINT_BYTES);
    *out_constraint = (tw_constraint){.text = text};
    parser p = {arena, parameters, parameter_count, out_constraint, .at = text, .err = err};
    advance(&p, 0);
    tw_expression *root = parse_expression(&p);
    if (root && *p.at)
        root = fail_unexpected(&p, "expected an operator or the end of the constraint");
    if (!root || !check_types(&p, root, false))
        return err->status;
    out_constraint->root = root;
    return TW_OK;
}
