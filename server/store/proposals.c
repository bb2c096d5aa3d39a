#include "server/store/proposals.h"

#include <inttypes.h>
#include <string.h>

#include "tiling/core/clock.h"

#define FROM_PROPOSALS " FROM proposals p JOIN workloads w ON w.number = p.workload"
#define SELECT_PROPOSAL                                                                                \
    "SELECT p.number, workload, platform, config, state, series, author, p.created_ms, reason, w.id, " \
    "w.title, backend" FROM_PROPOSALS
#define MATCHING                                                                                            \
    " WHERE (?1 IS NULL OR workload = ?1) AND (?2 IS NULL OR platform = ?2) AND (?3 IS NULL OR state = ?3)" \
    " AND (?4 IS NULL OR has_words(format('#%d %s %s %s %s', p.number, w.title, platform, reason, author), ?4))"

static tw_proposal read_proposal(tw_rows *rows, tw_arena *arena)
{
    tw_proposal_state state = TW_OPEN;
    while (state < TW_SUPERSEDED && strcmp(tw_proposal_state_names[state], tw_row_text(rows, 4)) != 0)
        state++;
    return (tw_proposal){.number = tw_row_int(rows, 0),
                         .workload = tw_row_int(rows, 1),
                         .platform = tw_row_strdup(rows, 2, arena),
                         .config = tw_row_strdup(rows, 3, arena),
                         .backend = tw_row_backend(rows, 11),
                         .state = state,
                         .series = tw_row_int(rows, 5),
                         .author = tw_row_strdup(rows, 6, arena),
                         .created_ms = tw_row_int(rows, 7),
                         .reason = tw_row_strdup(rows, 8, arena),
                         .workload_id = tw_row_strdup(rows, 9, arena),
                         .workload_title = tw_row_strdup(rows, 10, arena)};
}

tw_status tw_proposals_add(tw_db *db, tw_proposal *proposal, bool *out_is_new, tw_error *err)
{
    const tw_sql *args = TW_ARGS(tw_sql_int(proposal->workload), tw_sql_text(proposal->platform),
                                 tw_sql_text(proposal->config), tw_sql_text(proposal->author), tw_sql_int(tw_unix_ms()),
                                 tw_sql_text(proposal->reason), tw_sql_backend(proposal->backend));
    TW_TRY(tw_db_int(db,
                     "SELECT number FROM proposals WHERE workload = ? AND platform = ? AND config = ? AND backend = ?7"
                     " AND state = 'open'",
                     args, &proposal->number, err));
    *out_is_new = proposal->number == 0;
    if (!*out_is_new)
        return TW_OK;
    TW_TRY(tw_db_run(db,
                     "INSERT INTO proposals (workload, platform, config, author, created_ms, reason, backend, state)"
                     " VALUES (?, ?, ?, ?, ?, ?, ?, 'open')",
                     args, err));
    proposal->number = tw_db_last_id(db);
    return TW_OK;
}

tw_status tw_proposals_get(tw_db *db, tw_arena *arena, int64_t number, tw_proposal *out_proposal, tw_error *err)
{
    tw_rows rows = tw_db_query(db, SELECT_PROPOSAL " WHERE p.number = ?", TW_ARGS(tw_sql_int(number)));
    *out_proposal = tw_rows_next(&rows) ? read_proposal(&rows, arena) : (tw_proposal){0};
    TW_TRY(tw_rows_end(&rows, err));
    return out_proposal->number ? TW_OK : tw_fail(err, TW_NOT_FOUND, "no proposal has the id \"%" PRId64 "\"", number);
}

tw_status tw_proposals_list(tw_db *db, tw_arena *arena, const tw_proposal_filter *filter, tw_page *page,
                            tw_proposal_list *out_proposals, tw_error *err)
{
    const tw_sql *args = TW_ARGS(tw_sql_id(filter->workload), tw_sql_text(filter->platform), tw_sql_text(filter->state),
                                 tw_sql_text(filter->text), tw_sql_int(page->before));
    TW_TRY(tw_db_int(db, "SELECT count(*)" FROM_PROPOSALS MATCHING, args, &page->total, err));
    static const tw_order orders[] = {
        {"workload_title", "w.title COLLATE NOCASE"},
        {"platform", "platform"},
        {"state", "state"},
        {"author", "author"},
        {"created_at", "p.number"},
        {0},
    };
    tw_rows rows;
    TW_TRY(tw_db_query_sorted(db, SELECT_PROPOSAL MATCHING " AND p.number < ?5", orders, args, page, &rows, err));
    for (tw_proposal *item;
         tw_rows_next_in_page(&rows, page) && (item = tw_rows_need(&rows, TW_PUSH(arena, out_proposals)));)
        *item = read_proposal(&rows, arena);
    return tw_rows_end(&rows, err);
}

tw_status tw_proposals_set_state(tw_db *db, int64_t number, tw_proposal_state state, int64_t series, tw_error *err)
{
    return tw_db_run(db, "UPDATE proposals SET state = ?, series = coalesce(?, series) WHERE number = ?",
                     TW_ARGS(tw_sql_text(tw_proposal_state_names[state]), tw_sql_id(series), tw_sql_int(number)), err);
}

tw_status tw_proposals_save_counts(tw_db *db, int64_t number, int64_t series, tw_run_counts counts, tw_error *err)
{
    return tw_db_run(
        db, "INSERT OR REPLACE INTO approved_counts VALUES (?, ?, ?, ?)",
        TW_ARGS(tw_sql_int(number), tw_sql_int(series), tw_sql_int(counts.timed), tw_sql_int(counts.failed)), err);
}

tw_status tw_proposals_counts(tw_db *db, int64_t number, int64_t series, tw_run_counts *out_counts, tw_error *err)
{
    tw_rows rows = tw_db_query(db, "SELECT timed, failed FROM approved_counts WHERE proposal = ? AND series = ?",
                               TW_ARGS(tw_sql_int(number), tw_sql_int(series)));
    *out_counts =
        tw_rows_next(&rows) ? (tw_run_counts){tw_row_int(&rows, 0), tw_row_int(&rows, 1)} : (tw_run_counts){0};
    return tw_rows_end(&rows, err);
}

tw_status tw_reviews_add(tw_db *db, int64_t proposal, const tw_review *review, tw_error *err)
{
    return tw_db_run(
        db, "INSERT INTO reviews (proposal, verdict, author, created_ms, text, evidence) VALUES (?, ?, ?, ?, ?, ?)",
        TW_ARGS(tw_sql_int(proposal), tw_sql_text(review->verdict), tw_sql_text(review->author),
                tw_sql_int(tw_unix_ms()), tw_sql_text(review->text), tw_sql_text(review->evidence)),
        err);
}

tw_status tw_reviews_list(tw_db *db, tw_arena *arena, int64_t proposal, tw_review_list *out_reviews, tw_error *err)
{
    tw_rows rows = tw_db_query(
        db, "SELECT verdict, author, created_ms, text, evidence FROM reviews WHERE proposal = ? ORDER BY number",
        TW_ARGS(tw_sql_int(proposal)));
    for (tw_review *review; tw_rows_next(&rows) && (review = tw_rows_need(&rows, TW_PUSH(arena, out_reviews)));)
        *review = (tw_review){tw_row_strdup(&rows, 0, arena), tw_row_strdup(&rows, 1, arena), tw_row_int(&rows, 2),
                              tw_row_strdup(&rows, 3, arena), tw_row_strdup(&rows, 4, arena)};
    return tw_rows_end(&rows, err);
}
