#include "server/service/judge.h"

#include <string.h>

#include "server/formats/config_json.h"

/* The interquartile range of a normal distribution, in deviations. */
static const double quartile_deviations = 1.35;

static bool is_candidate(const tw_measured *option)
{
    return option->standing == TW_TIMED && !tw_is_vendor_config(option->config);
}

/* The options among which the best is chosen, fastest first. */
typedef struct {
    tw_measured items[2 * TW_MAX_LEADERS];
    size_t count;
} field;

static bool is_in_field(const field *runners, const tw_measured *option)
{
    for (size_t i = 0; i < runners->count; i++) {
        if (runners->items[i].summary.config == option->summary.config)
            return true;
    }
    return false;
}

/* Adds the scan's first candidates, until the field has `limit`. */
static tw_status enter(tw_service *service, const tw_series *series, const tw_option_scan *scan, size_t limit,
                       field *runners, tw_error *err)
{
    tw_rows rows = tw_options_scan(service->db, series, scan);
    for (tw_measured option; runners->count < limit && tw_options_next(&rows, &option);) {
        if (is_candidate(&option) && !is_in_field(runners, &option) &&
            (option.config = tw_rows_need(&rows, tw_arena_strdup(&service->arena, option.config))))
            runners->items[runners->count++] = option;
    }
    return tw_rows_end(&rows, err);
}

static tw_times without_range(const tw_summary *summary)
{
    return (tw_times){.median_us = summary->median_us,
                      .sample_count = summary->sample_count,
                      .result_count = tw_summary_timed_count(summary),
                      .is_implausible = summary->plausible_samples == 0};
}

/* The options that might be preferred to the fastest. */
static tw_option_scan challengers_of(const field *runners)
{
    tw_times times[TW_CHALLENGE_OPTIONS];
    size_t count = 0;
    for (; count < runners->count && count < TW_CHALLENGE_OPTIONS; count++)
        times[count] = without_range(&runners->items[count].summary);
    tw_challenge challenge = tw_judge_challenge(times, count);
    return (tw_option_scan){.most_us = challenge.most_us, .least_samples = challenge.least_samples};
}

static tw_status times_of(tw_db *db, const tw_summary *summary, tw_times *out_times, tw_error *err)
{
    *out_times = without_range(summary);
    if (summary->sample_count < TW_MIN_COMPARED_SAMPLES)
        return TW_OK;
    return tw_summary_range(db, summary, tw_judge_range_rank(summary->sample_count), &out_times->low_us,
                            &out_times->high_us, err);
}

tw_status tw_service_compare(tw_service *service, const tw_measured *a, const tw_measured *b,
                             tw_comparison *out_comparison, tw_error *err)
{
    tw_times ours, theirs;
    TW_TRY(times_of(service->db, &a->summary, &ours, err));
    TW_TRY(times_of(service->db, &b->summary, &theirs, err));
    *out_comparison = tw_judge_compare(&ours, &theirs);
    return TW_OK;
}

bool tw_is_unconfirmed(const tw_measured *option, const tw_measured *best)
{
    return is_candidate(option) && option->summary.median_us < best->summary.median_us;
}

static tw_status add_noise(tw_db *db, tw_leaders *leaders, tw_error *err)
{
    double sum = 0;
    int count = 0;
    for (size_t i = 0; i < leaders->count; i++) {
        const tw_summary *summary = &leaders->items[i].summary;
        if (summary->sample_count < 2)
            continue;
        double low_us = 0, high_us = 0;
        TW_TRY(tw_summary_range(db, summary, summary->sample_count / 4, &low_us, &high_us, err));
        sum += (high_us - low_us) / summary->median_us / quartile_deviations;
        count++;
    }
    leaders->noise = count ? sum / count : 0;
    return TW_OK;
}

tw_status tw_service_leaders(tw_service *service, const tw_series *series, tw_leaders *out_leaders, tw_error *err)
{
    *out_leaders = (tw_leaders){0};
    field runners = {0};
    TW_TRY(enter(service, series, &(tw_option_scan){0}, TW_MAX_LEADERS, &runners, err));
    if (runners.count == 0)
        return TW_OK;
    /* Any number of lucky samples may stand in front of an established option. */
    tw_option_scan challengers = challengers_of(&runners);
    if (runners.count == TW_MAX_LEADERS)
        TW_TRY(enter(service, series, &challengers, TW_COUNT(runners.items), &runners, err));

    tw_times times[TW_COUNT(runners.items)];
    for (size_t i = 0; i < runners.count; i++)
        TW_TRY(times_of(service->db, &runners.items[i].summary, &times[i], err));
    size_t best = tw_judge_best(times, runners.count);
    out_leaders->items[out_leaders->count++] = runners.items[best];
    for (size_t i = 0; i < runners.count && out_leaders->count < TW_MAX_LEADERS; i++) {
        if (i == best)
            continue;
        bool is_tied = tw_judge_compare(&times[i], &times[best]) == TW_TIE;
        out_leaders->is_tied[0] |= is_tied;
        out_leaders->is_tied[out_leaders->count] = is_tied;
        out_leaders->items[out_leaders->count++] = runners.items[i];
    }
    return add_noise(service->db, out_leaders, err);
}

tw_status tw_service_best(tw_service *service, const tw_series *series, tw_measured *out_best, tw_error *err)
{
    field runners = {0};
    TW_TRY(enter(service, series, &(tw_option_scan){0}, TW_CHALLENGE_OPTIONS, &runners, err));
    *out_best = runners.items[0];
    if (runners.count <= 1)
        return TW_OK;
    tw_option_scan challengers = challengers_of(&runners);
    runners.count = 1;
    TW_TRY(enter(service, series, &challengers, 2, &runners, err));
    if (runners.count == 1)
        return TW_OK;
    tw_leaders leaders;
    TW_TRY(tw_service_leaders(service, series, &leaders, err));
    *out_best = leaders.items[0];
    return TW_OK;
}

static bool has_tiles(const tw_series *series)
{
    int64_t in_view = tw_backend_bit(series->backend) | tw_backend_bit(TW_NO_BACKEND);
    return series->backend == TW_NO_BACKEND ? series->backends != 0 : (series->backends & in_view) != 0;
}

static tw_status has_times(tw_service *service, const tw_series *series, bool *out_has, tw_error *err)
{
    *out_has = series->activity->result_count > 0 && has_tiles(series);
    if (!*out_has || series->backend == TW_NO_BACKEND || series->backends == tw_backend_bit(series->backend))
        return TW_OK;
    field runners = {0};
    TW_TRY(enter(service, series, &(tw_option_scan){0}, 1, &runners, err));
    *out_has = runners.count > 0;
    return TW_OK;
}

/* `all` has the newest first, and is not empty. */
static tw_status find_current(tw_service *service, const tw_series_list *all, tw_series *out_series, tw_error *err)
{
    TW_LIST(tw_environment) timed = {0};
    const tw_series *newest = all->items;
    for (const tw_series *series = all->items; all->count > 1 && series < all->items + all->count; series++) {
        bool is_timed;
        TW_TRY(has_times(service, series, &is_timed, err));
        /* Where no tile has a time, a profile's kernels still must not hide those that have failed. */
        newest = has_tiles(series) && !has_tiles(newest) ? series : newest;
        if (!is_timed)
            continue;
        tw_environment *added = TW_PUSH(&service->arena, &timed);
        if (!added)
            return tw_fail_memory(err);
        *added = (tw_environment){strcmp(series->env, TW_NO_ENV) ? series->env : NULL, series->activity, series};
    }
    *out_series = timed.count ? *(const tw_series *)tw_judge_current(timed.items, timed.count)->user : *newest;
    return TW_OK;
}

/*
 * A client that knows nothing of backends files plain tiles as PyPTO's and schedules as ascendc's, and wants the best
 * of both. A plain tile under ascendc was filed there on purpose, so its time is not set against PyPTO's.
 */
static tw_status keep_backends_apart(tw_service *service, tw_series *series, tw_error *err)
{
    int64_t both = tw_backend_bit(TW_BACKEND_ASCENDC) | tw_backend_bit(TW_BACKEND_PYPTO);
    if (series->backend != TW_NO_BACKEND || (series->backends & both) != both)
        return TW_OK;
    tw_measured bests[TW_BACKEND_COUNT];
    for (tw_backend backend = 0; backend < TW_BACKEND_COUNT; backend++) {
        tw_series view = *series;
        view.backend = backend;
        TW_TRY(tw_service_best(service, &view, &bests[backend], err));
        if (!bests[backend].config)
            return TW_OK;
    }
    tw_config config;
    tw_error ignored; /* A custom workload's parameters are no config, and have no schedule. */
    if (tw_config_of_text(&service->arena, bests[TW_BACKEND_ASCENDC].config, &config, &ignored) != TW_OK ||
        !tw_config_has(&config, TW_TILE_SCHEDULE))
        series->backend = TW_BACKEND_PYPTO;
    return TW_OK;
}

tw_status tw_service_series(tw_service *service, int64_t workload, const char *platform, const tw_inquiry *inquiry,
                            tw_series *out_series, tw_error *err)
{
    *out_series = (tw_series){.workload = workload,
                              .platform = platform,
                              .env = inquiry->env ? inquiry->env : TW_NO_ENV,
                              .backend = inquiry->backend,
                              .is_simulated = inquiry->is_simulated};
    tw_series_list all = {0};
    TW_TRY(tw_series_list_of(service->db, &service->arena, workload, platform, INT64_MAX, &all, err));
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        tw_series *series = &all.items[i];
        series->backend = inquiry->backend;
        if (series->is_simulated == inquiry->is_simulated && (!inquiry->env || !strcmp(series->env, inquiry->env)))
            all.items[kept++] = *series;
    }
    if ((all.count = kept) == 0)
        return TW_OK;
    TW_TRY(find_current(service, &all, out_series, err));
    return keep_backends_apart(service, out_series, err);
}

static tw_status find_choice(tw_service *service, const tw_series *series, tw_backend backend, tw_choice *out_choice,
                             tw_error *err)
{
    TW_TRY(tw_choices_find(service->db, &service->arena, series->workload, series->platform, out_choice, err));
    if (!out_choice->proposal)
        return TW_OK;
    tw_measured chosen;
    TW_TRY(tw_options_find(service->db, series, out_choice->config, &chosen, err));
    bool is_other = backend != TW_NO_BACKEND && out_choice->backend != TW_NO_BACKEND && out_choice->backend != backend;
    if (is_other || chosen.standing == TW_WRONG)
        *out_choice = (tw_choice){0};
    return TW_OK;
}

tw_status tw_service_rule(tw_service *service, int64_t workload, const char *platform, const tw_inquiry *inquiry,
                          tw_ruling *out_ruling, tw_error *err)
{
    *out_ruling = (tw_ruling){.backend = inquiry->backend};
    tw_series *series = &out_ruling->series;
    TW_TRY(tw_service_series(service, workload, platform, inquiry, series, err));
    TW_TRY(find_choice(service, series, inquiry->backend, &out_ruling->choice, err));
    if (out_ruling->choice.proposal && inquiry->backend == TW_NO_BACKEND) {
        out_ruling->backend = out_ruling->choice.backend;
        if (series->backend != TW_NO_BACKEND)
            series->backend = out_ruling->backend;
    }
    if (!series->number)
        return TW_OK;
    TW_TRY(tw_service_best(service, series, &out_ruling->best, err));
    if (out_ruling->best.config && out_ruling->backend == TW_NO_BACKEND)
        out_ruling->backend = out_ruling->best.backend;
    return tw_options_find(service->db, series, TW_VENDOR_CONFIG, &out_ruling->vendor, err);
}
