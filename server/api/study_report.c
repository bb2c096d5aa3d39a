#include "server/api/study_report.h"

#include <math.h>

#include "server/service/studies/picks.h"
#include "server/service/studies/report.h"

static void put_time_us(tw_bytes *out, const char *key, double time_us)
{
    tw_put_double(out, key, time_us > 0 ? time_us : NAN);
}

static void put_counts(tw_bytes *out, const tw_trial_counts *counts)
{
    tw_put_int(out, "spent", counts->spent);
    tw_put_int(out, "open", counts->open);
    tw_put_int(out, "told", counts->succeeded + counts->failed);
    tw_put_int(out, "failed", counts->failed);
}

static void put_leader(tw_bytes *out, const char *key, const tw_study_leader *leader)
{
    if (!leader->config) {
        tw_put_null(out, key);
        return;
    }
    tw_put_object(out, key);
    tw_put_raw(out, "config", leader->config);
    tw_put_string(out, "backend", tw_backend_names[leader->backend]);
    tw_put_measured_figures(out, "measured", &leader->measured);
    tw_put_bool(out, "tied", leader->is_tied);
    tw_end_object(out);
}

static void put_settings(tw_bytes *out, const tw_study *study, const tw_study_part *first)
{
    tw_put_id(out, "id", study->number);
    tw_put_string(out, "name", study->name);
    tw_put_string(out, "state", tw_study_state_names[study->state]);
    tw_put_string(out, "workload", study->plan ? NULL : first->workload_id);
    tw_put_string(out, "title", study->plan ? NULL : first->title);
    tw_put_string(out, "plan", study->plan);
    tw_put_int(out, "workload_count", study->part_count);
    tw_put_string(out, "platform", study->platform);
    tw_put_raw(out, "env", first->series.env);
    tw_put_string(out, "backend", tw_backend_names[study->backend]);
    tw_put_bool(out, "simulated", first->series.is_simulated);
    tw_put_int(out, "budget", study->budget);
    tw_put_int(out, "seed", study->seed);
    tw_put_double(out, "lease_s", (double)study->lease_ms / 1000);
    tw_put_string(out, "remeasure", tw_remeasure_names[study->remeasure]);
    tw_put_bool(out, "history", study->uses_history);
    tw_put_string(out, "author", study->author);
    tw_put_time(out, "created_at", study->created_ms);
}

static void put_summary_fields(tw_bytes *out, const tw_study *study, const tw_part_report *first)
{
    static const tw_study_leader none;
    const tw_study_leader *best = study->plan ? &none : &first->leaders[0];
    put_settings(out, study, &first->part);
    put_counts(out, &study->trials);
    put_leader(out, "best", best);
    put_leader(out, "winner", study->state == TW_STUDY_DONE ? best : &none);
}

tw_status tw_put_study(tw_call *call, const char *key, const tw_study *study, tw_error *err)
{
    tw_part_report first;
    TW_TRY(tw_study_summarize(&call->service, study, &first, err));
    tw_put_object(&call->out, key);
    put_summary_fields(&call->out, study, &first);
    tw_end_object(&call->out);
    return TW_OK;
}

static void put_part(tw_bytes *out, const tw_study *study, const tw_part_report *report)
{
    const tw_study_part *part = &report->part;
    tw_put_object(out, NULL);
    tw_put_string(out, "workload", part->workload_id);
    tw_put_string(out, "title", part->title);
    tw_put_string(out, "backend", tw_backend_names[part->series.backend]);
    put_counts(out, &part->trials);
    tw_put_bool(out, "used_up", part->is_used_up);
    if (study->plan) {
        tw_put_int(out, "launches", part->launches);
        tw_put_rounded(out, "predicted_us", part->predicted_us);
        tw_put_rounded(out, "headroom_us", tw_part_headroom_us(part));
    }
    put_leader(out, "best", &report->leaders[0]);
    tw_end_object(out);
}

static void put_leaders(tw_bytes *out, const tw_part_report *report)
{
    tw_put_rounded(out, "noise", report->noise);
    tw_put_array(out, "leaders");
    for (size_t i = 0; i < TW_STUDY_LEADERS && report->leaders[i].config; i++)
        put_leader(out, NULL, &report->leaders[i]);
    tw_end_array(out);
}

static void put_curve(tw_bytes *out, const tw_curve *curve)
{
    tw_put_array(out, "curve");
    for (size_t i = 0; i < curve->count; i++) {
        tw_put_object(out, NULL);
        tw_put_int(out, "told", curve->items[i].told);
        tw_put_time(out, "at", curve->items[i].last_ms);
        put_time_us(out, "time_us", curve->items[i].time_us);
        put_time_us(out, "best_us", curve->items[i].best_us);
        tw_end_object(out);
    }
    tw_end_array(out);
}

static void put_workers(tw_bytes *out, const tw_worker_list *workers)
{
    tw_put_array(out, "workers");
    for (size_t i = 0; i < workers->count; i++) {
        const tw_worker *worker = &workers->items[i];
        tw_put_object(out, NULL);
        tw_put_string(out, "name", worker->name);
        tw_put_int(out, "leased", worker->leased);
        tw_put_int(out, "told", worker->succeeded + worker->failed);
        tw_put_int(out, "failed", worker->failed);
        tw_put_time(out, "last_seen_at", worker->last_ms);
        tw_end_object(out);
    }
    tw_end_array(out);
}

static void put_told(tw_bytes *out, const tw_told_counts *told)
{
    tw_put_object(out, "failures");
    for (size_t status = TW_RESULT_OK + 1; status < TW_COUNT(told->standing); status++)
        tw_put_int(out, tw_result_status_names[status], told->standing[status]);
    tw_end_object(out);
    tw_put_int(out, "retracted", told->retracted);
    tw_put_int(out, "impossible", told->impossible);
}

tw_status tw_put_study_report(tw_call *call, const tw_study *study, const char *workload_id, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_study_report report;
    TW_TRY(tw_study_make_report(&call->service, study, workload_id, &report, err));
    tw_put_object(out, NULL);
    put_summary_fields(out, study, &report.parts.items[0]);
    tw_put_array(out, "workloads");
    for (size_t i = 0; i < report.parts.count; i++)
        put_part(out, study, &report.parts.items[i]);
    tw_end_array(out);
    tw_put_string(out, "shown_workload", report.shown.part.workload_id);
    put_leaders(out, &report.shown);
    put_curve(out, &report.curve);
    put_workers(out, &report.workers);
    put_told(out, &report.told);
    tw_end_object(out);
    return TW_OK;
}
