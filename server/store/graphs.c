#include "server/store/graphs.h"

#include "tiling/core/clock.h"

#define COLUMNS "id, digest, name, node_count, dims, created_ms"
#define SUMMARY COLUMNS ", CASE node_count WHEN 0 THEN body -> 'config' IS NOT NULL ELSE 0 END"
#define MATCHING " FROM graphs WHERE (?1 IS NULL OR has_words(name, ?1))"

static tw_graph_row read_row(tw_rows *rows, tw_arena *arena)
{
    return (tw_graph_row){tw_row_int(rows, 0), tw_row_strdup(rows, 1, arena), tw_row_strdup(rows, 2, arena),
                          tw_row_int(rows, 3), tw_row_strdup(rows, 4, arena), tw_row_int(rows, 5),
                          tw_row_int(rows, 6)};
}

static tw_status refuse_id(int64_t id, tw_error *err)
{
    return tw_fail(err, TW_NOT_FOUND, "no graph has the id \"%lld\"", (long long)id);
}

tw_status tw_graphs_add(tw_db *db, tw_graph_row *row, bool *out_is_new, tw_error *err)
{
    tw_rows rows =
        tw_db_query(db, "SELECT id, created_ms FROM graphs WHERE digest = ?", TW_ARGS(tw_sql_text(row->digest)));
    *out_is_new = !tw_rows_next(&rows);
    row->id = *out_is_new ? 0 : tw_row_int(&rows, 0);
    row->created_ms = *out_is_new ? tw_unix_ms() : tw_row_int(&rows, 1);
    TW_TRY(tw_rows_end(&rows, err));
    if (!*out_is_new)
        return TW_OK;
    TW_TRY(tw_db_run(db, "INSERT INTO graphs (" COLUMNS ", body) VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                     TW_ARGS(tw_sql_text(row->digest), tw_sql_text(row->name), tw_sql_int(row->node_count),
                             tw_sql_text(row->dims), tw_sql_int(row->created_ms), tw_sql_text(row->body)),
                     err));
    row->id = tw_db_last_id(db);
    return tw_db_run(db, "INSERT INTO graph_fingerprints VALUES (?, ?)",
                     TW_ARGS(tw_sql_int(row->id), tw_sql_text(row->fingerprint)), err);
}

tw_status tw_graphs_find(tw_db *db, const char *fingerprint, int64_t *out_id, tw_error *err)
{
    return tw_db_int(db, "SELECT max(graph) FROM graph_fingerprints WHERE fingerprint = ?",
                     TW_ARGS(tw_sql_text(fingerprint)), out_id, err);
}

tw_status tw_graphs_get(tw_db *db, tw_arena *arena, int64_t id, tw_graph_row *out_row, tw_error *err)
{
    tw_rows rows = tw_db_query(
        db, "SELECT " SUMMARY ", body, fingerprint FROM graphs JOIN graph_fingerprints ON graph = id WHERE id = ?",
        TW_ARGS(tw_sql_int(id)));
    bool is_found = tw_rows_next(&rows);
    if (is_found) {
        *out_row = read_row(&rows, arena);
        out_row->body = tw_row_strdup(&rows, 7, arena);
        out_row->fingerprint = tw_row_strdup(&rows, 8, arena);
    }
    TW_TRY(tw_rows_end(&rows, err));
    return is_found ? TW_OK : refuse_id(id, err);
}

tw_status tw_graphs_list(tw_db *db, tw_arena *arena, const char *text, tw_page *page, tw_graph_rows *out_rows,
                         tw_error *err)
{
    TW_TRY(tw_db_int(db, "SELECT count(*)" MATCHING, TW_ARGS(tw_sql_text(text)), &page->total, err));
    static const tw_order orders[] = {
        {"name", "name COLLATE NOCASE"}, {"node_count", "node_count"}, {"created_at", "id"}, {0}};
    tw_rows rows;
    TW_TRY(tw_db_query_sorted(db, "SELECT " SUMMARY MATCHING " AND id < ?2", orders,
                              TW_ARGS(tw_sql_text(text), tw_sql_int(page->before)), page, &rows, err));
    for (tw_graph_row *row; tw_rows_next_in_page(&rows, page) && (row = tw_rows_need(&rows, TW_PUSH(arena, out_rows)));)
        *row = read_row(&rows, arena);
    return tw_rows_end(&rows, err);
}

tw_status tw_graphs_delete(tw_db *db, int64_t id, tw_error *err)
{
    TW_TRY(tw_db_run(db, "DELETE FROM graphs WHERE id = ?", TW_ARGS(tw_sql_int(id)), err));
    return tw_db_changes(db) > 0 ? TW_OK : refuse_id(id, err);
}
