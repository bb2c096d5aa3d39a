#include "server/store/summary.h"

#define THIS_OPTION " WHERE series = ?1 AND config = ?2"

/* One distinct time among an option's samples. */
typedef struct {
    double time_us;
    int64_t below, count;
} step;

tw_summary tw_summary_of_row(const tw_rows *rows)
{
    return (tw_summary){tw_row_int(rows, 0), tw_row_int(rows, 1), tw_row_real(rows, 2), tw_row_int(rows, 3),
                        tw_row_int(rows, 4), tw_row_int(rows, 5), tw_row_int(rows, 6),  tw_row_int(rows, 7)};
}

tw_status tw_summary_load(tw_db *db, int64_t series, int64_t config, tw_summary *out_summary, tw_error *err)
{
    tw_rows rows = tw_db_query(db, "SELECT " TW_SUMMARY_COLUMNS " FROM options o" THIS_OPTION,
                               TW_ARGS(tw_sql_int(series), tw_sql_int(config)));
    *out_summary = tw_rows_next(&rows) ? tw_summary_of_row(&rows) : (tw_summary){.series = series, .config = config};
    return tw_rows_end(&rows, err);
}

tw_status tw_summary_count_sample(tw_db *db, tw_summary *summary, double time_us, int change, tw_error *err)
{
    summary->sample_count += change;
    summary->below += time_us < summary->median_us ? change : 0;
    const tw_sql *args =
        TW_ARGS(tw_sql_int(summary->series), tw_sql_int(summary->config), tw_sql_real(time_us), tw_sql_int(change));
    TW_TRY(tw_db_run(db, "INSERT INTO samples VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET count = count + ?4",
                     args, err));
    if (change > 0)
        return TW_OK;
    return tw_db_run(db, "DELETE FROM samples" THIS_OPTION " AND time_us = ?3 AND count = 0", args, err);
}

static tw_status walk_to(tw_db *db, const tw_summary *summary, int64_t rank, step *out_step, tw_error *err)
{
    bool is_up = rank >= summary->below;
    tw_rows rows =
        tw_db_query(db,
                    is_up ? "SELECT time_us, count FROM samples" THIS_OPTION " AND time_us >= ?3 ORDER BY time_us"
                          : "SELECT time_us, count FROM samples" THIS_OPTION " AND time_us < ?3 ORDER BY time_us DESC",
                    TW_ARGS(tw_sql_int(summary->series), tw_sql_int(summary->config), tw_sql_real(summary->median_us)));
    step at = {.below = summary->below};
    bool is_found = false;
    while (!is_found && tw_rows_next(&rows)) {
        int64_t count = tw_row_int(&rows, 1);
        at = (step){tw_row_real(&rows, 0), is_up ? at.below + at.count : at.below - count, count};
        is_found = rank >= at.below && rank < at.below + at.count;
    }
    TW_TRY(tw_rows_end(&rows, err));
    *out_step = at;
    return is_found ? TW_OK : tw_fail(err, TW_INTERNAL, "an option's samples do not match its summary");
}

tw_status tw_summary_sample_at(tw_db *db, const tw_summary *summary, int64_t rank, double *out_time_us, tw_error *err)
{
    step found;
    TW_TRY(walk_to(db, summary, rank, &found, err));
    *out_time_us = found.time_us;
    return TW_OK;
}

static tw_status move_median(tw_db *db, tw_summary *summary, tw_error *err)
{
    step lower;
    TW_TRY(walk_to(db, summary, (summary->sample_count - 1) / 2, &lower, err));
    summary->median_us = lower.time_us;
    summary->below = lower.below;
    if (summary->sample_count / 2 < lower.below + lower.count)
        return TW_OK;
    double upper_us;
    TW_TRY(tw_summary_sample_at(db, summary, summary->sample_count / 2, &upper_us, err));
    summary->median_us = (lower.time_us + upper_us) / 2;
    if (summary->median_us > lower.time_us) /* The mean of two neighbouring doubles can round down. */
        summary->below += lower.count;
    return TW_OK;
}

tw_status tw_summary_save(tw_db *db, tw_summary *summary, tw_error *err)
{
    bool has_time = summary->sample_count > 0, is_ranked = has_time && summary->wrong_count == 0;
    if (has_time)
        TW_TRY(move_median(db, summary, err));
    const tw_sql *args =
        TW_ARGS(tw_sql_int(summary->series), tw_sql_int(summary->config),
                tw_sql_real(is_ranked ? summary->median_us : TW_UNRANKED_US),
                has_time && !is_ranked ? tw_sql_real(summary->median_us) : tw_sql_null(), tw_sql_int(summary->below),
                tw_sql_int(summary->sample_count), tw_sql_int(summary->result_count),
                tw_sql_int(summary->failure_count), tw_sql_int(summary->wrong_count));
    if (summary->result_count == 0)
        return tw_db_run(db, "DELETE FROM options" THIS_OPTION, args, err);
    return tw_db_run(db, "INSERT OR REPLACE INTO options VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)", args, err);
}
