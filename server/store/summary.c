#include "server/store/summary.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "tiling/core/arithmetic.h"
#include "tiling/core/order.h"

#define THIS_OPTION " WHERE series = ?1 AND config = ?2"

/* With more, the row would no longer fit in its page's share and would overflow to another. */
enum { MAX_RECENT = 96 };
/* A save files this many samples of a backlog, or this part of a large one, whose row is costly to write. */
enum { BACKLOG_STEP = 4096, BACKLOG_PARTS = 32 };

tw_summary tw_summary_of_row(const tw_rows *rows)
{
    return (tw_summary){tw_row_int(rows, 0), tw_row_int(rows, 1), tw_row_real(rows, 2), tw_row_int(rows, 3),
                        tw_row_int(rows, 4), tw_row_int(rows, 5), tw_row_int(rows, 6),  tw_row_int(rows, 7),
                        tw_row_int(rows, 8), tw_row_int(rows, 9), tw_row_int(rows, 10)};
}

tw_status tw_tally_load(tw_db *db, tw_arena *arena, int64_t series, int64_t config, tw_tally *out_tally, tw_error *err)
{
    *out_tally = (tw_tally){.summary = {.series = series, .config = config}};
    tw_rows rows = tw_db_query(db, "SELECT " TW_SUMMARY_COLUMNS ", recent FROM options o" THIS_OPTION,
                               TW_ARGS(tw_sql_int(series), tw_sql_int(config)));
    if (tw_rows_next(&rows)) {
        size_t size;
        out_tally->summary = tw_summary_of_row(&rows);
        out_tally->recent_us.items = tw_row_blobdup(&rows, TW_SUMMARY_COLUMN_COUNT, arena, &size);
        out_tally->recent_us.count = out_tally->recent_us.capacity = size / sizeof(double);
        int64_t count = (int64_t)out_tally->recent_us.count;
        out_tally->keeps = (size_t)tw_max(0, count - tw_max(BACKLOG_STEP, count / BACKLOG_PARTS));
    }
    return tw_rows_end(&rows, err);
}

static tw_status file_sample(tw_db *db, tw_summary *summary, double time_us, int change, tw_error *err)
{
    summary->below += time_us < summary->median_us ? change : 0;
    const tw_sql *args =
        TW_ARGS(tw_sql_int(summary->series), tw_sql_int(summary->config), tw_sql_real(time_us), tw_sql_int(change));
    TW_TRY(tw_db_run(db, "INSERT INTO samples VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET count = count + ?4",
                     args, err));
    if (change > 0)
        return TW_OK;
    return tw_db_run(db, "DELETE FROM samples" THIS_OPTION " AND time_us = ?3 AND count = 0", args, err);
}

bool tw_tally_has_backlog(const tw_tally *tally)
{
    return tally->recent_us.count > MAX_RECENT;
}

static tw_status file_recent(tw_db *db, tw_tally *tally, size_t kept, tw_error *err)
{
    for (size_t i = kept; i < tally->recent_us.count; i++)
        TW_TRY(file_sample(db, &tally->summary, tally->recent_us.items[i], 1, err));
    tally->recent_us.count = kept < tally->recent_us.count ? kept : tally->recent_us.count;
    return TW_OK;
}

static tw_status count_sample(tw_db *db, tw_arena *arena, tw_tally *tally, double time_us, int change, tw_error *err)
{
    if (change > 0) {
        double *added = TW_PUSH(arena, &tally->recent_us);
        if (!added)
            return tw_fail_memory(err);
        *added = time_us;
        return TW_OK;
    }
    if (tw_tally_has_backlog(tally))
        TW_TRY(file_recent(db, tally, 0, err));
    for (size_t i = 0; i < tally->recent_us.count; i++) {
        if (tally->recent_us.items[i] == time_us) {
            tally->recent_us.items[i] = tally->recent_us.items[--tally->recent_us.count];
            return TW_OK;
        }
    }
    return file_sample(db, &tally->summary, time_us, -1, err);
}

static void set_sample_count(tw_summary *summary)
{
    summary->sample_count = summary->plausible_samples ? summary->plausible_samples : summary->implausible_samples;
}

tw_status tw_tally_count(tw_db *db, tw_arena *arena, tw_tally *tally, const tw_result *result, int change,
                         tw_error *err)
{
    tw_summary *summary = &tally->summary;
    summary->result_count += change;
    summary->failure_count += result->status != TW_RESULT_OK ? change : 0;
    summary->wrong_count += result->status == TW_RESULT_WRONG ? change : 0;
    summary->impossible_count += result->is_impossible ? change : 0;
    if (result->is_impossible)
        return TW_OK;
    *(result->is_implausible ? &summary->implausible_samples : &summary->plausible_samples) +=
        change * (int64_t)result->sample_count;
    set_sample_count(summary);
    for (size_t i = 0; i < result->sample_count; i++)
        TW_TRY(count_sample(db, arena, tally, result->samples_us[i], change, err));
    return TW_OK;
}

void tw_tally_sort(tw_tally *tally)
{
    size_t sorted = 1;
    while (sorted < tally->recent_us.count && tally->recent_us.items[sorted - 1] <= tally->recent_us.items[sorted])
        sorted++;
    if (sorted < tally->recent_us.count)
        qsort(tally->recent_us.items, tally->recent_us.count, sizeof(double), tw_compare_doubles);
}

tw_status tw_tally_merge(tw_arena *arena, tw_tally *tally, const tw_tally *added, tw_error *err)
{
    tw_summary *summary = &tally->summary;
    summary->result_count += added->summary.result_count;
    summary->failure_count += added->summary.failure_count;
    summary->wrong_count += added->summary.wrong_count;
    summary->impossible_count += added->summary.impossible_count;
    summary->plausible_samples += added->summary.plausible_samples;
    summary->implausible_samples += added->summary.implausible_samples;
    set_sample_count(summary);

    const double *old_us = tally->recent_us.items, *new_us = added->recent_us.items;
    size_t old_count = tally->recent_us.count, new_count = added->recent_us.count;
    double *all_us = TW_NEW(arena, double, old_count + new_count);
    if (!all_us)
        return tw_fail_memory(err);
    for (size_t o = 0, n = 0; o + n < old_count + new_count;) {
        double *next = &all_us[o + n];
        *next = n == new_count || (o < old_count && old_us[o] <= new_us[n]) ? old_us[o++] : new_us[n++];
    }
    tally->recent_us.items = all_us;
    tally->keeps = tally->recent_us.count = tally->recent_us.capacity = old_count + new_count;
    return TW_OK;
}

static bool has_filed_samples(const tw_tally *tally)
{
    return tally->summary.plausible_samples + tally->summary.implausible_samples > (int64_t)tally->recent_us.count;
}

/* Merges the filed samples with the recent ones, which are in order, from the median outwards. */
static tw_status sample_at(tw_db *db, const tw_tally *tally, int64_t rank, double *out_time_us, tw_error *err)
{
    const tw_summary *summary = &tally->summary;
    const double *recent_us = tally->recent_us.items;
    int64_t recent_count = (int64_t)tally->recent_us.count, next = 0;
    assert(rank >= 0);
    if (rank < recent_count && !has_filed_samples(tally)) {
        *out_time_us = recent_us[rank];
        return TW_OK;
    }
    while (next < recent_count && recent_us[next] < summary->median_us)
        next++;
    int64_t under = summary->below + next;
    bool is_up = rank >= under;
    int64_t steps_left = is_up ? rank - under + 1 : under - rank, direction = is_up ? 1 : -1;
    next -= !is_up;

    tw_rows rows =
        tw_db_query(db,
                    is_up ? "SELECT time_us, count FROM samples" THIS_OPTION " AND time_us >= ?3 ORDER BY time_us"
                          : "SELECT time_us, count FROM samples" THIS_OPTION " AND time_us < ?3 ORDER BY time_us DESC",
                    TW_ARGS(tw_sql_int(summary->series), tw_sql_int(summary->config), tw_sql_real(summary->median_us)));
    for (bool has_filed = tw_rows_next(&rows); steps_left > 0;) {
        bool has_recent = next >= 0 && next < recent_count;
        if (has_recent && (!has_filed || (recent_us[next] < tw_row_real(&rows, 0)) == is_up)) {
            *out_time_us = recent_us[next];
            next += direction;
            steps_left--;
        } else if (has_filed) {
            *out_time_us = tw_row_real(&rows, 0);
            steps_left -= tw_row_int(&rows, 1);
            has_filed = steps_left > 0 && tw_rows_next(&rows);
        } else {
            break;
        }
    }
    TW_TRY(tw_rows_end(&rows, err));
    return steps_left <= 0 ? TW_OK : tw_fail(err, TW_INTERNAL, "an option's samples do not match its summary");
}

static tw_status range_of(tw_db *db, const tw_tally *tally, int64_t rank, double *out_low_us, double *out_high_us,
                          tw_error *err)
{
    int64_t mirrored = tally->summary.sample_count - 1 - rank;
    TW_TRY(sample_at(db, tally, rank, out_low_us, err));
    *out_high_us = *out_low_us;
    return mirrored == rank ? TW_OK : sample_at(db, tally, mirrored, out_high_us, err);
}

tw_status tw_summary_range(tw_db *db, const tw_summary *summary, int64_t rank, double *out_low_us, double *out_high_us,
                           tw_error *err)
{
    tw_arena scratch = {0};
    tw_tally tally;
    tw_status status = tw_tally_load(db, &scratch, summary->series, summary->config, &tally, err);
    /* A worker has no snapshot, so results may have been retracted since it read the summary. */
    if (status == TW_OK && 2 * rank < tally.summary.sample_count)
        status = range_of(db, &tally, rank, out_low_us, out_high_us, err);
    tw_arena_deinit(&scratch);
    return status;
}

static tw_status move_median(tw_db *db, tw_tally *tally, tw_error *err)
{
    tw_summary *summary = &tally->summary;
    double lower_us = 0, upper_us = 0, old_us = summary->median_us;
    TW_TRY(range_of(db, tally, (summary->sample_count - 1) / 2, &lower_us, &upper_us, err));
    double new_us = summary->median_us = (lower_us + upper_us) / 2;
    if (new_us == old_us || !has_filed_samples(tally))
        return TW_OK;
    int64_t passed;
    TW_TRY(tw_db_int(db, "SELECT sum(count) FROM samples" THIS_OPTION " AND time_us >= ?3 AND time_us < ?4",
                     TW_ARGS(tw_sql_int(summary->series), tw_sql_int(summary->config),
                             tw_sql_real(fmin(old_us, new_us)), tw_sql_real(fmax(old_us, new_us))),
                     &passed, err));
    summary->below += new_us > old_us ? passed : -passed;
    return TW_OK;
}

static tw_status settle_samples(tw_db *db, tw_tally *tally, tw_error *err)
{
    tw_tally_sort(tally);
    TW_TRY(move_median(db, tally, err));
    return tw_tally_has_backlog(tally) ? file_recent(db, tally, tally->keeps, err) : TW_OK;
}

tw_status tw_tally_save(tw_db *db, tw_tally *tally, tw_error *err)
{
    const tw_summary *summary = &tally->summary;
    bool has_time = summary->sample_count > 0;
    bool is_ranked = tw_summary_standing(summary, summary->wrong_count > 0) == TW_TIMED;
    if (has_time)
        TW_TRY(settle_samples(db, tally, err));
    size_t recent_size = tally->recent_us.count * sizeof(double);
    const tw_sql *args = TW_ARGS(
        tw_sql_int(summary->series), tw_sql_int(summary->config),
        tw_sql_real(is_ranked ? summary->median_us : TW_UNRANKED_US),
        has_time && !is_ranked ? tw_sql_real(summary->median_us) : tw_sql_null(), tw_sql_int(summary->below),
        tw_sql_int(summary->sample_count), tw_sql_int(summary->result_count), tw_sql_int(summary->failure_count),
        tw_sql_int(summary->wrong_count), tw_sql_blob(recent_size ? tally->recent_us.items : NULL, recent_size),
        tw_sql_int(summary->impossible_count), tw_sql_int(summary->plausible_samples),
        tw_sql_int(summary->implausible_samples));
    if (summary->result_count == 0)
        return tw_db_run(db, "DELETE FROM options" THIS_OPTION, args, err);
    return tw_db_run(db,
                     "INSERT INTO options VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)"
                     " ON CONFLICT DO UPDATE"
                     " SET (rank_us, median_us, below, sample_count, result_count, failure_count, wrong_count, recent,"
                     " impossible_count, plausible_samples, implausible_samples)"
                     " = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
                     args, err);
}
