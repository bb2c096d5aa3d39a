/* The tree of a constraint, shared by its parser and its evaluator. */
#ifndef TW_TUNER_EXPRESSION_H
#define TW_TUNER_EXPRESSION_H

#include "tiling/tuner/parameter.h"

typedef enum {
    TW_EXPR_CONSTANT,
    TW_EXPR_PARAMETER,
    TW_EXPR_LIST,       /* Only after `in`, or as the argument of min or max. */
    TW_EXPR_ARITHMETIC, /* Operands joined left to right. A run is one node, so only nesting deepens the tree. */
    TW_EXPR_COMPARISON, /* Each operand is compared with the one before. */
    TW_EXPR_AND,
    TW_EXPR_OR,
    TW_EXPR_NOT,
    TW_EXPR_CHOICE, /* Three operands: `first if second else third`. */
    TW_EXPR_NEGATE,
    TW_EXPR_ABS,
    TW_EXPR_INT,
    TW_EXPR_FLOOR,
    TW_EXPR_CEIL,
} tw_expression_kind;

typedef enum {
    TW_JOIN_NONE,
    TW_JOIN_ADD,
    TW_JOIN_SUBTRACT,
    TW_JOIN_MULTIPLY,
    TW_JOIN_DIVIDE,
    TW_JOIN_FLOOR_DIVIDE,
    TW_JOIN_MODULO,
    TW_JOIN_POWER,
    TW_JOIN_MIN,
    TW_JOIN_MAX,
    TW_JOIN_BIT_AND,
    TW_JOIN_BIT_OR,
    TW_JOIN_BIT_XOR,
    TW_JOIN_SHIFT_LEFT,
    TW_JOIN_SHIFT_RIGHT,
    TW_JOIN_EQUAL,
    TW_JOIN_NOT_EQUAL,
    TW_JOIN_LESS,
    TW_JOIN_LESS_EQUAL,
    TW_JOIN_GREATER,
    TW_JOIN_GREATER_EQUAL,
    TW_JOIN_IN,
    TW_JOIN_NOT_IN,
} tw_join;

typedef struct tw_expression {
    tw_expression_kind kind;
    tw_join join;                /* How it joins the operand before it. */
    struct tw_expression *first; /* Its first operand. */
    struct tw_expression *next;  /* The next operand of its parent. */
    const tw_setting *values;    /* A constant's value, or all those of a parameter. */
    size_t parameter;
    size_t offset; /* Where it starts in the text. */
} tw_expression;

#endif
