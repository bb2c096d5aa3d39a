/* CSV as tools and spreadsheets save it: any of three separators, any letter case, titles above the header. */
#ifndef TW_IMPORT_TABLE_H
#define TW_IMPORT_TABLE_H

#include "server/formats/import/row.h"

typedef TW_LIST(const char *) tw_cells;

typedef struct {
    tw_import *import;
    char separator;
    tw_cells header;
    tw_map *columns; /* Names that have been looked up. */
    tw_cells cells;  /* Of the current row: one for each of the header's, trimmed. */
    tw_map memo;     /* For the format's own use, in the import's arena. */
    tw_cells ids;    /* Likewise. */
} tw_table;

typedef struct {
    const char *name;
    const char *const *columns;      /* It has all of these. Ends with NULL. */
    const char *const *time_columns; /* And one of these. */
    /* Reads the current row. A failure skips the row, unless it is one of `tw_import_need`. */
    tw_status (*read_row)(tw_table *table, tw_error *err);
} tw_table_format;

/* Reads the file as the first of `formats` whose header it has. Leaves `import->format` NULL if there is none. */
tw_status tw_table_read(tw_import *import, const tw_table_format *const *formats, tw_error *err);

bool tw_table_has(const tw_table *table, const char *column);
/* The current row's cell under a column. NULL if there is no such column, or the cell is empty, "N/A" or "NA". */
const char *tw_table_cell(const tw_table *table, const char *column);
/* Refuses a cell that is missing or not a number. A decimal comma is read where commas do not separate cells. */
tw_status tw_table_number(const tw_table *table, const char *column, double *out_value, tw_error *err);
/* Whether `name` is one of `names`, which ends with NULL, ignoring letter case, spaces, "_" and "-". */
bool tw_table_is_among(const char *name, const char *const *names);
/* Adds "config": each column that is not among `reserved` as a parameter. */
void tw_table_put_parameters(const tw_table *table, const char *const *reserved);
/* The address of the workload id remembered under `key`; it holds NULL at first. NULL when memory runs out. */
const char **tw_table_remembered(tw_table *table, const char *key);

#endif
