#include "server/api/evidence.h"

#include <string.h>

#include "server/formats/option_json.h"
#include "server/service/judge.h"
#include "server/store/choices.h"

enum { MAX_SERIES = 100 };

static const char *const comparison_names[] = {
    [TW_NOT_MEASURED] = "not_measured", [TW_FASTER] = "faster", [TW_SLOWER] = "slower", [TW_TIE] = "tie"};

static bool is_rival(const tw_measured *option, const char *config)
{
    return option->standing == TW_TIMED && strcmp(option->config, config) != 0 &&
           strcmp(option->config, TW_VENDOR_CONFIG) != 0;
}

/* The series with the newest result among those that have a time for the config; otherwise the current one. */
static tw_status choose_series(tw_call *call, const tw_proposal *proposal, tw_series *out_series, tw_error *err)
{
    tw_series_list all = {0};
    TW_TRY(tw_series_list_of(call->service.db, &call->service.arena, proposal->workload, proposal->platform, MAX_SERIES,
                             &all, err));
    for (size_t i = 0; i < all.count; i++) {
        tw_measured measured;
        TW_TRY(tw_options_find(call->service.db, &all.items[i], proposal->config, &measured, err));
        if (measured.summary.sample_count > 0 && !all.items[i].is_simulated) {
            *out_series = all.items[i];
            return TW_OK;
        }
    }
    return tw_service_series(&call->service, proposal->workload, proposal->platform, &TW_USUAL_INQUIRY, out_series,
                             err);
}

typedef struct {
    tw_call *call;
    const tw_subject *subject;
    tw_series series;
    tw_measured proposed;
    tw_bytes out;
} dossier;

static tw_status put_verdict(dossier *file, const tw_measured *other, tw_error *err)
{
    tw_comparison comparison;
    TW_TRY(tw_service_compare(&file->call->service, &file->proposed, other, &comparison, err));
    const tw_summary *ours = &file->proposed.summary, *theirs = &other->summary;
    tw_put_string(&file->out, "verdict", comparison_names[comparison]);
    tw_put_bool(&file->out, "enough_samples",
                tw_min(ours->sample_count, theirs->sample_count) >= TW_MIN_COMPARED_SAMPLES);
    if (comparison != TW_NOT_MEASURED)
        tw_put_rounded(&file->out, "speedup", theirs->median_us / ours->median_us);
    return TW_OK;
}

/* A NULL config is a side that does not exist. */
static tw_status put_side(dossier *file, const char *key, const char *config, bool is_compared, tw_error *err)
{
    tw_bytes *out = &file->out;
    if (!config) {
        tw_put_null(out, key);
        return TW_OK;
    }
    tw_measured measured;
    tw_assessment assessment;
    TW_TRY(tw_options_find(file->call->service.db, &file->series, config, &measured, err));
    TW_TRY(tw_subject_assess(file->subject, config, measured.backend, &assessment, err));
    tw_put_object(out, key);
    if (assessment.is_tile)
        tw_put_config_fields(out, &assessment.option.config);
    else
        tw_put_raw(out, "config", config);
    if (assessment.is_predicted)
        tw_put_rounded(out, "predicted_us", assessment.option.prediction.time_us);
    TW_TRY(tw_put_measured(&file->call->service, out, "measured", &measured, err));
    tw_put_int(out, "failures", measured.summary.failure_count);
    tw_put_bool(out, "wrong_result", measured.standing == TW_WRONG);
    if (is_compared)
        TW_TRY(put_verdict(file, &measured, err));
    tw_end_object(out);
    return TW_OK;
}

static tw_status put_dossier(dossier *file, const tw_proposal *proposal, tw_error *err)
{
    tw_call *call = file->call;
    tw_choice choice;
    tw_leaders leaders;
    TW_TRY(choose_series(call, proposal, &file->series, err));
    TW_TRY(tw_options_find(call->service.db, &file->series, proposal->config, &file->proposed, err));
    TW_TRY(
        tw_choices_find(call->service.db, &call->service.arena, proposal->workload, proposal->platform, &choice, err));
    TW_TRY(tw_service_leaders(&call->service, &file->series, &leaders, err));
    size_t best = 0;
    while (best < leaders.count && !is_rival(&leaders.items[best], proposal->config))
        best++;

    tw_put_object(&file->out, NULL);
    tw_put_raw(&file->out, "env", file->series.env);
    TW_TRY(put_side(file, "proposed", proposal->config, false, err));
    TW_TRY(put_side(file, "choice", choice.proposal == proposal->number ? NULL : choice.config, true, err));
    TW_TRY(put_side(file, "best_other", best < leaders.count ? leaders.items[best].config : NULL, true, err));
    TW_TRY(put_side(file, "vendor", TW_VENDOR_CONFIG, true, err));
    tw_end_object(&file->out);
    return TW_OK;
}

tw_status tw_evidence_gather(tw_call *call, const tw_subject *subject, const tw_proposal *proposal,
                             const char **out_json, int64_t *out_series, tw_error *err)
{
    dossier file = {.call = call, .subject = subject};
    tw_status status = put_dossier(&file, proposal, err);
    *out_json = tw_bytes_finish(&file.out, &call->service.arena);
    *out_series = file.series.number;
    TW_TRY(status);
    return *out_json ? TW_OK : tw_fail_memory(err);
}

/* Leaves the object open for what is particular to the flag. */
static void open_flag(tw_call *call, const char *flag, const char *detail)
{
    tw_put_object(&call->out, NULL);
    tw_put_string(&call->out, "flag", flag);
    tw_put_string(&call->out, "detail", detail ? detail : flag);
}

static tw_status flag_faster_option(tw_call *call, const tw_series *series, const tw_measured *chosen,
                                    const char *config, tw_error *err)
{
    tw_leaders leaders;
    TW_TRY(tw_service_leaders(&call->service, series, &leaders, err));
    for (size_t i = 0; i < leaders.count && leaders.items[i].summary.median_us < chosen->summary.median_us; i++) {
        const tw_measured *leader = &leaders.items[i];
        tw_comparison comparison;
        TW_TRY(tw_service_compare(&call->service, leader, chosen, &comparison, err));
        if (comparison != TW_FASTER || !is_rival(leader, config))
            continue;
        open_flag(call, "faster_option",
                  tw_arena_printf(&call->service.arena, "another option measures %.6g µs against the choice's %.6g µs",
                                  leader->summary.median_us, chosen->summary.median_us));
        tw_put_raw(&call->out, "config", leader->config);
        tw_end_object(&call->out);
        break;
    }
    return TW_OK;
}

/* Compares the newest environment that timed the choice with the one in which it was approved, or else the first. */
static tw_status flag_regression(tw_call *call, const tw_proposal *proposal, tw_error *err)
{
    tw_series_list all = {0};
    TW_TRY(tw_series_list_of(call->service.db, &call->service.arena, proposal->workload, proposal->platform, MAX_SERIES,
                             &all, err));
    const tw_series *before = NULL, *after = NULL;
    tw_measured was = {0}, is = {0};
    for (const tw_series *series = all.items; series && series < all.items + all.count; series++) {
        tw_measured measured;
        TW_TRY(tw_options_find(call->service.db, series, proposal->config, &measured, err));
        if (measured.summary.sample_count == 0 || series->is_simulated || series->number < proposal->series)
            continue;
        if (!before || series->number < before->number)
            before = series, was = measured;
        if (!after || series->number > after->number)
            after = series, is = measured;
    }
    tw_comparison comparison;
    TW_TRY(tw_service_compare(&call->service, &is, &was, &comparison, err));
    if (before && after && comparison == TW_SLOWER) {
        open_flag(call, "regressed",
                  tw_arena_printf(&call->service.arena,
                                  "the choice measures %.6g µs in environment %s, up from %.6g µs in %s",
                                  is.summary.median_us, after->env, was.summary.median_us, before->env));
        tw_put_raw(&call->out, "env", after->env);
        tw_end_object(&call->out);
    }
    return TW_OK;
}

tw_status tw_put_choice_flags(tw_call *call, const char *key, const tw_proposal *proposal, tw_error *err)
{
    tw_put_array(&call->out, key);
    if (proposal->state == TW_APPROVED) {
        tw_series series;
        tw_measured chosen;
        TW_TRY(choose_series(call, proposal, &series, err));
        TW_TRY(tw_options_find(call->service.db, &series, proposal->config, &chosen, err));
        if (chosen.standing == TW_WRONG) {
            open_flag(call, "wrong_result", "the choice gave a wrong result, so plans no longer use it");
            tw_end_object(&call->out);
        }
        TW_TRY(flag_faster_option(call, &series, &chosen, proposal->config, err));
        TW_TRY(flag_regression(call, proposal, err));
    }
    tw_end_array(&call->out);
    return TW_OK;
}
