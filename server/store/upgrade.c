#include "server/store/upgrade.h"

#include "server/store/options.h"
#include "server/store/results.h"
#include "server/store/workloads.h"

#define SUBJECT_ARGS(subject) tw_sql_int((subject)->workload), tw_sql_text((subject)->platform)

/* SQLite keeps in memory what it needs to undo a statement, so results are moved this many at a time. */
enum { RESULTS_A_STATEMENT = 1 << 16 };

tw_status tw_upgrade_begin(tw_db *db, tw_error *err)
{
    return tw_db_script(
        db,
        "UPDATE workloads SET kinship = '" TW_CUSTOM_KINSHIP "' || title WHERE is_custom;"
        /* Retracted results and untold trials have no option. */
        "CREATE TEMP TABLE moves (series INTEGER, old INTEGER, least_us REAL, most_us REAL, new INTEGER,"
        " floor_us REAL, ceiling_us REAL, PRIMARY KEY (series, old)) WITHOUT ROWID;"
        "INSERT INTO moves (series, old, least_us, most_us) SELECT series, config, time_us, time_us FROM results"
        " WHERE series IN (SELECT s.number FROM series s JOIN workloads w ON w.number = s.workload WHERE NOT is_custom)"
        " ON CONFLICT DO UPDATE SET least_us = min(excluded.least_us, coalesce(least_us, 1e300)),"
        "  most_us = max(excluded.most_us, coalesce(most_us, 0))"
        "  WHERE excluded.least_us < coalesce(least_us, 1e300) OR excluded.most_us > most_us;"
        "INSERT OR IGNORE INTO moves (series, old) SELECT p.series, t.config FROM trials t"
        " JOIN study_parts p ON p.number = t.part;"
        /* The only text that a custom workload can share with a planned one. */
        "CREATE TEMP TABLE unbuilt (text TEXT PRIMARY KEY); INSERT INTO unbuilt VALUES ('{}');"
        "CREATE TEMP TABLE proposal_moves (number INTEGER PRIMARY KEY, config, backend)",
        err);
}

static tw_status read_numbers(tw_db *db, tw_arena *arena, const char *sql, tw_row_numbers *out_numbers, tw_error *err)
{
    tw_rows rows = tw_db_query(db, sql, NULL);
    for (int64_t *number; tw_rows_next(&rows) && (number = tw_rows_need(&rows, TW_PUSH(arena, out_numbers)));)
        *number = tw_row_int(&rows, 0);
    return tw_rows_end(&rows, err);
}

tw_status tw_upgrade_workloads(tw_db *db, tw_arena *arena, tw_row_numbers *out_numbers, tw_error *err)
{
    return read_numbers(db, arena, "SELECT number FROM workloads WHERE NOT is_custom", out_numbers, err);
}

tw_status tw_upgrade_set_kinship(tw_db *db, int64_t workload, const char *kinship, tw_error *err)
{
    return tw_db_run(db, "UPDATE workloads SET kinship = ? WHERE number = ?",
                     TW_ARGS(tw_sql_text(kinship), tw_sql_int(workload)), err);
}

tw_status tw_upgrade_subjects(tw_db *db, tw_arena *arena, tw_stored_subjects *out_subjects, tw_error *err)
{
    tw_rows rows = tw_db_query(db,
                               "SELECT workload, id, platform FROM (SELECT workload, platform FROM series UNION"
                               " SELECT workload, platform FROM proposals) JOIN workloads ON number = workload"
                               " WHERE NOT is_custom",
                               NULL);
    for (tw_stored_subject *item; tw_rows_next(&rows) && (item = tw_rows_need(&rows, TW_PUSH(arena, out_subjects)));)
        *item =
            (tw_stored_subject){tw_row_int(&rows, 0), tw_row_strdup(&rows, 1, arena), tw_row_strdup(&rows, 2, arena)};
    return tw_rows_end(&rows, err);
}

tw_status tw_upgrade_configs(tw_db *db, tw_arena *arena, const tw_stored_subject *subject,
                             tw_stored_configs *out_configs, tw_error *err)
{
    tw_rows rows =
        tw_db_query(db,
                    "SELECT text, min(least_us), max(most_us) FROM (SELECT text, least_us, most_us FROM series s"
                    " CROSS JOIN moves m ON m.series = s.number CROSS JOIN configs c ON c.number = m.old"
                    " WHERE workload = ?1 AND platform = ?2 UNION ALL"
                    " SELECT config, NULL, NULL FROM proposals WHERE workload = ?1 AND platform = ?2) GROUP BY text",
                    TW_ARGS(SUBJECT_ARGS(subject)));
    for (tw_stored_config *item; tw_rows_next(&rows) && (item = tw_rows_need(&rows, TW_PUSH(arena, out_configs)));)
        *item = (tw_stored_config){tw_row_strdup(&rows, 0, arena), tw_row_real(&rows, 1), tw_row_real(&rows, 2)};
    return tw_rows_end(&rows, err);
}

/* Most configs only gain a backend. Giving it to their row, unless that must keep none, leaves their results in place.
 */
static tw_status find_place(tw_db *db, const char *text, tw_backend backend, int64_t *out_number, tw_error *err)
{
    TW_TRY(tw_db_run(db,
                     backend == TW_NO_BACKEND ? "INSERT OR IGNORE INTO unbuilt VALUES (?1)"
                                              : "UPDATE OR IGNORE configs SET backend = ?2"
                                                " WHERE text = ?1 AND backend = -1 AND ?1 NOT IN unbuilt",
                     TW_ARGS(tw_sql_text(text), tw_sql_backend(backend)), err));
    return tw_configs_add(db, text, backend, out_number, err);
}

tw_status tw_upgrade_move(tw_db *db, const tw_stored_subject *subject, const char *old_text, const tw_move *move,
                          tw_error *err)
{
    int64_t number;
    TW_TRY(find_place(db, move->text, move->backend, &number, err));
    const tw_sql *args =
        TW_ARGS(SUBJECT_ARGS(subject), tw_sql_text(old_text), tw_sql_int(number), tw_sql_real(move->floor_us),
                tw_sql_text(move->text), tw_sql_backend(move->backend), tw_sql_real(move->ceiling_us));
    TW_TRY(tw_db_run(db,
                     "UPDATE moves SET new = ?4, floor_us = ?5, ceiling_us = ?8"
                     " WHERE series IN (SELECT number FROM series WHERE workload = ?1 AND platform = ?2)"
                     " AND old = (SELECT min(number) FROM configs WHERE text = ?3)",
                     args, err));
    return tw_db_run(db,
                     "INSERT INTO proposal_moves SELECT number, ?6, ?7 FROM proposals"
                     " WHERE workload = ?1 AND platform = ?2 AND config = ?3",
                     args, err);
}

static tw_status move_results(tw_db *db, tw_error *err)
{
    int64_t last;
    TW_TRY(tw_db_script(
        db, "DELETE FROM moves WHERE new IS NULL OR (new = old AND floor_us = 0 AND ceiling_us > 1e300)", err));
    TW_TRY(tw_db_int(db, "SELECT max(number) FROM results WHERE EXISTS (SELECT 1 FROM moves)", NULL, &last, err));
    for (int64_t first = 1; first <= last; first += RESULTS_A_STATEMENT) {
        TW_TRY(tw_db_run(db,
                         "UPDATE results SET (config, is_impossible, is_implausible) ="
                         " (SELECT new, coalesce(time_us < floor_us, 0), coalesce(time_us > ceiling_us, 0)"
                         "  FROM moves m WHERE m.series = results.series AND old = config)"
                         " WHERE number >= ?1 AND number < ?1 + ?2"
                         " AND (SELECT new != old OR time_us NOT BETWEEN floor_us AND ceiling_us"
                         "  FROM moves m WHERE m.series = results.series AND old = config)",
                         TW_ARGS(tw_sql_int(first), tw_sql_int(RESULTS_A_STATEMENT)), err));
    }
    return TW_OK;
}

/* The triggers that forbid edits are lifted for these statements alone. */
static tw_status make_moves(tw_db *db, tw_arena *arena, tw_error *err)
{
    tw_rows rows = tw_db_query(db,
                               "SELECT group_concat(sql, ';') FROM sqlite_schema"
                               " WHERE name IN ('results_are_never_edited', 'proposals_are_never_edited')",
                               NULL);
    const char *triggers = tw_rows_next(&rows) ? tw_row_strdup(&rows, 0, arena) : NULL;
    TW_TRY(tw_rows_end(&rows, err));
    TW_TRY(tw_db_script(db,
                        "DROP TRIGGER results_are_never_edited; DROP TRIGGER proposals_are_never_edited;"
                        "UPDATE trials SET config = m.new FROM study_parts p, moves m"
                        " WHERE p.number = part AND m.series = p.series AND m.old = config AND m.new IS NOT NULL;"
                        "UPDATE proposals SET config = m.config, backend = m.backend FROM proposal_moves m"
                        " WHERE m.number = proposals.number",
                        err));
    TW_TRY(move_results(db, err));
    TW_TRY(tw_db_script(db, "DROP TABLE moves; DROP TABLE proposal_moves; DROP TABLE unbuilt", err));
    return tw_db_script(db, triggers, err);
}

tw_status tw_upgrade_finish(tw_db *db, tw_arena *arena, tw_error *err)
{
    tw_row_numbers series = {0};
    TW_TRY(make_moves(db, arena, err));
    TW_TRY(read_numbers(db, arena, "SELECT number FROM series", &series, err));
    for (size_t i = 0; i < series.count; i++)
        TW_TRY(tw_results_recount(db, series.items[i], err));
    return TW_OK;
}
