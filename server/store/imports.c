#include "server/store/imports.h"

#include <inttypes.h>

tw_status tw_imports_next_number(tw_db *db, int64_t *out_number, tw_error *err)
{
    return tw_db_int(db, "SELECT coalesce(max(number), 0) + 1 FROM imports", NULL, out_number, err);
}

tw_status tw_imports_add(tw_db *db, const tw_import_row *import, tw_error *err)
{
    return tw_db_run(db,
                     "INSERT INTO imports (number, name, format, author, created_ms, row_count, stored) VALUES (?, ?, "
                     "?, ?, ?, ?, ?)",
                     TW_ARGS(tw_sql_int(import->number), tw_sql_text(import->name), tw_sql_text(import->format),
                             tw_sql_text(import->author), tw_sql_int(import->created_ms), tw_sql_int(import->rows),
                             tw_sql_int(import->stored)),
                     err);
}

tw_status tw_imports_mark_retracted(tw_db *db, int64_t number, tw_error *err)
{
    TW_TRY(tw_db_run(db, "UPDATE imports SET retracted = 1 WHERE number = ?", TW_ARGS(tw_sql_int(number)), err));
    return tw_db_changes(db) ? TW_OK : tw_fail(err, TW_NOT_FOUND, "no import has the id \"%" PRId64 "\"", number);
}

tw_status tw_imports_list(tw_db *db, tw_arena *arena, tw_page *page, tw_import_rows *out_imports, tw_error *err)
{
    TW_TRY(tw_db_int(db, "SELECT count(*) FROM imports", NULL, &page->total, err));
    tw_rows rows =
        tw_db_query(db,
                    "SELECT number, name, format, author, created_ms, row_count, stored, retracted FROM imports"
                    " WHERE number < ? ORDER BY number DESC",
                    TW_ARGS(tw_sql_int(page->before)));
    for (tw_import_row *row;
         tw_rows_next_in_page(&rows, page) && (row = tw_rows_need(&rows, TW_PUSH(arena, out_imports)));)
        *row = (tw_import_row){tw_row_int(&rows, 0),           tw_row_strdup(&rows, 1, arena),
                               tw_row_strdup(&rows, 2, arena), tw_row_strdup(&rows, 3, arena),
                               tw_row_int(&rows, 4),           tw_row_int(&rows, 5),
                               tw_row_int(&rows, 6),           tw_row_int(&rows, 7)};
    return tw_rows_end(&rows, err);
}
