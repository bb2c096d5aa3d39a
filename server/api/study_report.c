#include "server/api/study_report.h"

#include <math.h>
#include <string.h>

#include "server/service/studies/leaders.h"
#include "server/service/studies/picks.h"
#include "server/service/subject.h"
#include "server/store/study_progress.h"

enum { MAX_CURVE_POINTS = 400, MAX_WORKERS = 200, MAX_LISTED_PARTS = 200 };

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

/* Null if there is no leader in that place. */
static tw_status put_leader(tw_call *call, const char *key, tw_leaders *leaders, size_t place, tw_error *err)
{
    tw_bytes *out = &call->out;
    if (place >= leaders->count) {
        tw_put_null(out, key);
        return TW_OK;
    }
    tw_put_object(out, key);
    tw_put_raw(out, "config", leaders->items[place].config);
    TW_TRY(tw_put_measured(&call->service, out, "measured", &leaders->items[place], err));
    tw_put_bool(out, "tied", leaders->is_tied[place]);
    tw_end_object(out);
    return TW_OK;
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
    tw_put_int(out, "budget", study->budget);
    tw_put_int(out, "seed", study->seed);
    tw_put_double(out, "lease_s", (double)study->lease_ms / 1000);
    tw_put_string(out, "remeasure", tw_remeasure_names[study->remeasure]);
    tw_put_bool(out, "history", study->uses_history);
    tw_put_string(out, "author", study->author);
    tw_put_time(out, "created_at", study->created_ms);
}

static tw_status put_summary_fields(tw_call *call, const tw_study *study, const tw_study_part *first, tw_error *err)
{
    put_settings(&call->out, study, first);
    put_counts(&call->out, &study->trials);
    tw_leaders leaders = {0};
    if (!study->plan)
        TW_TRY(tw_service_leaders(&call->service, &first->series, &leaders, err));
    TW_TRY(put_leader(call, "best", &leaders, 0, err));
    return put_leader(call, "winner", &leaders, study->state == TW_STUDY_DONE ? 0 : TW_NONE, err);
}

tw_status tw_put_study(tw_call *call, const tw_study *study, tw_error *err)
{
    tw_study_parts parts;
    TW_TRY(tw_studies_parts(call->service.db, &call->service.arena, study->number, 1, &parts, err));
    tw_put_object(&call->out, NULL);
    TW_TRY(put_summary_fields(call, study, &parts.items[0], err));
    tw_end_object(&call->out);
    return TW_OK;
}

static tw_status put_part(tw_call *call, const tw_study *study, const tw_study_part *part, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_leaders leaders;
    TW_TRY(tw_service_leaders(&call->service, &part->series, &leaders, err));
    tw_put_object(out, NULL);
    tw_put_string(out, "workload", part->workload_id);
    tw_put_string(out, "title", part->title);
    put_counts(out, &part->trials);
    tw_put_bool(out, "used_up", part->is_used_up);
    if (study->plan) {
        tw_put_int(out, "launches", part->launches);
        tw_put_rounded(out, "predicted_us", part->predicted_us);
        tw_put_rounded(out, "headroom_us", tw_part_headroom_us(part));
    }
    TW_TRY(put_leader(call, "best", &leaders, 0, err));
    tw_end_object(out);
    return TW_OK;
}

static tw_status put_leaders(tw_call *call, const tw_study_part *part, tw_error *err)
{
    tw_leaders leaders;
    TW_TRY(tw_service_leaders(&call->service, &part->series, &leaders, err));
    tw_put_rounded(&call->out, "noise", leaders.noise);
    tw_put_array(&call->out, "leaders");
    for (size_t i = 0; i < leaders.count && i < TW_STUDY_LEADERS; i++)
        TW_TRY(put_leader(call, NULL, &leaders, i, err));
    tw_end_array(&call->out);
    return TW_OK;
}

static tw_status put_curve(tw_call *call, const tw_study_part *part, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_curve curve = {0};
    TW_TRY(tw_progress_curve(call->service.db, &call->service.arena, part, MAX_CURVE_POINTS, &curve, err));
    tw_put_array(out, "curve");
    for (size_t i = 0; i < curve.count; i++) {
        tw_put_object(out, NULL);
        tw_put_int(out, "told", curve.items[i].told);
        tw_put_time(out, "at", curve.items[i].last_ms);
        put_time_us(out, "time_us", curve.items[i].time_us);
        put_time_us(out, "best_us", curve.items[i].best_us);
        tw_end_object(out);
    }
    tw_end_array(out);
    return TW_OK;
}

static tw_status put_workers(tw_call *call, const tw_study *study, tw_error *err)
{
    tw_bytes *out = &call->out;
    tw_worker_list workers = {0};
    TW_TRY(tw_progress_workers(call->service.db, &call->service.arena, study->number, MAX_WORKERS, &workers, err));
    tw_put_array(out, "workers");
    for (size_t i = 0; i < workers.count; i++) {
        const tw_worker *worker = &workers.items[i];
        tw_put_object(out, NULL);
        tw_put_string(out, "name", worker->name);
        tw_put_int(out, "leased", worker->leased);
        tw_put_int(out, "told", worker->succeeded + worker->failed);
        tw_put_int(out, "failed", worker->failed);
        tw_put_time(out, "last_seen_at", worker->last_ms);
        tw_end_object(out);
    }
    tw_end_array(out);
    return TW_OK;
}

static tw_status put_failures(tw_call *call, const tw_study *study, tw_error *err)
{
    int64_t counts[TW_RESULT_TIMEOUT + 1] = {0};
    TW_TRY(tw_progress_failures(call->service.db, study->number, counts, err));
    tw_put_object(&call->out, "failures");
    for (size_t status = TW_RESULT_OK + 1; status < TW_COUNT(counts); status++)
        tw_put_int(&call->out, tw_result_status_names[status], counts[status]);
    tw_end_object(&call->out);
    return TW_OK;
}

tw_status tw_put_study_report(tw_call *call, const tw_study *study, const char *workload_id, tw_error *err)
{
    tw_study_parts parts;
    TW_TRY(tw_studies_parts(call->service.db, &call->service.arena, study->number, -1, &parts, err));
    const tw_study_part *shown = parts.items;
    while (workload_id && strcmp(shown->workload_id, workload_id) != 0) {
        if (++shown == parts.items + parts.count)
            return tw_fail(err, TW_NOT_FOUND, "the study does not tune the workload \"%.64s\"", workload_id);
    }
    tw_put_object(&call->out, NULL);
    TW_TRY(put_summary_fields(call, study, &parts.items[0], err));
    tw_put_array(&call->out, "workloads");
    for (size_t i = 0; i < parts.count && i < MAX_LISTED_PARTS; i++)
        TW_TRY(put_part(call, study, &parts.items[i], err));
    tw_end_array(&call->out);
    tw_put_string(&call->out, "shown_workload", shown->workload_id);
    TW_TRY(put_leaders(call, shown, err));
    TW_TRY(put_curve(call, shown, err));
    TW_TRY(put_workers(call, study, err));
    TW_TRY(put_failures(call, study, err));
    tw_end_object(&call->out);
    return TW_OK;
}
