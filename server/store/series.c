#include "server/store/series.h"

#include <string.h>

tw_backend tw_row_backend(const tw_rows *rows, int column)
{
    int64_t number = tw_row_int(rows, column);
    return number < 0 ? TW_NO_BACKEND : (tw_backend)number;
}

void tw_row_activity(const tw_rows *rows, int column, tw_activity *out_activity)
{
    size_t size;
    const void *bytes = tw_row_blob(rows, column, &size);
    *out_activity = (tw_activity){0};
    if (size > 0 && size <= sizeof *out_activity)
        memcpy(out_activity, bytes, size);
}

tw_sql tw_sql_activity(const tw_activity *activity)
{
    return tw_sql_blob(activity, offsetof(tw_activity, latest) + (size_t)activity->latest_count * sizeof(tw_timed_run));
}

tw_status tw_series_list_of(tw_db *db, tw_arena *arena, int64_t workload, const char *platform, size_t limit,
                            tw_series_list *out_series, tw_error *err)
{
    tw_rows rows =
        tw_db_query(db,
                    "SELECT number, platform, env, is_simulated, result_count, last_result, backends, activity"
                    " FROM series WHERE workload = ?1 AND (?2 IS NULL OR platform = ?2) AND result_count > 0"
                    " ORDER BY last_result DESC LIMIT ?3",
                    TW_ARGS(tw_sql_int(workload), tw_sql_text(platform), tw_sql_int((int64_t)limit)));
    while (tw_rows_next(&rows)) {
        tw_series *series = tw_rows_need(&rows, TW_PUSH(arena, out_series));
        tw_activity *activity = tw_rows_need(&rows, TW_NEW(arena, tw_activity, 1));
        if (!series || !activity)
            break;
        tw_row_activity(&rows, 7, activity);
        *series = (tw_series){.number = tw_row_int(&rows, 0),
                              .workload = workload,
                              .platform = tw_row_strdup(&rows, 1, arena),
                              .env = tw_row_strdup(&rows, 2, arena),
                              .backend = TW_NO_BACKEND,
                              .is_simulated = tw_row_int(&rows, 3),
                              .result_count = tw_row_int(&rows, 4),
                              .last_result = tw_row_int(&rows, 5),
                              .backends = tw_row_int(&rows, 6),
                              .activity = activity};
    }
    return tw_rows_end(&rows, err);
}
