/*
 * Keeps each option's exact median as results come and go, in time that does not grow with its history. The samples
 * lie in order, and the option remembers how many are under its median, so any rank near it is a short walk away.
 *
 * The newest few wait in the option's own row and are filed together. Most options never have more, and for the rest
 * a commit then dirties a page for each option rather than for each sample.
 */
#ifndef TW_STORE_SUMMARY_H
#define TW_STORE_SUMMARY_H

#include "server/formats/result.h"
#include "server/store/db.h"
#include "tiling/evidence/judge.h"

/* The `rank_us` of an option whose results in its series do not make it TW_TIMED. */
#define TW_UNRANKED_US 1e300

typedef struct {
    int64_t series, config;
    double median_us; /* 0 if it has no sample. */
    int64_t below;
    int64_t sample_count; /* Those that count: the plausible ones, or where there are none, the others. */
    int64_t result_count, failure_count, wrong_count, impossible_count;
    int64_t plausible_samples, implausible_samples; /* Both are kept; the latter, being the slowest, lie last. */
} tw_summary;

/* The columns of `options o` that `tw_summary_of_row` reads. */
#define TW_SUMMARY_COLUMNS                                                                                   \
    "o.series, o.config, iif(o.sample_count, coalesce(o.median_us, o.rank_us), 0), o.below, o.sample_count," \
    " o.result_count, o.failure_count, o.wrong_count, o.impossible_count, o.plausible_samples, o.implausible_samples"
#define TW_SUMMARY_COLUMN_COUNT 11

tw_summary tw_summary_of_row(const tw_rows *rows);

/* The results that its samples come from. */
static inline int64_t tw_summary_timed_count(const tw_summary *summary)
{
    return summary->result_count - summary->failure_count - summary->impossible_count;
}

static inline tw_standing tw_summary_standing(const tw_summary *summary, bool was_ever_wrong)
{
    return tw_judge_standing(tw_summary_timed_count(summary), summary->failure_count, was_ever_wrong);
}

/* An option with its recent samples. To change one: load it, count results in or out, then save it. */
typedef struct {
    tw_summary summary;
    TW_LIST(double) recent_us;
    size_t keeps; /* How many of those a save leaves in the row, if there are too many for it. */
} tw_tally;

tw_status tw_tally_load(tw_db *db, tw_arena *arena, int64_t series, int64_t config, tw_tally *out_tally, tw_error *err);
/* `change` is 1 or -1. */
tw_status tw_tally_count(tw_db *db, tw_arena *arena, tw_tally *tally, const tw_result *result, int change,
                         tw_error *err);
/* Orders the recent samples. */
void tw_tally_sort(tw_tally *tally);
/*
 * Adds a sorted tally that started from nothing. However many its samples, they stay in the row, which is quick. Each
 * later load and save files a share of them.
 */
tw_status tw_tally_merge(tw_arena *arena, tw_tally *tally, const tw_tally *added, tw_error *err);
/* Whether the row has more samples than it should keep. */
bool tw_tally_has_backlog(const tw_tally *tally);
tw_status tw_tally_save(tw_db *db, tw_tally *tally, tw_error *err);

/* The samples at `rank` from either end, counting from 0. */
tw_status tw_summary_range(tw_db *db, const tw_summary *summary, int64_t rank, double *out_low_us, double *out_high_us,
                           tw_error *err);

#endif
