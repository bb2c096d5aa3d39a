/* The syntax that PyPTO's printed tiles, Python and C++ share: names, numbers and nested lists with optional keys. */
#ifndef TW_CONFIG_TEXT_SYNTAX_H
#define TW_CONFIG_TEXT_SYNTAX_H

#include <stdbool.h>
#include <stdint.h>

#include "tiling/core/error.h"

#define TW_TEXT_MAX_VALUES 512
#define TW_TEXT_MAX_VARIABLES 32
/* These start the comments whose content is read. */
#define TW_TEXT_LIVE_COMMENT "# Python has no setter for "
#define TW_TEXT_OWN_COMMENT "# Tilewright's "

/* Points into the text. */
typedef struct {
    const char *start;
    int length;
} tw_span;

typedef enum { TW_TERM_NUMBER, TW_TERM_BOOL, TW_TERM_NONE, TW_TERM_LIST, TW_TERM_OTHER } tw_term_kind;

/* A value. Brackets of any shape make a list, and so do the arguments of a call. */
typedef struct tw_term {
    tw_term_kind kind;
    tw_span source;
    tw_span key; /* Empty unless it was written `key=value` or `key: value`. */
    int64_t number;
    size_t count;
    const struct tw_term *first, *next;
} tw_term;

typedef enum { TW_TEXT_PLAIN, TW_TEXT_PYTHON, TW_TEXT_CPP } tw_text_language;

/* Start from `{.text = text, .at = text, .language = tw_text_language_of(text), .err = err}`. */
typedef struct {
    const char *text, *at;
    tw_error *err;
    tw_text_language language; /* It decides what `/` and `//` mean. */
    int depth, powers;
    size_t term_count, variable_count;
    tw_term terms[TW_TEXT_MAX_VALUES];
    const tw_term *variables[TW_TEXT_MAX_VARIABLES]; /* Each under its key. */
} tw_scanner;

/* By the first setter that the text names. */
tw_text_language tw_text_language_of(const char *text);

/* Starts a TW_INVALID error with the line and column of `at`. */
void tw_scan_error(const tw_scanner *scanner, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define tw_scan_fail(scanner, at, ...) (tw_scan_error((scanner), (at), __VA_ARGS__), TW_INVALID)

/* Each of these first skips spaces and comments. */
char tw_scan_peek(tw_scanner *scanner);
bool tw_scan_accept(tw_scanner *scanner, const char *symbol);
/* The last name of a path such as `pypto.options` or `TileShape::Current().SetVecTile`. Empty if none is next. */
tw_span tw_scan_name(tw_scanner *scanner);
/* What a setter is given: one list, which no operator follows. */
tw_status tw_scan_arguments(tw_scanner *scanner, tw_term **out_list);
/* Values and commas with no brackets round them, as a list. */
tw_status tw_scan_bare_list(tw_scanner *scanner, tw_term **out_list);
/* Reads a value, for which `name` stands from then on. */
tw_status tw_scan_assignment(tw_scanner *scanner, tw_span name, tw_term **out_value);

/* Ignores letter case and underscores, so that `enable_split_k` is `enableSplitK`. */
bool tw_span_is(tw_span span, const char *name);

#endif
