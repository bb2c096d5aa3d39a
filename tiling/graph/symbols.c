#include "tiling/graph/symbols.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

/* Recursion is bounded by TW_MAX_SYMBOL_BYTES. */
typedef struct {
    const tw_symbols *symbols;
    const char *next;
    bool failed;
} expression;

static int64_t read_sum(expression *e);

static bool accept(expression *e, const char *token)
{
    e->next += strspn(e->next, " ");
    bool is_there = strncmp(e->next, token, strlen(token)) == 0;
    e->next += is_there ? strlen(token) : 0;
    return is_there;
}

static int64_t read_factor(expression *e)
{
    if (accept(e, "(")) {
        int64_t value = read_sum(e);
        e->failed |= !accept(e, ")");
        return value;
    }
    const char *start = e->next;
    while (isalnum((unsigned char)*e->next) || *e->next == '_')
        e->next++;
    size_t length = (size_t)(e->next - start), index = tw_map_get(&e->symbols->by_name, start, length);
    if (index != TW_NONE)
        return e->symbols->bindings->dims[index].extent;
    e->failed |= length == 0 || strspn(start, "0123456789") != length;
    return strtoll(start, NULL, 10);
}

static int64_t read_product(expression *e)
{
    int64_t value = read_factor(e);
    for (bool divides; !e->failed && ((divides = accept(e, "//")) || accept(e, "*"));) {
        int64_t factor = read_factor(e);
        e->failed |= divides ? value < 0 || factor <= 0 : !tw_checked_mul(value, factor, &value);
        value = divides && !e->failed ? value / factor : value;
    }
    return value;
}

static int64_t read_sum(expression *e)
{
    int64_t value = read_product(e);
    for (bool subtracts; !e->failed && ((subtracts = accept(e, "-")) || accept(e, "+"));) {
        int64_t term = read_product(e);
        e->failed |= !tw_checked_mul(term, subtracts ? -1 : 1, &term) || !tw_checked_add(value, term, &value);
    }
    return value;
}

static bool evaluate(const tw_symbols *symbols, const char *symbol, int64_t *out_extent)
{
    size_t index = tw_map_get(&symbols->by_name, symbol, strlen(symbol));
    if (index != TW_NONE) {
        *out_extent = symbols->bindings->dims[index].extent;
        return true;
    }
    expression e = {symbols, symbol};
    *out_extent = read_sum(&e);
    return !e.failed && *e.next == '\0';
}

const char *tw_symbols_apply(const tw_symbols *symbols, const tw_declared *declared, tw_shape *out_shape)
{
    *out_shape = declared->tensor.shape;
    for (size_t axis = 0; declared->symbols && axis < out_shape->rank; axis++) {
        if (declared->symbols[axis] && !evaluate(symbols, declared->symbols[axis], &out_shape->dims[axis]))
            return declared->symbols[axis];
    }
    return NULL;
}

static tw_status refuse_unbound(const tw_symbols *symbols, const tw_graph *graph, tw_error *err)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        tw_shape shape;
        const char *symbol = tw_symbols_apply(symbols, &graph->inputs.items[i], &shape);
        if (symbol) {
            tw_error_set(err, TW_INVALID,
                         "the dimension \"%s\" of the input \"%.200s\" is unbound; bind it with "
                         "\"dims\": {\"%s\": N} in the request, or --dim %s=N on the command line",
                         symbol, graph->inputs.items[i].name, symbol, symbol);
            return tw_at_key(tw_at_index(tw_at_key(TW_INVALID, "shape", err), i, err), "inputs", err);
        }
    }
    return TW_OK;
}

static bool is_mentioned(const tw_declared *tensors, size_t count, const char *symbol)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t axis = 0; tensors[i].symbols && axis < tensors[i].tensor.shape.rank; axis++) {
            const char *text = tensors[i].symbols[axis];
            if (text && (strpbrk(text, "+-*/") ? strstr(text, symbol) != NULL : strcmp(text, symbol) == 0))
                return true;
        }
    }
    return false;
}

static tw_status refuse_unused(const tw_graph *graph, const char *symbol, tw_error *err)
{
    if (is_mentioned(graph->inputs.items, graph->inputs.count, symbol) ||
        is_mentioned(graph->hints.items, graph->hints.count, symbol))
        return TW_OK;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (is_mentioned(graph->nodes.items[i].outputs, graph->nodes.items[i].output_count, symbol))
            return TW_OK;
    }
    return tw_fail(err, TW_INVALID, "the graph has no symbolic dimension \"%.128s\" to bind", symbol);
}

tw_status tw_symbols_init(tw_symbols *symbols, tw_arena *arena, const tw_graph *graph, const tw_bindings *bindings,
                          tw_error *err)
{
    *symbols = (tw_symbols){bindings};
    for (size_t i = 0; i < bindings->dim_count; i++) {
        const tw_dim_binding *dim = &bindings->dims[i];
        size_t *slot = tw_map_slot(&symbols->by_name, arena, dim->symbol, strlen(dim->symbol));
        if (!slot)
            return tw_fail_memory(err);
        if (*slot != TW_NONE)
            return tw_fail(err, TW_INVALID, "the dimension \"%.128s\" is bound twice", dim->symbol);
        if (dim->extent < 0 || dim->extent > TW_MAX_EXTENT)
            return tw_fail(err, TW_INVALID, "the dimension \"%.128s\" must be from 0 to %lld", dim->symbol,
                           (long long)TW_MAX_EXTENT);
        *slot = i;
    }
    TW_TRY(refuse_unbound(symbols, graph, err));
    for (size_t i = 0; i < bindings->dim_count; i++)
        TW_TRY(refuse_unused(graph, bindings->dims[i].symbol, err));
    return TW_OK;
}
