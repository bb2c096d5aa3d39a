#include "server/service/imports.h"

#include "server/service/imports/intake.h"
#include "server/service/imports/repeats.h"
#include "server/store/programs.h"
#include "tiling/core/clock.h"

typedef struct {
    tw_service *service;
    tw_staging staging;
    tw_import_outcome *outcome;
    int64_t *repeated;     /* As from `tw_find_repeats`. */
    const char *timelines; /* Of the one result of a trace, or NULL. */
} import_job;

static tw_status store_workloads(tw_service *service, tw_staged_part *part, tw_error *err)
{
    for (size_t i = 0; i < part->workloads.count; i++) {
        tw_staged_workload *workload = &part->workloads.items[i];
        TW_TRY(tw_service_workload_store(service, &workload->known, err));
        if (workload->likeness)
            TW_TRY(tw_imports_add_likeness(service->db, workload->likeness, workload->known.row.number, err));
    }
    return TW_OK;
}

static tw_status store_part(void *context, tw_arena *arena, tw_staged_part *part, size_t first, tw_error *err)
{
    import_job *job = context;
    tw_import_row *record = &job->outcome->record;
    tw_result *results = TW_NEW(arena, tw_result, part->results.count);
    size_t *places = TW_NEW(arena, size_t, part->results.count), count = 0;
    if (!results || !places)
        return tw_fail_memory(err);
    TW_TRY(store_workloads(job->service, part, err));
    for (size_t i = 0; i < part->results.count; i++) {
        const tw_staged_result *staged = &part->results.items[i];
        if (job->repeated && job->repeated[first + i] && !tw_is_users_key(staged->result.key))
            continue;
        places[count] = first + i;
        tw_result *result = &results[count++];
        *result = staged->result;
        result->workload = part->workloads.items[staged->workload].known.row.number;
        result->author = record->author;
        result->import = record->number;
        if (staged->moment && !(result->key = tw_moment_key(arena, staged->moment, record, first + i)))
            return tw_fail_memory(err);
    }
    int64_t stored;
    TW_TRY(tw_service_add_results(job->service, results, count, job->outcome->doubts, &stored, err));
    record->stored += stored;
    if (job->timelines && stored > 0) {
        const tw_trace_key key = {results->workload, results->platform, results->is_simulated, results->config};
        TW_TRY(tw_traces_put(job->service->db, &key, job->timelines, err));
    }
    for (size_t i = 0; i < count && job->repeated; i++) {
        if (results[i].number)
            job->repeated[places[i]] = 0;
    }
    return TW_OK;
}

static tw_status store(tw_service *service, void *context, tw_error *err)
{
    import_job *job = context;
    tw_import_outcome *outcome = job->outcome;
    tw_import_row *record = &outcome->record;
    TW_TRY(tw_imports_next_number(service->db, &record->number, err));
    TW_TRY(tw_find_repeats(service, record, &job->staging, &job->repeated, err));
    TW_TRY(tw_staging_visit(&job->staging, store_part, job, err));
    for (size_t i = 0; i < outcome->profile.hot_spots.count; i++) {
        if (outcome->profile.hot_spots.items[i].study.row.id)
            TW_TRY(tw_service_workload_store(service, &outcome->profile.hot_spots.items[i].study, err));
    }
    outcome->duplicates = (int64_t)job->staging.result_count - record->stored;
    if (record->stored == 0) {
        record->number = 0;
        return TW_OK;
    }
    for (size_t i = 0; job->repeated && i < job->staging.result_count; i++) {
        if (job->repeated[i])
            TW_TRY(tw_imports_share(service->db, record->number, job->repeated[i], err));
    }
    return tw_imports_add(service->db, record, err);
}

static tw_status fail_empty(const tw_import *file, tw_error *err)
{
    if (file->skipped.count == 0)
        return tw_fail(err, TW_INVALID, "nothing was stored: this %s file has no rows", file->format);
    return tw_fail(err, TW_INVALID, "nothing was stored: no row of this %s file can be used; line %zu: %s",
                   file->format, file->skipped.items[0].line, file->skipped.items[0].why);
}

static tw_status run(import_job *job, const tw_import_request *request, tw_import *file, tw_error *err)
{
    tw_import_row *record = &job->outcome->record;
    TW_TRY(tw_intake_read(job->service, request, file, &job->staging, job->outcome, err));
    if (job->staging.result_count == 0)
        return fail_empty(file, err);
    job->timelines = file->timelines;
    record->format = file->format;
    record->rows = (int64_t)file->rows;
    record->created_ms = tw_unix_ms();
    return tw_service_write(job->service, store, job, err);
}

tw_status tw_service_import(tw_service *service, const tw_import_request *request, tw_import *file,
                            tw_import_outcome *out_outcome, tw_error *err)
{
    *out_outcome = (tw_import_outcome){.record = {.name = request->name, .author = request->author}};
    import_job job = {service, {{service->shared->store}}, out_outcome};
    tw_status status = run(&job, request, file, err);
    tw_spool_close(&job.staging.spool);
    return status;
}
