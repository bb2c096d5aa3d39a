#include "server/store/results.h"

#include <stdlib.h>
#include <string.h>

#include "server/store/summary.h"
#include "server/store/trials.h"
#include "tiling/core/clock.h"
#include "tiling/core/map.h"
#include "tiling/core/order.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are stored as little-endian doubles");

/* The series and options that one call has touched, so that each is read and written once. */
typedef struct {
    tw_db *db;
    tw_arena arena;
    tw_map configs; /* Text to number. */
    tw_map series_index, tally_index;
    tw_map twins; /* See `has_twin`. */
    TW_LIST(struct series_change) series;
    TW_LIST(tw_tally) tallies;
} batch;

struct series_change {
    int64_t number, added;
};

static tw_status set_median(batch *work, tw_result *result, tw_error *err)
{
    size_t count = result->sample_count;
    if (count <= 1) {
        result->time_us = count ? result->samples_us[0] : 0;
        return TW_OK;
    }
    double *sorted = tw_arena_copy(&work->arena, result->samples_us, count, sizeof *sorted);
    if (!sorted)
        return tw_fail_memory(err);
    qsort(sorted, count, sizeof *sorted, tw_compare_doubles);
    result->time_us = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    return TW_OK;
}

static tw_status find_or_insert(tw_db *db, const char *select, const char *insert, const tw_sql *args,
                                int64_t *out_number, tw_error *err)
{
    TW_TRY(tw_db_int(db, select, args, out_number, err));
    if (*out_number == 0) {
        TW_TRY(tw_db_run(db, insert, args, err));
        *out_number = tw_db_last_id(db);
    }
    return TW_OK;
}

static tw_status config_of(batch *work, const char *text, int64_t *out_number, tw_error *err)
{
    size_t *slot = tw_map_slot(&work->configs, &work->arena, text, strlen(text));
    if (!slot)
        return tw_fail_memory(err);
    if (*slot == TW_NONE) {
        TW_TRY(find_or_insert(work->db, "SELECT number FROM configs WHERE text = ?",
                              "INSERT INTO configs (text) VALUES (?)", TW_ARGS(tw_sql_text(text)), out_number, err));
        *slot = (size_t)*out_number;
    }
    *out_number = (int64_t)*slot;
    return TW_OK;
}

static tw_status series_of(batch *work, const tw_result *result, int64_t *out_number, tw_error *err)
{
    return find_or_insert(
        work->db, "SELECT number FROM series WHERE workload = ? AND platform = ? AND env = ?",
        "INSERT INTO series (workload, platform, env) VALUES (?, ?, ?)",
        TW_ARGS(tw_sql_int(result->workload), tw_sql_text(result->platform), tw_sql_text(result->env)), out_number,
        err);
}

static size_t *slot_of(batch *work, tw_map *map, const int64_t *numbers, size_t count)
{
    return tw_map_intern(map, &work->arena, numbers, count * sizeof *numbers, NULL);
}

static tw_status count_in_series(batch *work, int64_t series, int change, tw_error *err)
{
    size_t *slot = slot_of(work, &work->series_index, &series, 1);
    if (!slot || (*slot == TW_NONE && !TW_PUSH(&work->arena, &work->series)))
        return tw_fail_memory(err);
    if (*slot == TW_NONE)
        *slot = work->series.count - 1;
    work->series.items[*slot].number = series;
    work->series.items[*slot].added += change;
    return TW_OK;
}

static tw_status tally_of(batch *work, int64_t series, int64_t config, tw_tally **out_tally, tw_error *err)
{
    size_t *slot = slot_of(work, &work->tally_index, (const int64_t[]){series, config}, 2);
    if (!slot || (*slot == TW_NONE && !TW_PUSH(&work->arena, &work->tallies)))
        return tw_fail_memory(err);
    if (*slot == TW_NONE) {
        *slot = work->tallies.count - 1;
        TW_TRY(tw_tally_load(work->db, &work->arena, series, config, &work->tallies.items[*slot], err));
    }
    *out_tally = &work->tallies.items[*slot];
    return TW_OK;
}

/* Counts a result in (`change` 1) or out (-1). */
static tw_status count_result(batch *work, int64_t series, int64_t config, const tw_result *result, int change,
                              tw_error *err)
{
    tw_tally *tally;
    TW_TRY(count_in_series(work, series, change, err));
    TW_TRY(tally_of(work, series, config, &tally, err));
    tw_summary *summary = &tally->summary;
    summary->result_count += change;
    summary->failure_count += result->status != TW_RESULT_OK ? change : 0;
    summary->wrong_count += result->status == TW_RESULT_WRONG ? change : 0;
    for (size_t i = 0; i < result->sample_count; i++)
        TW_TRY(tw_tally_count_sample(work->db, &work->arena, tally, result->samples_us[i], change, err));
    return TW_OK;
}

static tw_status save(batch *work, tw_error *err)
{
    for (size_t i = 0; i < work->tallies.count; i++)
        TW_TRY(tw_tally_save(work->db, &work->tallies.items[i], err));
    for (size_t i = 0; i < work->series.count; i++) {
        TW_TRY(tw_db_run(
            work->db,
            "UPDATE series SET result_count = result_count + ?2, last_result = coalesce("
            "(SELECT max(number) FROM results WHERE series = ?1 AND retraction IS NULL), 0) WHERE number = ?1",
            TW_ARGS(tw_sql_int(work->series.items[i].number), tw_sql_int(work->series.items[i].added)), err));
    }
    return TW_OK;
}

static tw_status insert(batch *work, int64_t series, int64_t config, tw_result *result, tw_error *err)
{
    size_t count = result->sample_count;
    TW_TRY(tw_db_run(work->db,
                     "INSERT INTO results (series, config, status, time_us, created_ms, trial, import, key, author,"
                     " source, metrics, samples) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                     TW_ARGS(tw_sql_int(series), tw_sql_int(config), tw_sql_int(result->status),
                             count ? tw_sql_real(result->time_us) : tw_sql_null(), tw_sql_int(result->created_ms),
                             tw_sql_id(result->trial), tw_sql_id(result->import), tw_sql_text(result->key),
                             tw_sql_text(result->author), tw_sql_text(result->source), tw_sql_text(result->metrics),
                             tw_sql_blob(count > 1 ? result->samples_us : NULL, count * sizeof(double))),
                     err));
    result->number = tw_db_changes(work->db) ? tw_db_last_id(work->db) : 0;
    return result->number && result->trial ? tw_trials_tell(work->db, result, series, err) : TW_OK;
}

static size_t *twin_count(batch *work, int64_t series, int64_t config, int64_t created_ms, int64_t status,
                          double time_us)
{
    int64_t numbers[] = {series, config, created_ms, status, 0};
    memcpy(&numbers[4], &time_us, sizeof time_us);
    size_t *count = slot_of(work, &work->twins, numbers, 5);
    if (count && *count == TW_NONE)
        *count = 0;
    return count;
}

/* Counts the results that the series had before this batch, once. */
static tw_status load_twins(batch *work, int64_t series, tw_error *err)
{
    size_t *is_loaded = slot_of(work, &work->twins, &series, 1);
    if (!is_loaded || *is_loaded != TW_NONE)
        return is_loaded ? TW_OK : tw_fail_memory(err);
    *is_loaded = true;
    tw_rows rows = tw_db_query(
        work->db, "SELECT config, created_ms, status, time_us FROM results WHERE series = ? AND retraction IS NULL",
        TW_ARGS(tw_sql_int(series)));
    while (tw_rows_next(&rows)) {
        size_t *count = tw_rows_need(&rows, twin_count(work, series, tw_row_int(&rows, 0), tw_row_int(&rows, 1),
                                                       tw_row_int(&rows, 2), tw_row_real(&rows, 3)));
        if (count)
            ++*count;
    }
    return tw_rows_end(&rows, err);
}

/* An exported result may have no key, but it has its moment. Each stored result answers for one such twin. */
static tw_status has_twin(batch *work, int64_t series, int64_t config, const tw_result *result, bool *out_has,
                          tw_error *err)
{
    TW_TRY(load_twins(work, series, err));
    size_t *count = twin_count(work, series, config, result->created_ms, result->status, result->time_us);
    if (!count)
        return tw_fail_memory(err);
    *out_has = *count > 0;
    *count -= *out_has;
    return TW_OK;
}

static bool share_series(const tw_result *a, const tw_result *b)
{
    return a->workload == b->workload && strcmp(a->platform, b->platform) == 0 && strcmp(a->env, b->env) == 0;
}

static tw_status add_all(batch *work, tw_result *results, size_t count, int64_t *out_stored, tw_error *err)
{
    int64_t now_ms = tw_unix_ms(), series = 0, config;
    for (size_t i = 0; i < count; i++) {
        tw_result *result = &results[i];
        if (i == 0 || !share_series(result, result - 1))
            TW_TRY(series_of(work, result, &series, err));
        TW_TRY(config_of(work, result->config, &config, err));
        TW_TRY(set_median(work, result, err));
        bool is_twin = false;
        if (result->created_ms && !result->key)
            TW_TRY(has_twin(work, series, config, result, &is_twin, err));
        result->created_ms = result->created_ms ? result->created_ms : now_ms;
        if (!is_twin)
            TW_TRY(insert(work, series, config, result, err));
        if (result->number) {
            TW_TRY(count_result(work, series, config, result, 1, err));
            ++*out_stored;
        }
    }
    return save(work, err);
}

tw_status tw_results_add(tw_db *db, tw_result *results, size_t count, int64_t *out_stored, tw_error *err)
{
    batch work = {.db = db};
    *out_stored = 0;
    tw_status status = add_all(&work, results, count, out_stored, err);
    tw_arena_deinit(&work.arena);
    return status;
}

/* The results that stand and have the number ?1 or the import ?2. */
#define DOOMED \
    " WHERE number IN (SELECT ?1 UNION ALL SELECT number FROM results WHERE import = ?2) AND +retraction IS NULL"

static tw_status retract_all(batch *work, const tw_result_filter *filter, const char *reason, const char *author,
                             int64_t *out_count, tw_error *err)
{
    tw_rows rows = tw_db_query(work->db, "SELECT series, config, status, time_us, samples FROM results" DOOMED,
                               TW_ARGS(tw_sql_id(filter->number), tw_sql_id(filter->import)));
    while (tw_rows_next(&rows)) {
        size_t size;
        double only_us = tw_row_real(&rows, 3);
        const double *samples_us = tw_row_blobdup(&rows, 4, &work->arena, &size);
        const tw_result result = {.status = (tw_result_status)tw_row_int(&rows, 2),
                                  .samples_us = samples_us ? samples_us : &only_us,
                                  .sample_count = samples_us ? size / sizeof(double) : only_us > 0};
        TW_TRY(count_result(work, tw_row_int(&rows, 0), tw_row_int(&rows, 1), &result, -1, err));
        ++*out_count;
    }
    TW_TRY(tw_rows_end(&rows, err));
    if (*out_count == 0)
        return TW_OK;
    TW_TRY(tw_db_run(work->db, "INSERT INTO retractions (reason, author, created_ms) VALUES (?, ?, ?)",
                     TW_ARGS(tw_sql_text(reason), tw_sql_text(author), tw_sql_int(tw_unix_ms())), err));
    TW_TRY(tw_db_run(work->db, "UPDATE results SET retraction = ?3" DOOMED,
                     TW_ARGS(tw_sql_id(filter->number), tw_sql_id(filter->import), tw_sql_int(tw_db_last_id(work->db))),
                     err));
    return save(work, err);
}

tw_status tw_results_retract(tw_db *db, const tw_result_filter *filter, const char *reason, const char *author,
                             int64_t *out_count, tw_error *err)
{
    batch work = {.db = db};
    *out_count = 0;
    tw_status status = retract_all(&work, filter, reason, author, out_count, err);
    tw_arena_deinit(&work.arena);
    return status;
}
