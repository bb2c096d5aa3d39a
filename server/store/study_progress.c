#include "server/store/study_progress.h"

#include "tiling/core/arithmetic.h"
#include "tiling/core/clock.h"

/* A time of 0 is no time. */
static double faster(double a_us, double b_us)
{
    return a_us == 0 || (b_us > 0 && b_us < a_us) ? b_us : a_us;
}

tw_status tw_progress_curve(tw_db *db, tw_arena *arena, const tw_study_part *part, int64_t max_points,
                            tw_curve *out_curve, tw_error *err)
{
    int64_t run_length = tw_max(1, tw_ceil_div(part->trials.succeeded + part->trials.failed, max_points));
    tw_rows rows = tw_db_query(db,
                               "SELECT r.created_ms, iif(o.wrong_count OR r.is_impossible, NULL, r.time_us)"
                               " FROM trials t"
                               " CROSS JOIN results r ON r.number = t.result"
                               " CROSS JOIN options o ON o.series = r.series AND o.config = r.config"
                               " WHERE t.part = ? AND +r.retraction IS NULL ORDER BY r.number",
                               TW_ARGS(tw_sql_int(part->number)));
    double best_us = 0;
    for (int64_t told = 0; tw_rows_next(&rows); told++) {
        if (told % run_length == 0 && !tw_rows_need(&rows, TW_PUSH(arena, out_curve)))
            break;
        tw_curve_point *point = &out_curve->items[out_curve->count - 1];
        double time_us = tw_row_real(&rows, 1);
        best_us = faster(best_us, time_us);
        *point = (tw_curve_point){told + 1, tw_row_int(&rows, 0), faster(point->time_us, time_us), best_us};
    }
    return tw_rows_end(&rows, err);
}

tw_status tw_progress_workers(tw_db *db, tw_arena *arena, int64_t study, int64_t limit, tw_worker_list *out_workers,
                              tw_error *err)
{
    tw_rows rows = tw_db_query(db,
                               "SELECT worker, sum(state = 0 AND expires_ms > ?2), sum(state = 1), sum(state = 2),"
                               " max(coalesce(r.created_ms, leased_ms)) AS last_ms"
                               " FROM trials t LEFT JOIN results r ON r.number = t.result"
                               " WHERE study = ?1 AND attempt > 0 GROUP BY worker ORDER BY last_ms DESC LIMIT ?3",
                               TW_ARGS(tw_sql_int(study), tw_sql_int(tw_unix_ms()), tw_sql_int(limit)));
    for (tw_worker *worker; tw_rows_next(&rows) && (worker = tw_rows_need(&rows, TW_PUSH(arena, out_workers)));) {
        *worker = (tw_worker){tw_row_strdup(&rows, 0, arena), tw_row_int(&rows, 1), tw_row_int(&rows, 2),
                              tw_row_int(&rows, 3), tw_row_int(&rows, 4)};
    }
    return tw_rows_end(&rows, err);
}

tw_status tw_progress_told(tw_db *db, int64_t study, tw_told_counts *out_counts, tw_error *err)
{
    *out_counts = (tw_told_counts){0};
    tw_rows rows = tw_db_query(db,
                               "SELECT status, is_impossible, retraction IS NOT NULL FROM trials t"
                               " CROSS JOIN results r ON r.number = t.result WHERE study = ?",
                               TW_ARGS(tw_sql_int(study)));
    while (tw_rows_next(&rows)) {
        bool is_retracted = tw_row_int(&rows, 2);
        out_counts->standing[tw_row_int(&rows, 0)] += !is_retracted;
        out_counts->impossible += !is_retracted && tw_row_int(&rows, 1);
        out_counts->retracted += is_retracted;
    }
    return tw_rows_end(&rows, err);
}
