#include "server/service/flags.h"

#include "server/service/dossier.h"
#include "server/service/judge.h"

/* A choice's results in one environment. */
typedef struct {
    tw_series series;
    tw_measured results;
} record;

typedef TW_LIST(record) records;

static tw_run_counts counts_of(const tw_measured *results)
{
    const tw_summary *summary = &results->summary;
    return (tw_run_counts){tw_summary_timed_count(summary), summary->failure_count - summary->wrong_count};
}

/* The most recently active environment first. */
static tw_status list_records(tw_service *service, const tw_proposal *choice, records *out_records, tw_error *err)
{
    tw_series_list all = {0};
    TW_TRY(tw_series_list_of(service->db, &service->arena, choice->workload, choice->platform, INT64_MAX, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        tw_measured results;
        TW_TRY(tw_proposal_results(service, choice, &all.items[i], &results, err));
        if (!results.config || all.items[i].is_simulated)
            continue;
        record *added = TW_PUSH(&service->arena, out_records);
        if (!added)
            return tw_fail_memory(err);
        *added = (record){all.items[i], results};
    }
    return TW_OK;
}

tw_status tw_choice_accept_results(tw_service *service, const tw_proposal *choice, tw_error *err)
{
    records all = {0};
    TW_TRY(list_records(service, choice, &all, err));
    for (const record *each = all.items; each && each < all.items + all.count; each++)
        TW_TRY(
            tw_proposals_save_counts(service->db, choice->number, each->series.number, counts_of(&each->results), err));
    return TW_OK;
}

/* The environment in which it was approved; or, if that never timed it, the first that did. NULL if none has. */
static const record *find_baseline(const tw_proposal *choice, const records *all)
{
    const record *first = NULL;
    for (const record *each = all->items; each && each < all->items + all->count; each++) {
        if (each->results.summary.sample_count == 0)
            continue;
        if (each->series.number == choice->series)
            return each;
        first = !first || each->series.number < first->series.number ? each : first;
    }
    return first;
}

/* `out_is_telling` says whether the environment has enough new results to settle the matter, for better or worse. */
static tw_status judge_record(tw_service *service, const tw_proposal *choice, const record *now, const record *baseline,
                              tw_regression *out_regression, bool *out_is_telling, tw_error *err)
{
    tw_run_counts then, counts = counts_of(&now->results);
    TW_TRY(tw_proposals_counts(service->db, choice->number, now->series.number, &then, err));
    bool has_new_times = counts.timed > then.timed;
    bool fails = counts.failed > then.failed && (!has_new_times || now->results.standing == TW_UNRELIABLE);
    const tw_summary *is = &now->results.summary;
    *out_is_telling =
        fails || (has_new_times && baseline && now != baseline && is->sample_count >= TW_MIN_COMPARED_SAMPLES);
    if (!*out_is_telling)
        return TW_OK;
    tw_comparison comparison = TW_TIE;
    if (!fails)
        TW_TRY(tw_service_compare(service, &now->results, &baseline->results, &comparison, err));
    if (!fails && comparison != TW_SLOWER)
        return TW_OK;
    *out_regression = (tw_regression){.series = now->series, .is_slower = !fails};
    out_regression->detail =
        fails ? tw_arena_printf(&service->arena, "since it was approved, the choice %s in environment %s",
                                has_new_times ? "often fails" : "has only failed", now->series.env)
              : tw_arena_printf(&service->arena, "the choice measures %.6g µs in environment %s, up from %.6g µs in %s",
                                is->median_us, now->series.env, baseline->results.summary.median_us,
                                baseline->series.env);
    return out_regression->detail ? TW_OK : tw_fail_memory(err);
}

tw_status tw_choice_find_regression(tw_service *service, const tw_proposal *choice, tw_regression *out_regression,
                                    tw_error *err)
{
    *out_regression = (tw_regression){0};
    records all = {0};
    TW_TRY(list_records(service, choice, &all, err));
    const record *baseline = find_baseline(choice, &all);
    bool is_settled = false;
    for (size_t i = 0; i < all.count && !is_settled; i++)
        TW_TRY(judge_record(service, choice, &all.items[i], baseline, out_regression, &is_settled, err));
    return TW_OK;
}

static tw_status flag_faster_option(tw_service *service, const tw_series *series, const tw_measured *chosen,
                                    tw_choice_flags *flags, tw_error *err)
{
    tw_leaders leaders;
    TW_TRY(tw_service_leaders(service, series, &leaders, err));
    for (const tw_measured *leader = leaders.items; leader < leaders.items + leaders.count; leader++) {
        tw_comparison comparison = TW_TIE;
        if (leader->summary.median_us < chosen->summary.median_us)
            TW_TRY(tw_service_compare(service, leader, chosen, &comparison, err));
        if (comparison != TW_FASTER)
            continue;
        const char *detail =
            tw_arena_printf(&service->arena, "another option measures %.6g µs against the choice's %.6g µs",
                            leader->summary.median_us, chosen->summary.median_us);
        flags->items[flags->count++] = (tw_choice_flag){"faster_option", detail, leader->config};
        return detail ? TW_OK : tw_fail_memory(err);
    }
    return TW_OK;
}

tw_status tw_choice_find_flags(tw_service *service, const tw_proposal *proposal, tw_choice_flags *out_flags,
                               tw_error *err)
{
    *out_flags = (tw_choice_flags){0};
    if (proposal->state != TW_APPROVED)
        return TW_OK;
    tw_series series;
    tw_measured chosen;
    tw_regression regression;
    TW_TRY(tw_proposal_series(service, proposal, &series, err));
    TW_TRY(tw_proposal_results(service, proposal, &series, &chosen, err));
    if (chosen.standing == TW_WRONG)
        out_flags->items[out_flags->count++] =
            (tw_choice_flag){"wrong_result", "the choice gave a wrong result, so plans no longer use it"};
    TW_TRY(flag_faster_option(service, &series, &chosen, out_flags, err));
    TW_TRY(tw_choice_find_regression(service, proposal, &regression, err));
    if (regression.detail)
        out_flags->items[out_flags->count++] =
            (tw_choice_flag){"regressed", regression.detail, .env = regression.series.env};
    return TW_OK;
}
