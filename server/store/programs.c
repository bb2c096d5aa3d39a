#include "server/store/programs.h"

tw_status tw_scripts_add(tw_db *db, tw_script_row *script, tw_error *err)
{
    return tw_db_int(db,
                     "INSERT INTO scripts (digest, workload, turn, text)"
                     " SELECT digest(?2), ?1, coalesce(max(turn), 0) + 1, ?2 FROM scripts WHERE workload = ?1"
                     " ON CONFLICT (digest) DO UPDATE SET turn = excluded.turn RETURNING number",
                     TW_ARGS(tw_sql_int(script->workload), tw_sql_text(script->text)), &script->number, err);
}

tw_status tw_scripts_find(tw_db *db, tw_arena *arena, int64_t workload, int64_t number, tw_script_row *out_script,
                          tw_error *err)
{
    tw_rows rows = tw_db_query(
        db, "SELECT number, text FROM scripts WHERE workload = ?1 AND ?2 IN (0, number) ORDER BY turn DESC LIMIT 1",
        TW_ARGS(tw_sql_int(workload), tw_sql_int(number)));
    *out_script = (tw_script_row){0};
    if (tw_rows_next(&rows))
        *out_script = (tw_script_row){tw_row_int(&rows, 0), workload, tw_row_strdup(&rows, 1, arena)};
    return tw_rows_end(&rows, err);
}

#define KEY(key)                                                                                \
    tw_sql_int((key)->workload), tw_sql_text((key)->platform), tw_sql_int((key)->is_simulated), \
        tw_sql_text((key)->config)

tw_status tw_traces_put(tw_db *db, const tw_trace_key *key, const char *launches, tw_error *err)
{
    return tw_db_run(db,
                     "REPLACE INTO traces (workload, platform, is_simulated, config, launches) VALUES (?, ?, ?, ?, ?)",
                     TW_ARGS(KEY(key), tw_sql_text(launches)), err);
}

tw_status tw_traces_find(tw_db *db, tw_arena *arena, const tw_trace_key *key, const char **out_launches, tw_error *err)
{
    tw_rows rows =
        tw_db_query(db, "SELECT launches FROM traces WHERE (workload, platform, is_simulated, config) = (?, ?, ?, ?)",
                    TW_ARGS(KEY(key)));
    *out_launches = tw_rows_next(&rows) ? tw_row_strdup(&rows, 0, arena) : NULL;
    return tw_rows_end(&rows, err);
}
