#include "server/store/choices.h"

tw_status tw_choices_find(tw_db *db, tw_arena *arena, int64_t workload, const char *platform, tw_choice *out_choice,
                          tw_error *err)
{
    tw_rows rows = tw_db_query(
        db, "SELECT number, config, backend FROM proposals WHERE workload = ? AND platform = ? AND state = 'approved'",
        TW_ARGS(tw_sql_int(workload), tw_sql_text(platform)));
    *out_choice = tw_rows_next(&rows)
                      ? (tw_choice){tw_row_int(&rows, 0), tw_row_strdup(&rows, 1, arena), tw_row_backend(&rows, 2)}
                      : (tw_choice){0};
    return tw_rows_end(&rows, err);
}
