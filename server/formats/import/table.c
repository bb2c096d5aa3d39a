#include "server/formats/import/table.h"

#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TITLE_LINES = 100, MAX_COLUMNS = 1000 };

/* Gathers the cells of one record from libcsv's callbacks. */
typedef struct {
    struct csv_parser parser;
    tw_arena *arena;
    tw_cells cells;
    bool is_whole, has_text, is_out_of_memory;
} record;

static void on_cell(void *data, size_t size, void *context)
{
    record *current = context;
    const char *text = data;
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    for (; size > 0 && isspace((unsigned char)*text); size--)
        text++;
    current->has_text |= size > 0;
    if (current->cells.count > MAX_COLUMNS)
        return;
    const char **cell = TW_PUSH(current->arena, &current->cells);
    if (!cell || !(*cell = size ? tw_arena_strndup(current->arena, text, size) : ""))
        current->is_out_of_memory = true;
}

static void on_record_end(int terminator, void *context)
{
    (void)terminator;
    ((record *)context)->is_whole = true;
}

/* Reads one record from `*at`, over at most `max_lines` lines, and moves past it. */
static tw_status read_record(const char **at, size_t max_lines, char separator, record *current, tw_error *err)
{
    csv_init(&current->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&current->parser, (unsigned char)separator);
    bool is_sound = true;
    for (size_t lines = 0; is_sound && **at && !current->is_whole && lines < max_lines; lines++) {
        size_t size = tw_line_size(*at);
        is_sound = csv_parse(&current->parser, *at, size, on_cell, on_record_end, current) == size;
        *at += size;
    }
    is_sound = is_sound && csv_fini(&current->parser, on_cell, on_record_end, current) == 0;
    csv_free(&current->parser);
    if (current->is_out_of_memory)
        return tw_fail_memory(err);
    return is_sound ? TW_OK : tw_fail(err, TW_MALFORMED, "a quote is out of place or not closed");
}

static bool is_filler(char c)
{
    return c == ' ' || c == '_' || c == '-';
}

static bool is_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (is_filler(*a))
            a++;
        while (is_filler(*b))
            b++;
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (*a == '\0')
            return true;
    }
}

bool tw_table_is_among(const char *name, const char *const *names)
{
    while (*names && !is_same_name(name, *names))
        names++;
    return *names != NULL;
}

static size_t column_of(const tw_cells *header, const char *name)
{
    for (size_t i = 0; i < header->count; i++) {
        if (is_same_name(header->items[i], name))
            return i;
    }
    return TW_NONE;
}

static bool has_header_of(const tw_cells *header, const tw_table_format *format)
{
    for (const char *const *column = format->columns; *column; column++) {
        if (column_of(header, *column) == TW_NONE)
            return false;
    }
    for (const char *const *column = format->time_columns; *column; column++) {
        if (column_of(header, *column) != TW_NONE)
            return true;
    }
    return false;
}

/* The format of which the line is the header under some separator, or NULL. Sets the table's header if so. */
static const tw_table_format *try_header(tw_table *table, const char *line, const tw_table_format *const *formats)
{
    for (const char *separator = ",;\t"; *separator; separator++) {
        record header = {.arena = table->import->arena};
        const char *at = line;
        tw_error unused;
        if (read_record(&at, 1, *separator, &header, &unused) != TW_OK)
            continue;
        for (const tw_table_format *const *format = formats; *format; format++) {
            if (has_header_of(&header.cells, *format)) {
                table->separator = *separator;
                table->header = header.cells;
                return *format;
            }
        }
    }
    return NULL;
}

static tw_status check_header(tw_table *table, size_t line, tw_error *err)
{
    tw_cells *header = &table->header;
    while (header->items[header->count - 1][0] == '\0')
        header->count--;
    for (size_t i = 0; i < header->count; i++) {
        if (header->items[i][0] && column_of(header, header->items[i]) != i)
            return tw_fail(err, TW_INVALID, "line %zu: the column \"%.64s\" comes twice", line, header->items[i]);
    }
    return TW_OK;
}

static tw_status read_cells(tw_table *table, const tw_table_format *format, tw_cells cells, tw_error *err)
{
    while (cells.count > table->header.count && cells.items[cells.count - 1][0] == '\0')
        cells.count--;
    if (cells.count != table->header.count)
        return tw_fail(err, TW_INVALID, "the row has %zu cells and the header has %zu", cells.count,
                       table->header.count);
    if (tw_table_is_among(cells.items[0], TW_KEYS("total", "grand total", "sum", "average")))
        return tw_fail(err, TW_INVALID, "the row sums up the others");
    table->cells = cells;
    return format->read_row(table, err);
}

static tw_status read_rows(tw_table *table, const tw_table_format *format, const char *at, size_t line, tw_error *err)
{
    tw_import *import = table->import;
    for (const char *start = at; *at; line += tw_line_of(start, at) - 1, start = at) {
        record current = {.arena = &import->row_arena};
        tw_status status = read_record(&at, SIZE_MAX, table->separator, &current, err);
        if (status != TW_OK) { /* Where such a row ends is not known, so the rows after it cannot be trusted. */
            tw_error_prefix(err, "line %zu", line);
            return status;
        }
        if (current.has_text)
            TW_TRY(tw_row_account(import, line, read_cells(table, format, current.cells, err), err));
        tw_arena_deinit(&import->row_arena);
    }
    return TW_OK;
}

tw_status tw_table_read(tw_import *import, const tw_table_format *const *formats, tw_error *err)
{
    tw_map columns = {0};
    tw_table table = {.import = import, .columns = &columns};
    const char *at = import->text;
    for (size_t line = 1; *at && line <= MAX_TITLE_LINES; line++) {
        const tw_table_format *format = try_header(&table, at, formats);
        at += tw_line_size(at);
        if (format) {
            import->format = format->name;
            TW_TRY(check_header(&table, line, err));
            return read_rows(&table, format, at, line + 1, err);
        }
    }
    return TW_OK;
}

/* Each row asks for the same columns, so the answers are kept, plus 1 to keep TW_NONE apart from "not asked yet". */
static size_t known_column(const tw_table *table, const char *name)
{
    size_t *known = tw_map_intern(table->columns, table->import->arena, name, strlen(name), NULL);
    if (known && *known == TW_NONE)
        *known = column_of(&table->header, name) + 1;
    return known ? *known - 1 : column_of(&table->header, name);
}

bool tw_table_has(const tw_table *table, const char *column)
{
    return known_column(table, column) != TW_NONE;
}

const char *tw_table_cell(const tw_table *table, const char *column)
{
    size_t index = known_column(table, column);
    const char *cell = index == TW_NONE ? "" : table->cells.items[index];
    return *cell && strcasecmp(cell, "N/A") != 0 && strcasecmp(cell, "NA") != 0 ? cell : NULL;
}

tw_status tw_table_number(const tw_table *table, const char *column, double *out_value, tw_error *err)
{
    const char *cell = tw_table_cell(table, column);
    if (!cell)
        return tw_fail(err, TW_INVALID, "there is no value under \"%s\"", column);
    char *text = tw_arena_strdup(&table->import->row_arena, cell), *end;
    if (!text)
        return tw_fail_memory(err);
    char *comma = strchr(text, ',');
    if (comma && table->separator != ',')
        *comma = '.';
    *out_value = strtod(text, &end);
    if (end == text || *end || !isfinite(*out_value))
        return tw_fail(err, TW_INVALID, "\"%.40s\" under \"%s\" is not a plain number", cell, column);
    return TW_OK;
}

void tw_table_put_parameters(const tw_table *table, const char *const *reserved)
{
    tw_put_object(&table->import->row, "config");
    for (size_t i = 0; i < table->header.count; i++) {
        const char *name = table->header.items[i];
        if (*name && !tw_table_is_among(name, reserved))
            tw_row_put_word(table->import, name, table->cells.items[i]);
    }
    tw_end_object(&table->import->row);
}

const char **tw_table_remembered(tw_table *table, const char *key)
{
    tw_arena *arena = table->import->arena;
    size_t *slot = key ? tw_map_intern(&table->memo, arena, key, strlen(key), NULL) : NULL;
    if (slot && *slot == TW_NONE && TW_PUSH(arena, &table->ids))
        *slot = table->ids.count - 1;
    return slot && *slot != TW_NONE ? &table->ids.items[*slot] : NULL;
}
