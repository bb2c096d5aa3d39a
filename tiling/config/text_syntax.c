#include "tiling/config/text_syntax.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tiling/core/arithmetic.h"

#define MAX_DEPTH 16

static const char openers[] = "([{", closers[] = ")]}";

static bool is_continuation_byte(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

void tw_scan_error(const tw_scanner *scanner, const char *at, const char *format, ...)
{
    size_t line = 1, column = 1;
    for (const char *c = scanner->text; c < at; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + !is_continuation_byte(*c);
    }
    char cause[400];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    tw_error_set(scanner->err, TW_INVALID, "line %zu, column %zu: %s", line, column, cause);
}

static size_t prefix_length(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? length : 0;
}

/* Of the space or comment at `at`; 0 if there is none. */
static size_t blank_length(const char *at)
{
    /* A byte-order mark and a no-break space come along when text is copied from a file or a page. */
    static const char *const blanks[] = {"\xEF\xBB\xBF", "\xC2\xA0",           "\\\n",
                                         "\\\r",         TW_TEXT_LIVE_COMMENT, TW_TEXT_OWN_COMMENT};
    if (isspace((unsigned char)*at))
        return 1;
    for (size_t i = 0; i < TW_COUNT(blanks); i++) {
        if (*at == *blanks[i] && prefix_length(at, blanks[i]))
            return strlen(blanks[i]);
    }
    if (*at == '#' || prefix_length(at, "//"))
        return strcspn(at, "\r\n");
    const char *end = prefix_length(at, "/*") ? strstr(at + 2, "*/") : NULL;
    return end ? (size_t)(end + 2 - at) : 0;
}

char tw_scan_peek(tw_scanner *scanner)
{
    for (size_t length; (length = blank_length(scanner->at)) > 0;)
        scanner->at += length;
    return *scanner->at;
}

bool tw_scan_accept(tw_scanner *scanner, const char *symbol)
{
    tw_scan_peek(scanner);
    size_t length = prefix_length(scanner->at, symbol);
    scanner->at += length;
    return length > 0;
}

static bool is_name_start(char c)
{
    return isalpha((unsigned char)c) || c == '_';
}

static tw_span scan_word(tw_scanner *scanner)
{
    bool is_next = is_name_start(tw_scan_peek(scanner));
    const char *start = scanner->at;
    while (is_next && (is_name_start(*scanner->at) || isdigit((unsigned char)*scanner->at)))
        scanner->at++;
    return (tw_span){start, (int)(scanner->at - start)};
}

static bool accept_path_step(tw_scanner *scanner)
{
    const char *start = scanner->at;
    bool closed = !tw_scan_accept(scanner, "(") || tw_scan_accept(scanner, ")");
    if (closed && (tw_scan_accept(scanner, ".") || tw_scan_accept(scanner, "::") || tw_scan_accept(scanner, "->")) &&
        is_name_start(tw_scan_peek(scanner)))
        return true;
    scanner->at = start;
    return false;
}

tw_span tw_scan_name(tw_scanner *scanner)
{
    tw_span name = scan_word(scanner);
    while (name.length > 0 && accept_path_step(scanner))
        name = scan_word(scanner);
    return name;
}

bool tw_span_is(tw_span span, const char *name)
{
    for (const char *c = span.start, *end = c + span.length;; c++, name++) {
        while (c < end && *c == '_')
            c++;
        name += strspn(name, "_");
        if (c == end || !*name)
            return c == end && !*name;
        if (tolower((unsigned char)*c) != tolower((unsigned char)*name))
            return false;
    }
}

static tw_status fail_expected(tw_scanner *scanner, const char *expected)
{
    if (!tw_scan_peek(scanner))
        return tw_scan_fail(scanner, scanner->at, "expected %s, but the text ends", expected);
    int length = 1;
    while (is_continuation_byte(scanner->at[length]))
        length++;
    return tw_scan_fail(scanner, scanner->at, "expected %s, not \"%.*s\"", expected, length, scanner->at);
}

static tw_status new_term(tw_scanner *scanner, tw_term **out_term)
{
    tw_scan_peek(scanner);
    if (scanner->term_count == TW_TEXT_MAX_VALUES)
        return tw_scan_fail(scanner, scanner->at, "more values than the limit of %d", TW_TEXT_MAX_VALUES);
    *out_term = &scanner->terms[scanner->term_count++];
    **out_term = (tw_term){.kind = TW_TERM_OTHER, .source.start = scanner->at};
    return TW_OK;
}

/* Anything that starts like a number and is not a whole one, such as 1.5, is left as TW_TERM_OTHER. */
static void scan_number(tw_scanner *scanner, tw_term *term)
{
    int64_t sign = *scanner->at == '-' ? -1 : 1;
    scanner->at += !isdigit((unsigned char)*scanner->at);
    for (; isdigit((unsigned char)*scanner->at) || *scanner->at == '_'; scanner->at++) {
        if (*scanner->at != '_')
            term->number = tw_saturating_add(tw_saturating_mul(term->number, 10), *scanner->at - '0');
    }
    term->number *= sign;
    scanner->at += strspn(scanner->at, "uUlL");
    const char *end = scanner->at;
    while (isalnum((unsigned char)*scanner->at) || *scanner->at == '.')
        scanner->at++;
    term->kind = scanner->at == end ? TW_TERM_NUMBER : TW_TERM_OTHER;
}

static tw_status scan_string(tw_scanner *scanner, tw_span *out_content)
{
    const char *end = strchr(scanner->at + 1, *scanner->at);
    if (!end)
        return tw_scan_fail(scanner, scanner->at, "this quote is never closed");
    *out_content = (tw_span){scanner->at + 1, (int)(end - scanner->at - 1)};
    scanner->at = end + 1;
    return TW_OK;
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Reads `key=`, `key:`, `"key":` or `.key =`; leaves the key empty if none is next. */
static tw_status scan_key(tw_scanner *scanner, tw_span *out_key)
{
    const char *start = scanner->at;
    tw_scan_accept(scanner, ".");
    if (is_quote(tw_scan_peek(scanner)))
        TW_TRY(scan_string(scanner, out_key));
    else
        *out_key = scan_word(scanner);
    if (out_key->length == 0 || tw_scan_accept(scanner, "::") ||
        !(tw_scan_accept(scanner, "=") || tw_scan_accept(scanner, ":"))) {
        scanner->at = start;
        *out_key = (tw_span){0};
    }
    return TW_OK;
}

/* A value, with any arithmetic on whole numbers worked out. */
static tw_status scan_term(tw_scanner *scanner, tw_term **out_term);

/* Reads up to `closer`, or with a closer of 0 as far as commas lead. */
static tw_status scan_items(tw_scanner *scanner, char closer, tw_term *list)
{
    list->kind = TW_TERM_LIST;
    const tw_term **link = &list->first;
    while (tw_scan_peek(scanner) != closer) {
        tw_span key;
        tw_term *item;
        TW_TRY(scan_key(scanner, &key));
        tw_scan_accept(scanner, "*"); /* An unpacked list reads as the list itself. */
        TW_TRY(scan_term(scanner, &item));
        /* A dictionary of other options may have numbers for keys. */
        if (closer == '}' && tw_scan_accept(scanner, ":")) {
            key = item->source;
            TW_TRY(scan_term(scanner, &item));
        }
        item->key = key;
        *link = item;
        link = &item->next;
        list->count++;
        if (!tw_scan_accept(scanner, ","))
            break;
    }
    return TW_OK;
}

/* The bracket that closes the one that is next; 0 if none is next. */
static char next_closer(tw_scanner *scanner)
{
    const char *opener = strchr(openers, tw_scan_peek(scanner));
    return closers[opener ? (size_t)(opener - openers) : strlen(closers)];
}

static tw_status scan_list(tw_scanner *scanner, tw_term *list)
{
    char closer = next_closer(scanner);
    if (++scanner->depth > MAX_DEPTH)
        return tw_scan_fail(scanner, scanner->at, "brackets nest deeper than the limit of %d", MAX_DEPTH);
    scanner->at++;
    TW_TRY(scan_items(scanner, closer, list));
    scanner->depth--;
    if (tw_scan_accept(scanner, (char[]){closer, '\0'}))
        return TW_OK;
    char expected[16];
    snprintf(expected, sizeof expected, "\",\" or \"%c\"", closer);
    return fail_expected(scanner, expected);
}

static void look_up(const tw_scanner *scanner, tw_span name, tw_term *term)
{
    if (tw_span_is(name, "true") || tw_span_is(name, "false")) {
        term->kind = TW_TERM_BOOL;
        term->number = tw_span_is(name, "true");
    } else if (tw_span_is(name, "none")) {
        term->kind = TW_TERM_NONE;
    }
    for (size_t i = 0; i < scanner->variable_count; i++) {
        const tw_term *value = scanner->variables[i];
        if (value->key.length == name.length && memcmp(value->key.start, name.start, (size_t)name.length) == 0)
            *term = (tw_term){value->kind, term->source, .number = value->number, value->count, value->first};
    }
}

static tw_status scan_factor(tw_scanner *scanner, tw_term *term)
{
    char c = tw_scan_peek(scanner);
    if (next_closer(scanner))
        return scan_list(scanner, term);
    if (is_quote(c))
        return scan_string(scanner, &(tw_span){0});
    if (isdigit((unsigned char)scanner->at[c == '-' || c == '+'])) {
        scan_number(scanner, term);
        return TW_OK;
    }
    tw_span name = tw_scan_name(scanner);
    if (name.length == 0)
        return fail_expected(scanner, "a number or a list");
    /* Only a type or a function may precede brackets: `sizes[0]` must not read as the list [0]. */
    const char *end = scanner->at;
    char closer = next_closer(scanner);
    if (!closer) {
        scanner->at = end;
        look_up(scanner, name, term);
        return TW_OK;
    }
    TW_TRY(scan_list(scanner, term));
    if (closer == ']' || !isupper((unsigned char)*name.start))
        term->kind = TW_TERM_OTHER;
    return TW_OK;
}

/* `(512)` is a number, where `(512,)` is a list. */
static tw_status scan_operand(tw_scanner *scanner, tw_term *term)
{
    bool is_bracketed = tw_scan_peek(scanner) == '(';
    TW_TRY(scan_factor(scanner, term));
    const tw_term *inner = term->first;
    if (is_bracketed && term->count == 1 && inner->kind != TW_TERM_LIST && inner->key.length == 0) {
        const char *after = inner->source.start + inner->source.length;
        if (after[strspn(after, " \t\r\n")] != ',')
            *term = (tw_term){inner->kind, term->source, .number = inner->number};
    }
    return TW_OK;
}

typedef struct {
    const char *symbol;
    int binding;
} infix;

/* Longer symbols first. */
static const infix infixes[] = {{"**", 4}, {"//", 3}, {"<<", 1}, {">>", 1}, {"*", 3},
                                {"/", 3},  {"%", 3},  {"+", 2},  {"-", 2}};

/* In Python `//` divides, and in C++ it starts a comment. In text that is neither, a word after it makes a comment. */
static bool divides(const tw_scanner *scanner, const tw_term *left, const char *at)
{
    if (scanner->language == TW_TEXT_CPP || left->kind == TW_TERM_LIST || left->kind == TW_TERM_BOOL)
        return false;
    return scanner->language == TW_TEXT_PYTHON || isdigit((unsigned char)at[2 + strspn(at + 2, " \t(")]);
}

/* The operator that follows `left`, if any, leaving the scanner at it. Outside brackets, a new line ends the value. */
static const infix *next_infix(tw_scanner *scanner, const tw_term *left)
{
    const char *at = scanner->at;
    for (size_t length; (length = blank_length(at)) > 0; at += length) {
        if (prefix_length(at, "//") && divides(scanner, left, at))
            break;
        if (scanner->depth == 0 && *at == '\n' && scanner->language != TW_TEXT_CPP)
            return NULL;
    }
    for (size_t i = 0; i < TW_COUNT(infixes) && !prefix_length(at, ">>>"); i++) {
        if (prefix_length(at, infixes[i].symbol)) {
            scanner->at = at;
            return &infixes[i];
        }
    }
    return NULL;
}

static int64_t raised(int64_t base, int64_t exponent)
{
    int64_t result = 1;
    for (int64_t i = 0; i < tw_min(exponent, 64); i++)
        result = tw_saturating_mul(result, base);
    return result;
}

/* False if the result is no whole number, or the two languages would not agree on it. */
static bool compute(const tw_scanner *scanner, const char *symbol, int64_t a, int64_t b, int64_t *out_result)
{
    bool fits = a != INT64_MAX && b != INT64_MAX && a > -INT64_MAX && b > -INT64_MAX;
    if (strcmp(symbol, "*") == 0)
        fits &= tw_checked_mul(a, b, out_result);
    else if (*symbol == '+' || *symbol == '-')
        fits = fits && tw_checked_add(a, *symbol == '+' ? b : -b, out_result);
    else if (a < 0 || b < 0 || (b == 0 && strchr("/%", *symbol)) ||
             (strcmp(symbol, "/") == 0 && scanner->language != TW_TEXT_CPP))
        return false;
    else if (*symbol == '/' || *symbol == '%')
        *out_result = *symbol == '/' ? a / b : a % b;
    else if (*symbol == '*')
        *out_result = raised(a, b);
    else
        *out_result = *symbol == '<' ? tw_saturating_mul(a, raised(2, b)) : a / raised(2, b);
    *out_result = fits ? *out_result : INT64_MAX;
    return true;
}

/* Reads as far as the operators bind at least so tightly. */
static tw_status scan_expression(tw_scanner *scanner, int least_binding, tw_term *term)
{
    TW_TRY(scan_operand(scanner, term));
    const char *end = scanner->at;
    for (const infix *op; (op = next_infix(scanner, term)) && op->binding >= least_binding; end = scanner->at) {
        tw_term right = {.kind = TW_TERM_OTHER};
        bool is_power = op == infixes;
        scanner->at += strlen(op->symbol);
        if (is_power && ++scanner->powers > MAX_DEPTH)
            return tw_scan_fail(scanner, scanner->at, "powers nest deeper than the limit of %d", MAX_DEPTH);
        TW_TRY(scan_expression(scanner, op->binding + !is_power, &right));
        scanner->powers -= is_power;
        if (term->kind != TW_TERM_NUMBER || right.kind != TW_TERM_NUMBER ||
            !compute(scanner, op->symbol, term->number, right.number, &term->number))
            term->kind = TW_TERM_OTHER;
    }
    scanner->at = end;
    return TW_OK;
}

static tw_status scan_term(tw_scanner *scanner, tw_term **out_term)
{
    TW_TRY(new_term(scanner, out_term));
    TW_TRY(scan_expression(scanner, 0, *out_term));
    (*out_term)->source.length = (int)(scanner->at - (*out_term)->source.start);
    return TW_OK;
}

tw_status tw_scan_arguments(tw_scanner *scanner, tw_term **out_list)
{
    TW_TRY(new_term(scanner, out_list));
    TW_TRY(scan_factor(scanner, *out_list));
    (*out_list)->source.length = (int)(scanner->at - (*out_list)->source.start);
    return TW_OK;
}

tw_text_language tw_text_language_of(const char *text)
{
    static const char *const python[] = {"pypto.", "_tile_shapes"};
    static const char *const cpp[] = {"SetVecTile", "SetCubeTile", "SetConvTile", "SetDist", "SetMatrixSize"};
    for (const char *at = text; *at;) {
        for (size_t i = 0; i < TW_COUNT(cpp); i++) {
            if (*at == 'S' && prefix_length(at, cpp[i]))
                return TW_TEXT_CPP;
            if (i < TW_COUNT(python) && *at == *python[i] && prefix_length(at, python[i]))
                return TW_TEXT_PYTHON;
        }
        /* A comment may speak of the other language. */
        at += *at == '#' || prefix_length(at, "//") ? strcspn(at, "\n") : 1;
    }
    return strstr(text, python[1]) ? TW_TEXT_PYTHON : TW_TEXT_PLAIN;
}

tw_status tw_scan_bare_list(tw_scanner *scanner, tw_term **out_list)
{
    TW_TRY(new_term(scanner, out_list));
    return scan_items(scanner, '\0', *out_list);
}

tw_status tw_scan_assignment(tw_scanner *scanner, tw_span name, tw_term **out_value)
{
    if (scanner->variable_count == TW_TEXT_MAX_VARIABLES)
        return tw_scan_fail(scanner, name.start, "more assignments than the limit of %d", TW_TEXT_MAX_VARIABLES);
    TW_TRY(scan_term(scanner, out_value));
    (*out_value)->key = name;
    scanner->variables[scanner->variable_count++] = *out_value;
    return TW_OK;
}
