#include "server/store/trials.h"

#include <inttypes.h>

#include "tiling/core/clock.h"

const char *const tw_trial_state_names[] = {"leased", "succeeded", "failed", "abandoned", "dropped", "waiting", NULL};

/* In each of these, ?2 is the time now. */
#define WAITING "trials.study = ?1 AND trials.state = 0 AND trials.expires_ms <= ?2"
#define STATE "iif(t.state = 0 AND t.expires_ms <= ?2, 5, t.state)"
#define TRIALS(attempt, from)                                                                                         \
    "SELECT t.number, t.study, " STATE ", s.number, s.workload, s.platform, s.env, w.id, c.text, is_repeat, " attempt \
    ", worker, leased_ms, expires_ms, result, r.created_ms, r.status, r.time_us, r.metrics, c.backend,"               \
    " p.backend, s.is_simulated, r.retraction IS NOT NULL, r.is_impossible, t.part FROM " from                        \
    " CROSS JOIN study_parts p ON p.number = t.part CROSS JOIN series s ON s.number = p.series"                       \
    " CROSS JOIN workloads w ON w.number = s.workload CROSS JOIN configs c ON c.number = t.config"                    \
    " LEFT JOIN results r ON r.number = t.result "
/* Whether the series of the part `p` has a result for the config, or a running lease on it. */
#define IS_TAKEN(config)                                                                      \
    "(EXISTS (SELECT 1 FROM options WHERE series = p.series AND options.config = " config ")" \
    " OR EXISTS (SELECT 1 FROM study_parts q CROSS JOIN trials o ON o.part = q.number"        \
    " WHERE q.series = p.series AND o.config = " config " AND o.state = 0 AND o.expires_ms > ?2))"

static tw_trial read_trial(tw_rows *rows, tw_arena *arena)
{
    return (tw_trial){
        .number = tw_row_int(rows, 0),
        .study = tw_row_int(rows, 1),
        .state = (tw_trial_state)tw_row_int(rows, 2),
        .series = {tw_row_int(rows, 3), tw_row_int(rows, 4), tw_row_strdup(rows, 5, arena),
                   tw_row_strdup(rows, 6, arena), tw_row_backend(rows, 20), tw_row_int(rows, 21)},
        .backend = tw_row_backend(rows, 19),
        .workload_id = tw_row_strdup(rows, 7, arena),
        .config = tw_row_strdup(rows, 8, arena),
        .is_repeat = tw_row_int(rows, 9),
        .attempt = tw_row_int(rows, 10),
        .worker = tw_row_strdup(rows, 11, arena),
        .leased_ms = tw_row_int(rows, 12),
        .expires_ms = tw_row_int(rows, 13),
        .result = tw_row_int(rows, 14),
        .told_ms = tw_row_int(rows, 15),
        .status = (tw_result_status)tw_row_int(rows, 16),
        .time_us = tw_row_real(rows, 17),
        .is_retracted = tw_row_int(rows, 22),
        .is_impossible = tw_row_int(rows, 23),
        .part = tw_row_int(rows, 24),
        .metrics = tw_row_strdup(rows, 18, arena),
    };
}

tw_status tw_trials_add(tw_db *db, int64_t part, const char *config, tw_backend backend, bool is_repeat,
                        bool *out_is_added, tw_error *err)
{
    int64_t number;
    TW_TRY(tw_configs_add(db, config, backend, &number, err));
    const tw_sql *args = TW_ARGS(tw_sql_int(number), tw_sql_int(tw_unix_ms()), tw_sql_int(part), tw_sql_int(is_repeat));
    TW_TRY(tw_db_run(db,
                     "INSERT INTO trials (study, part, config, is_repeat) SELECT p.study, p.number, c.number, ?4"
                     " FROM study_parts p, configs c WHERE p.number = ?3 AND c.number = ?1 AND (?4 OR NOT (" IS_TAKEN(
                         "c.number") " OR EXISTS (SELECT 1 FROM trials WHERE part = ?3 AND config = c.number"
                                     " AND state != 4)))",
                     args, err));
    *out_is_added = tw_db_changes(db) > 0;
    return TW_OK;
}

tw_status tw_trials_prune(tw_db *db, int64_t study, int64_t now_ms, tw_error *err)
{
    const tw_sql *args = TW_ARGS(tw_sql_int(study), tw_sql_int(now_ms), tw_sql_int(TW_MAX_LAPSES));
    TW_TRY(tw_db_run(db,
                     "UPDATE trials SET state = 4 WHERE " WAITING " AND NOT is_repeat AND (SELECT " IS_TAKEN(
                         "trials.config") " FROM study_parts p WHERE p.number = trials.part)",
                     args, err));
    return tw_db_run(db, "UPDATE trials SET state = 3 WHERE " WAITING " AND lapses + (expires_ms > 0) >= ?3", args,
                     err);
}

tw_status tw_trials_lease(tw_db *db, tw_arena *arena, const tw_study *study, const tw_lease_request *request,
                          int64_t now_ms, tw_trial_list *out_trials, tw_error *err)
{
    size_t first = out_trials->count;
    tw_rows rows = tw_db_query(db, "SELECT number FROM trials WHERE " WAITING " ORDER BY number LIMIT ?3",
                               TW_ARGS(tw_sql_int(study->number), tw_sql_int(now_ms), tw_sql_int(request->count)));
    for (tw_trial *trial; tw_rows_next(&rows) && (trial = tw_rows_need(&rows, TW_PUSH(arena, out_trials)));)
        trial->number = tw_row_int(&rows, 0);
    TW_TRY(tw_rows_end(&rows, err));

    for (size_t i = first; i < out_trials->count; i++) {
        tw_trial *trial = &out_trials->items[i];
        const tw_sql *args = TW_ARGS(tw_sql_int(trial->number), tw_sql_text(request->key), tw_sql_text(request->worker),
                                     tw_sql_int(now_ms), tw_sql_int(study->lease_ms));
        TW_TRY(tw_db_run(db,
                         "UPDATE trials SET attempt = attempt + 1, lapses = lapses + (expires_ms > 0), worker = ?3,"
                         " leased_ms = ?4, expires_ms = ?4 + ?5 WHERE number = ?1",
                         args, err));
        if (request->key)
            TW_TRY(tw_db_run(db, "INSERT INTO asks SELECT study, ?2, number, attempt FROM trials WHERE number = ?1",
                             args, err));
        TW_TRY(tw_trials_get(db, arena, trial->number, trial, err));
    }
    return TW_OK;
}

tw_status tw_trials_renew(tw_db *db, int64_t trial, int64_t now_ms, tw_error *err)
{
    return tw_db_run(
        db,
        "UPDATE trials SET expires_ms = iif(?2, ?2 + (SELECT lease_ms FROM studies WHERE number = study), 0)"
        " WHERE number = ?1",
        TW_ARGS(tw_sql_int(trial), tw_sql_int(now_ms)), err);
}

tw_status tw_trials_tell(tw_db *db, const tw_result *result, int64_t series, tw_error *err)
{
    const tw_sql *args = TW_ARGS(tw_sql_int(result->trial), tw_sql_int(series), tw_sql_int(result->number),
                                 tw_sql_int(result->status == TW_RESULT_OK ? TW_TRIAL_SUCCEEDED : TW_TRIAL_FAILED));
    /* A study that was given no environment takes that of its first result. */
    TW_TRY(tw_db_run(db,
                     "UPDATE study_parts SET series = ?2 WHERE number = (SELECT part FROM trials WHERE number = ?1)"
                     " AND succeeded + failed = 0"
                     " AND (SELECT env FROM series WHERE number = study_parts.series) = '" TW_NO_ENV "'",
                     args, err));
    return tw_db_run(db, "UPDATE trials SET result = ?3, state = ?4 WHERE number = ?1", args, err);
}

tw_status tw_trials_get(tw_db *db, tw_arena *arena, int64_t number, tw_trial *out_trial, tw_error *err)
{
    tw_rows rows = tw_db_query(db, TRIALS("attempt", "trials t") "WHERE t.number = ?1",
                               TW_ARGS(tw_sql_int(number), tw_sql_int(tw_unix_ms())));
    *out_trial = tw_rows_next(&rows) ? read_trial(&rows, arena) : (tw_trial){0};
    TW_TRY(tw_rows_end(&rows, err));
    return out_trial->number ? TW_OK : tw_fail(err, TW_NOT_FOUND, "no trial has the id \"%" PRId64 "\"", number);
}

tw_status tw_trials_of_key(tw_db *db, tw_arena *arena, int64_t study, const char *key, tw_trial_list *out_trials,
                           tw_error *err)
{
    tw_rows rows = tw_db_query(
        db,
        TRIALS("a.attempt", "asks a CROSS JOIN trials t ON t.number = a.trial") "WHERE a.study = ?1 AND a.key = ?3"
                                                                                " ORDER BY a.trial",
        TW_ARGS(tw_sql_int(study), tw_sql_int(tw_unix_ms()), tw_sql_text(key)));
    for (tw_trial *trial; tw_rows_next(&rows) && (trial = tw_rows_need(&rows, TW_PUSH(arena, out_trials)));)
        *trial = read_trial(&rows, arena);
    return tw_rows_end(&rows, err);
}

tw_status tw_trials_list(tw_db *db, tw_arena *arena, int64_t study, const tw_trial_state *state, tw_page *page,
                         tw_trial_list *out_trials, tw_error *err)
{
#define MATCHING "WHERE t.study = ?1 AND (?3 IS NULL OR " STATE " = ?3)"
    const tw_sql *args = TW_ARGS(tw_sql_int(study), tw_sql_int(tw_unix_ms()),
                                 state ? tw_sql_int(*state) : tw_sql_null(), tw_sql_int(page->before));
    TW_TRY(tw_db_int(db, "SELECT count(*) FROM trials t " MATCHING, args, &page->total, err));
    tw_rows rows =
        tw_db_query(db, TRIALS("attempt", "trials t") MATCHING " AND t.number < ?4 ORDER BY t.number DESC", args);
    for (tw_trial *trial;
         tw_rows_next_in_page(&rows, page) && (trial = tw_rows_need(&rows, TW_PUSH(arena, out_trials)));)
        *trial = read_trial(&rows, arena);
    return tw_rows_end(&rows, err);
}

tw_status tw_trials_unsuccessful(tw_db *db, tw_arena *arena, int64_t study, int64_t trial, tw_trial_list *out_trials,
                                 tw_error *err)
{
    tw_rows rows = tw_db_query(
        db,
        TRIALS("attempt",
               "trials t") "WHERE t.study = ?1 AND (?3 IS NULL OR t.number = ?3)"
                           " AND t.state IN (2, 3) AND NOT EXISTS (SELECT 1 FROM trials later WHERE later.part = t.part"
                           "  AND later.config = t.config AND later.number > t.number AND later.state != 4)"
                           " ORDER BY t.number",
        TW_ARGS(tw_sql_int(study), tw_sql_int(tw_unix_ms()), tw_sql_id(trial)));
    for (tw_trial *found; tw_rows_next(&rows) && (found = tw_rows_need(&rows, TW_PUSH(arena, out_trials)));)
        *found = read_trial(&rows, arena);
    return tw_rows_end(&rows, err);
}

tw_status tw_trials_count_waiting(tw_db *db, int64_t study, int64_t now_ms, int64_t *out_count, tw_error *err)
{
    return tw_db_int(db, "SELECT count(*) FROM trials WHERE " WAITING, TW_ARGS(tw_sql_int(study), tw_sql_int(now_ms)),
                     out_count, err);
}

tw_status tw_trials_next_expiry(tw_db *db, int64_t study, int64_t *out_ms, tw_error *err)
{
    return tw_db_int(db, "SELECT min(expires_ms) FROM trials WHERE study = ? AND state = 0", TW_ARGS(tw_sql_int(study)),
                     out_ms, err);
}

tw_status tw_trials_count_repeats(tw_db *db, int64_t part, int64_t config, int64_t *out_count, tw_error *err)
{
    return tw_db_int(db, "SELECT count(*) FROM trials WHERE part = ? AND config = ? AND is_repeat",
                     TW_ARGS(tw_sql_int(part), tw_sql_int(config)), out_count, err);
}
