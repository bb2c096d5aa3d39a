#include "server/store/options.h"

#include <math.h>

#include "tiling/core/arithmetic.h"

#define SELECT_SERIES "SELECT number, workload, platform, env, result_count, last_result FROM series s "
/* Of the workload ?2 on the platform ?3. */
#define EVER_WRONG(config)                                                                                          \
    "EXISTS (SELECT 1 FROM series s CROSS JOIN options w WHERE s.workload = ?2 AND s.platform = ?3 AND w.series = " \
    "s.number"                                                                                                      \
    " AND w.config = " config " AND w.wrong_count > 0)"
/* One of the two ranges of `rank_us`, for the index to seek. */
#define IN_RANGE "o.series = ?1 AND o.rank_us >= ?4 AND o.rank_us < ?5"
#define RANGE_ARGS(series, ranked)                                                                 \
    tw_sql_int((series)->number), tw_sql_int((series)->workload), tw_sql_text((series)->platform), \
        tw_sql_real((ranked) ? 0 : TW_UNRANKED_US), tw_sql_real((ranked) ? TW_UNRANKED_US : INFINITY)

static tw_series read_series(tw_rows *rows, tw_arena *arena)
{
    return (tw_series){tw_row_int(rows, 0),           tw_row_int(rows, 1), tw_row_strdup(rows, 2, arena),
                       tw_row_strdup(rows, 3, arena), tw_row_int(rows, 4), tw_row_int(rows, 5)};
}

tw_status tw_series_of_workload(tw_db *db, tw_arena *arena, int64_t workload, const char *platform, size_t limit,
                                tw_series_list *out_series, tw_error *err)
{
    tw_rows rows =
        tw_db_query(db,
                    SELECT_SERIES "WHERE workload = ?1 AND (?2 IS NULL OR platform = ?2) AND result_count > 0"
                                  " ORDER BY last_result DESC LIMIT ?3",
                    TW_ARGS(tw_sql_int(workload), tw_sql_text(platform), tw_sql_int((int64_t)limit)));
    for (tw_series *series; tw_rows_next(&rows) && (series = tw_rows_need(&rows, TW_PUSH(arena, out_series)));)
        *series = read_series(&rows, arena);
    return tw_rows_end(&rows, err);
}

tw_status tw_series_find(tw_db *db, tw_arena *arena, int64_t workload, const char *platform, const char *env,
                         tw_series *out_series, tw_error *err)
{
    /* Importing a profile, which holds only the vendor's kernels, must not hide the tiles that were measured. */
    tw_rows rows = tw_db_query(
        db,
        SELECT_SERIES "WHERE workload = ?1 AND platform = ?2 AND (?3 IS NULL OR env = ?3) AND result_count > 0"
                      " ORDER BY EXISTS (SELECT 1 FROM options WHERE series = s.number AND config IS NOT"
                      "                  (SELECT number FROM configs WHERE text = '" TW_VENDOR_CONFIG "')) DESC,"
                      " last_result DESC LIMIT 1",
        TW_ARGS(tw_sql_int(workload), tw_sql_text(platform), tw_sql_text(env)));
    *out_series = tw_rows_next(&rows)
                      ? read_series(&rows, arena)
                      : (tw_series){.workload = workload, .platform = platform, .env = env ? env : TW_NO_ENV};
    return tw_rows_end(&rows, err);
}

tw_status tw_options_count(tw_db *db, const tw_series *series, bool ranked, int64_t *out_count, tw_error *err)
{
    return tw_db_int(db, "SELECT count(*) FROM options o WHERE " IN_RANGE, TW_ARGS(RANGE_ARGS(series, ranked)),
                     out_count, err);
}

tw_status tw_options_list(tw_db *db, tw_arena *arena, const tw_series *series, bool ranked, int64_t offset,
                          int64_t limit, tw_measured_list *out_options, tw_error *err)
{
    tw_rows rows =
        tw_db_query(db,
                    "SELECT " TW_SUMMARY_COLUMNS ", (SELECT text FROM configs WHERE number = o.config), " EVER_WRONG(
                        "o.config") " FROM options o WHERE " IN_RANGE " ORDER BY o.rank_us LIMIT ?6 OFFSET ?7",
                    TW_ARGS(RANGE_ARGS(series, ranked), tw_sql_int(limit), tw_sql_int(offset)));
    for (tw_measured *option; tw_rows_next(&rows) && (option = tw_rows_need(&rows, TW_PUSH(arena, out_options)));) {
        *option = (tw_measured){tw_row_strdup(&rows, TW_SUMMARY_COLUMN_COUNT, arena), tw_summary_of_row(&rows),
                                tw_row_int(&rows, TW_SUMMARY_COLUMN_COUNT + 1)};
    }
    return tw_rows_end(&rows, err);
}

tw_status tw_options_find(tw_db *db, const tw_series *series, const char *config, tw_measured *out_option,
                          tw_error *err)
{
    tw_rows rows = tw_db_query(
        db,
        "SELECT " TW_SUMMARY_COLUMNS
        ", " EVER_WRONG("c.number") " FROM configs c"
                                    " LEFT JOIN options o ON o.series = ?1 AND o.config = c.number WHERE c.text = ?4",
        TW_ARGS(tw_sql_int(series->number), tw_sql_int(series->workload), tw_sql_text(series->platform),
                tw_sql_text(config)));
    *out_option = (tw_measured){0};
    if (tw_rows_next(&rows)) {
        out_option->summary = tw_summary_of_row(&rows);
        out_option->config = out_option->summary.result_count > 0 ? config : NULL;
        out_option->ever_wrong = tw_row_int(&rows, TW_SUMMARY_COLUMN_COUNT);
    }
    return tw_rows_end(&rows, err);
}

/* The count of samples under the true median is binomial; this is its 2.5% point. Negative for too few samples. */
static int64_t interval_rank(int64_t count)
{
    return (int64_t)floor((double)(count + 1) / 2 - 0.98 * sqrt((double)count)) - 1;
}

/* Sets the samples at `rank` from either end. */
static tw_status set_range(tw_db *db, tw_measured *option, int64_t rank, tw_error *err)
{
    return tw_summary_range(db, &option->summary, rank, &option->low_us, &option->high_us, err);
}

tw_status tw_options_interval(tw_db *db, tw_measured *option, tw_error *err)
{
    int64_t count = option->summary.sample_count;
    return interval_rank(count) < 0 ? TW_OK : set_range(db, option, interval_rank(count), err);
}

static bool is_clearly_faster(const tw_measured *a, const tw_measured *b)
{
    return a->high_us < b->low_us && a->summary.median_us < 0.99 * b->summary.median_us;
}

tw_status tw_options_compare(tw_db *db, const tw_measured *a, const tw_measured *b, tw_comparison *out_comparison,
                             tw_error *err)
{
    int64_t fewest = tw_min(a->summary.sample_count, b->summary.sample_count);
    *out_comparison = fewest == 0 ? TW_NOT_MEASURED : TW_TIE;
    if (fewest < TW_MIN_COMPARED_SAMPLES)
        return TW_OK;
    tw_measured sides[] = {*a, *b};
    for (size_t i = 0; i < TW_COUNT(sides); i++)
        TW_TRY(set_range(db, &sides[i], tw_max(interval_rank(sides[i].summary.sample_count), 0), err));
    if (is_clearly_faster(&sides[0], &sides[1]))
        *out_comparison = TW_FASTER;
    else if (is_clearly_faster(&sides[1], &sides[0]))
        *out_comparison = TW_SLOWER;
    return TW_OK;
}
