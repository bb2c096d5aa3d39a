/* The record of imported files. */
#ifndef TW_STORE_IMPORTS_H
#define TW_STORE_IMPORTS_H

#include "server/store/db.h"

typedef struct {
    int64_t number;
    const char *name; /* May be NULL. */
    const char *format;
    const char *author;
    int64_t created_ms;
    int64_t rows, stored;
    bool is_retracted;
} tw_import_row;

typedef TW_LIST(tw_import_row) tw_import_rows;

/* The number that the next import will have, for its results to carry. */
tw_status tw_imports_next_number(tw_db *db, int64_t *out_number, tw_error *err);
tw_status tw_imports_add(tw_db *db, const tw_import_row *import, tw_error *err);
tw_status tw_imports_mark_retracted(tw_db *db, int64_t number, tw_error *err);
tw_status tw_imports_list(tw_db *db, tw_arena *arena, tw_page *page, tw_import_rows *out_imports, tw_error *err);

#endif
