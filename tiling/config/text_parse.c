/* What the statements of a tile text mean. As in PyPTO, a later setting replaces an earlier one. */
#include <stdio.h>
#include <string.h>

#include "tiling/config/text.h"
#include "tiling/config/text_syntax.h"
#include "tiling/core/arithmetic.h"
#include "tiling/core/suggest.h"

#define MAX_QUOTED 48

typedef struct {
    tw_scanner scanner;
    tw_config config;
    size_t setting_count;
    bool is_placeholder[TW_PART_COUNT]; /* The part was printed as PyPTO prints one that nobody set. */
    bool is_in_loop; /* After a `pypto.loop`, whose statements compute and set no tile. */
} parser;

#define fail_at(p, span, ...) tw_scan_fail(&(p)->scanner, (span).start, __VA_ARGS__)
/* The arguments of "%.*s". */
#define QUOTE(span) (int)tw_min((span).length, MAX_QUOTED), (span).start

static tw_status read_number(const parser *p, const tw_term *term, const char *what, int64_t *out_value)
{
    if (term->kind != TW_TERM_NUMBER)
        return fail_at(p, term->source, "%s takes whole numbers, not \"%.*s\"", what, QUOTE(term->source));
    if (term->number > TW_MAX_TILE_NUMBER || term->number < -TW_MAX_TILE_NUMBER)
        return fail_at(p, term->source, "%.*s is beyond the limit of 2^40", QUOTE(term->source));
    *out_value = term->number;
    return TW_OK;
}

static tw_status read_flag(const parser *p, const tw_term *term, const char *what, bool *out_flag)
{
    if (!term)
        return TW_OK;
    if ((term->kind != TW_TERM_BOOL && term->kind != TW_TERM_NUMBER) || (term->number != 0 && term->number != 1))
        return fail_at(p, term->source, "%s is true or false, not \"%.*s\"", what, QUOTE(term->source));
    *out_flag = term->number;
    return TW_OK;
}

static tw_status expect_list(const parser *p, const tw_term *term, const char *what)
{
    return term->kind == TW_TERM_LIST
               ? TW_OK
               : fail_at(p, term->source, "%s is a list, not \"%.*s\"", what, QUOTE(term->source));
}

static tw_status read_numbers(const parser *p, const tw_term *list, const char *what, size_t min_count,
                              size_t max_count, int64_t *out_values)
{
    TW_TRY(expect_list(p, list, what));
    if (min_count == max_count && list->count != min_count)
        return fail_at(p, list->source, "%s takes %zu numbers, not %zu", what, min_count, list->count);
    if (list->count < min_count || list->count > max_count)
        return fail_at(p, list->source, "%s takes %zu to %zu numbers, not %zu", what, min_count, max_count,
                       list->count);
    for (const tw_term *item = list->first; item; item = item->next) {
        if (item->key.length > 0)
            return fail_at(p, item->key, "%s takes numbers without names", what);
        TW_TRY(read_number(p, item, what, out_values++));
    }
    return TW_OK;
}

/* The name among `names` that `word` is a misspelling of, or NULL. */
static const char *intended(tw_span word, const char *const *names, size_t count)
{
    char text[MAX_QUOTED + 1];
    snprintf(text, sizeof text, "%.*s", QUOTE(word));
    tw_suggestion suggestion = {.wanted = text};
    for (size_t i = 0; i < count; i++)
        tw_suggestion_offer(&suggestion, names[i]);
    return tw_suggestion_is_close(&suggestion) ? suggestion.nearest : NULL;
}

typedef struct {
    const char *what;
    const char *const *names;
    size_t count, required_count;
} signature;

static tw_status fail_unknown_key(const parser *p, tw_span key, const signature *s)
{
    char known[160] = "";
    for (size_t i = 0; i < s->count; i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "", s->names[i]);
    return fail_at(p, key, "%s has no \"%.*s\"; it takes %s", s->what, QUOTE(key), known);
}

/* Matches positional and keyword arguments to names, as Python does. `out_args` starts as NULLs. */
static tw_status bind(const parser *p, const tw_term *list, const signature *s, const tw_term **out_args)
{
    TW_TRY(expect_list(p, list, s->what));
    size_t index = 0;
    for (const tw_term *item = list->first; item; item = item->next, index++) {
        if (item->key.length > 0) {
            for (index = 0; index < s->count && !tw_span_is(item->key, s->names[index]);)
                index++;
            if (index == s->count)
                return fail_unknown_key(p, item->key, s);
        }
        if (index == s->count)
            return fail_at(p, item->source, "%s takes nothing after %s", s->what, s->names[s->count - 1]);
        if (out_args[index])
            return fail_at(p, item->source, "%s is given twice", s->names[index]);
        out_args[index] = item->kind == TW_TERM_NONE ? NULL : item;
    }
    for (size_t i = 0; i < s->required_count; i++) {
        if (!out_args[i])
            return fail_at(p, list->source, "%s needs %s", s->what, s->names[i]);
    }
    return TW_OK;
}

/* `f([32, 256])` and `f(size=[32, 256])` mean what `f(32, 256)` does. */
static const tw_term *unwrap(const tw_term *list)
{
    while (list->kind == TW_TERM_LIST && list->count == 1 && list->first->kind == TW_TERM_LIST)
        list = list->first;
    return list;
}

static tw_status read_vec(parser *p, const tw_term *args)
{
    args = unwrap(args);
    p->config.vec = (tw_vec_tile){.shape.rank = args->count};
    p->config.has_vec = true;
    return read_numbers(p, args, "a vec tile", 0, TW_MAX_RANK, p->config.vec.shape.dims);
}

static tw_status read_cube(parser *p, const tw_term *args)
{
    static const char *const names[] = {"m", "k", "n", "enable_split_k"};
    const tw_term *given[TW_COUNT(names)] = {0};
    int64_t m[2] = {0}, k[3] = {0}, n[2] = {0};
    bool split_k = false, is_wrapped = unwrap(args) != args && args->first->count > 2;
    TW_TRY(bind(p, is_wrapped ? args->first : args, &(signature){"a cube tile", names, TW_COUNT(names), 3}, given));
    TW_TRY(read_numbers(p, given[0], "m", 2, 2, m));
    TW_TRY(read_numbers(p, given[1], "k", 2, 3, k));
    TW_TRY(read_numbers(p, given[2], "n", 2, 2, n));
    TW_TRY(read_flag(p, given[3], names[3], &split_k));
    p->config.cube = tw_cube_tile_of(m, k, n, split_k);
    p->config.has_cube = true;
    return TW_OK;
}

static tw_status read_conv_level(const parser *p, const tw_term *args, const char *what, size_t first, size_t count,
                                 tw_conv_tile *tile)
{
    const char *names[TW_CONV_L1_FIELDS] = {0};
    const tw_term *given[TW_CONV_L1_FIELDS] = {0};
    for (size_t i = 0; i < count; i++)
        names[i] = tw_conv_fields[first + i].pypto_name;
    TW_TRY(bind(p, args, &(signature){what, names, count, count}, given));
    for (size_t i = 0; i < count; i++) {
        int64_t value = 0;
        TW_TRY(read_number(p, given[i], names[i], &value));
        tw_conv_field_set(tile, first + i, value);
    }
    return TW_OK;
}

static tw_status read_conv(parser *p, const tw_term *args)
{
    static const char *const names[] = {"tile_l1_info", "tile_l0_info", "set_l0_tile"};
    const tw_term *given[TW_COUNT(names)] = {0};
    TW_TRY(bind(p, args, &(signature){"a conv tile", names, TW_COUNT(names), 1}, given));
    tw_conv_tile tile = {.has_l0 = given[1] != NULL};
    TW_TRY(read_conv_level(p, given[0], "TileL1Info", 0, TW_CONV_L1_FIELDS, &tile));
    if (given[1])
        TW_TRY(read_conv_level(p, given[1], "TileL0Info", TW_CONV_L1_FIELDS, TW_CONV_L0_FIELDS, &tile));
    TW_TRY(read_flag(p, given[2], names[2], &tile.has_l0));
    p->config.conv = tile.has_l0 ? tile : (tw_conv_tile){.l1 = tile.l1};
    p->config.has_conv = true;
    return TW_OK;
}

/* The tile that a partial setter changes. */
static tw_dist_tile *current_dist(parser *p)
{
    if (!p->config.has_dist)
        p->config.dist = (tw_dist_tile){.rank_id = TW_RANK_ID_UNSET};
    p->config.has_dist = true;
    return &p->config.dist;
}

static tw_status read_split(const parser *p, const tw_term *list, const char *what, tw_dist_split *out_split)
{
    int64_t values[3] = {0};
    TW_TRY(read_numbers(p, unwrap(list), what, 3, 3, values));
    *out_split = (tw_dist_split){values[0], values[1], values[2]};
    return TW_OK;
}

static tw_status read_dist_row(parser *p, const tw_term *args)
{
    return read_split(p, args, "row", &current_dist(p)->row);
}

static tw_status read_dist_col(parser *p, const tw_term *args)
{
    return read_split(p, args, "col", &current_dist(p)->col);
}

static tw_status read_dist_rank(parser *p, const tw_term *args)
{
    return read_split(p, args, "rank", &current_dist(p)->rank);
}

static tw_status read_dist_rank_id(parser *p, const tw_term *args)
{
    return read_numbers(p, args, "rankId", 1, 1, &current_dist(p)->rank_id);
}

static tw_status read_dist(parser *p, const tw_term *args)
{
    static const char *const names[] = {"row", "col", "rank", "rankId"};
    const tw_term *given[TW_COUNT(names)] = {0};
    TW_TRY(bind(p, args, &(signature){"a dist tile", names, TW_COUNT(names), 3}, given));
    TW_TRY(read_dist_row(p, given[0]));
    TW_TRY(read_dist_col(p, given[1]));
    TW_TRY(read_dist_rank(p, given[2]));
    return given[3] ? read_number(p, given[3], names[3], &current_dist(p)->rank_id) : TW_OK;
}

static tw_status read_matrix_size(parser *p, const tw_term *args)
{
    int64_t sizes[3] = {0};
    args = unwrap(args);
    TW_TRY(read_numbers(p, args, "the matrix size", 0, 3, sizes));
    tw_config_set_matrix_size(&p->config, sizes, args->count);
    return TW_OK;
}

typedef enum {
    CALL, /* A Python or C++ setter. */
    TYPE, /* What `ToString` prints first. */
    KEY,  /* A scope's key, or an argument of `pypto.options`. */
} form;

typedef struct {
    const char *name;
    form form;
    tw_part part;
    tw_status (*read)(parser *p, const tw_term *args);
} setting;

static const setting settings[] = {
    {"set_vec_tile_shapes", CALL, TW_PART_VEC, read_vec},
    {"SetVecTile", CALL, TW_PART_VEC, read_vec},
    {"VecTile", TYPE, TW_PART_VEC, read_vec},
    {"vec_tile_shapes", KEY, TW_PART_VEC, read_vec},
    {"set_cube_tile_shapes", CALL, TW_PART_CUBE, read_cube},
    {"SetCubeTile", CALL, TW_PART_CUBE, read_cube},
    {"CubeTile", TYPE, TW_PART_CUBE, read_cube},
    {"cube_tile_shapes", KEY, TW_PART_CUBE, read_cube},
    {"set_conv_tile_shapes", CALL, TW_PART_CONV, read_conv},
    {"SetConvTile", CALL, TW_PART_CONV, read_conv},
    {"ConvTile", TYPE, TW_PART_CONV, read_conv},
    {"conv_tile_shapes", KEY, TW_PART_CONV, read_conv},
    {"SetDistTile", CALL, TW_PART_DIST, read_dist},
    {"SetDistTileRow", CALL, TW_PART_DIST, read_dist_row},
    {"SetDistTileCol", CALL, TW_PART_DIST, read_dist_col},
    {"SetDistTileRank", CALL, TW_PART_DIST, read_dist_rank},
    {"SetDistRankId", CALL, TW_PART_DIST, read_dist_rank_id},
    {"DistTile", TYPE, TW_PART_DIST, read_dist},
    {"dist_tile_shapes", KEY, TW_PART_DIST, read_dist},
    {"set_matrix_size", CALL, TW_PART_MATRIX_SIZE, read_matrix_size},
    {"matrix_size", KEY, TW_PART_MATRIX_SIZE, read_matrix_size},
};

static const setting *find_setting(tw_span name)
{
    for (size_t i = 0; i < TW_COUNT(settings); i++) {
        if (tw_span_is(name, settings[i].name))
            return &settings[i];
    }
    return NULL;
}

static const char *intended_setting(tw_span name)
{
    const char *names[TW_COUNT(settings)];
    for (size_t i = 0; i < TW_COUNT(settings); i++)
        names[i] = settings[i].name;
    return intended(name, names, TW_COUNT(names));
}

static tw_status fail_unknown_setting(const parser *p, tw_span name)
{
    const char *meant = intended_setting(name);
    if (meant)
        return fail_at(p, name, "unknown name \"%.*s\"; did you mean \"%s\"?", QUOTE(name), meant);
    return fail_at(p, name,
                   "\"%.*s\" sets no tile; expected a call such as pypto.set_vec_tile_shapes(32, 256), "
                   "or a printed tile such as VecTile: {32, 256}",
                   QUOTE(name));
}

static bool is_unset(const tw_config *config, tw_part part)
{
    static const tw_config unset = {
        .has_vec = true, .has_cube = true, .has_conv = true, .has_dist = true, .dist.rank_id = TW_RANK_ID_UNSET};
    tw_config probe = unset;
    tw_config_take(&probe, config, part);
    return tw_config_compare(&probe, &unset) == 0;
}

static tw_status apply(parser *p, const setting *s, const tw_term *args)
{
    TW_TRY(s->read(p, args));
    p->setting_count++;
    p->is_placeholder[s->part] = s->form != CALL && is_unset(&p->config, s->part);
    return TW_OK;
}

/* `pypto.options` takes more than tiles. The rest is passed over, unless it looks like a tile misspelt. */
static tw_status read_options(parser *p)
{
    tw_term *args;
    TW_TRY(tw_scan_term(&p->scanner, &args));
    for (const tw_term *item = args->first; item; item = item->next) {
        const setting *s = find_setting(item->key);
        if (s && item->kind != TW_TERM_NONE)
            TW_TRY(apply(p, s, item));
        else if (!s && item->key.length > 0 && intended_setting(item->key))
            return fail_unknown_setting(p, item->key);
    }
    return TW_OK;
}

/* What a getter returns: numbers are a vec tile, and lists a cube tile. */
static tw_status read_bare_value(parser *p)
{
    tw_term *list;
    TW_TRY(tw_scan_bare_list(&p->scanner, &list));
    if (p->setting_count > 0)
        return fail_at(p, list->source, "these numbers belong to no tile; is a comma or a bracket missing?");
    const tw_term *args = unwrap(list);
    if (args->key.length > 0)
        return fail_at(p, args->key, "this is not one of PyPTO's forms; send JSON as an object, not as a string");
    p->setting_count++;
    return args->first && args->first->kind == TW_TERM_LIST ? read_cube(p, args) : read_vec(p, args);
}

static tw_status read_setting(parser *p, const setting *s)
{
    tw_scanner *scanner = &p->scanner;
    tw_scan_accept(scanner, ":");
    /* In a scope's dump, the key only introduces a printed tile. */
    const char *value = scanner->at;
    const setting *next = s->form == KEY ? find_setting(tw_scan_name(scanner)) : NULL;
    if (next && next->form == TYPE)
        return read_setting(p, next);
    scanner->at = value;
    tw_term *args;
    TW_TRY(tw_scan_term(scanner, &args));
    return apply(p, s, args);
}

/* `vec_tile_shapes=[32, 256]` may be a variable, or an argument copied out of `pypto.options`: it acts as both. */
static tw_status read_assignment(parser *p, tw_span name)
{
    tw_term *value;
    TW_TRY(tw_scan_assignment(&p->scanner, name, &value));
    const setting *s = find_setting(name);
    return s && s->form == KEY && value->kind == TW_TERM_LIST ? apply(p, s, value) : TW_OK;
}

static bool is_one_of(tw_span name, const char *const *words)
{
    while (*words && !tw_span_is(name, *words))
        words++;
    return *words != NULL;
}

/* A config may be printed with the loop over views that it needs. Only the tile calls in that are read. */
static bool skip_loop_line(parser *p, tw_span name)
{
    const char *end = p->scanner.at + strcspn(p->scanner.at, "\r\n");
    const char *loop = tw_span_is(name, "for") ? strstr(p->scanner.at, " in pypto.loop(") : NULL;
    p->is_in_loop |= loop && loop < end;
    if (!p->is_in_loop || find_setting(name) || tw_span_is(name, "options"))
        return false;
    p->scanner.at = end;
    return true;
}

static tw_status read_statement(parser *p)
{
    static const char *const fillers[] = {"with", "pass", "auto", "const", "constexpr", "int", "int64_t", NULL};
    static const char *const imports[] = {"import", "from", "using", NULL};
    tw_scanner *scanner = &p->scanner;
    tw_span name = tw_scan_name(scanner);
    if (name.length == 0)
        return read_bare_value(p);
    if (skip_loop_line(p, name))
        return TW_OK;
    if (tw_scan_accept(scanner, "="))
        return read_assignment(p, name);
    const setting *s = find_setting(name);
    if (s)
        return read_setting(p, s);
    if (tw_span_is(name, "options"))
        return read_options(p);
    if (is_one_of(name, imports))
        scanner->at += strcspn(scanner->at, ";\r\n");
    else if (!is_one_of(name, fillers))
        return fail_unknown_setting(p, name);
    return TW_OK;
}

/* What lies between statements, or came along from a prompt or a Markdown page. */
static bool skip_separator(tw_scanner *scanner)
{
    static const char *const separators[] = {";", ",", ":", "@", "|", "...", ">>>", "```python", "```cpp", "`"};
    for (size_t i = 0; i < TW_COUNT(separators); i++) {
        if (tw_scan_accept(scanner, separators[i]))
            return true;
    }
    return false;
}

tw_status tw_config_parse(const char *text, tw_config *out_config, tw_error *err)
{
    if (strlen(text) > TW_MAX_TILE_TEXT_BYTES)
        return tw_fail(err, TW_INVALID, "the tile text is longer than the limit of %d bytes", TW_MAX_TILE_TEXT_BYTES);
    parser p = {.scanner = {.text = text, .at = text, .err = err}};
    while (tw_scan_peek(&p.scanner)) {
        if (!skip_separator(&p.scanner))
            TW_TRY(read_statement(&p));
    }
    /* Zeros beside other tiles are PyPTO's way to print "unset". Alone they are a tile, for the rules to refuse. */
    const tw_config empty = {0};
    for (tw_part part = 0; part < TW_PART_COUNT; part++) {
        if (p.is_placeholder[part] && p.setting_count > 1)
            tw_config_take(&p.config, &empty, part);
    }
    if (tw_config_compare(&p.config, &empty) == 0)
        return tw_scan_fail(&p.scanner, text, "the text sets no tile");
    *out_config = p.config;
    return TW_OK;
}
