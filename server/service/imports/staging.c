#include "server/service/imports/staging.h"

/* A record is spooled as its bytes, and then the texts that it points at. */
#define WORKLOAD_TEXTS(w)                                                                                            \
    {                                                                                                                \
        &(w)->known.row.id, &(w)->known.row.title, &(w)->known.definition, &(w)->known.kinship, &(w)->likeness, NULL \
    }
#define RESULT_TEXTS(r)                                                                                      \
    {                                                                                                        \
        &(r)->result.platform, &(r)->result.env, &(r)->result.config, &(r)->result.key, &(r)->result.source, \
            &(r)->result.metrics, &(r)->moment, NULL                                                         \
    }

typedef struct {
    int64_t offset;
    size_t first, end; /* Its results' places. */
} part_start;

void tw_staging_close(tw_staging *staging)
{
    tw_spool_close(&staging->spool);
    tw_bytes_deinit(&staging->starts);
}

tw_status tw_staging_add(tw_staging *staging, const tw_staged_part *part, tw_error *err)
{
    tw_spool *spool = &staging->spool;
    const part_start start = {spool->size, staging->result_count, staging->result_count + part->results.count};
    tw_bytes_append(&staging->starts, &start, sizeof start);
    if (staging->starts.failed)
        return tw_fail_memory(err);
    tw_spool_put(spool, part, sizeof *part);
    tw_spool_put(spool, part->workloads.items, part->workloads.count * sizeof *part->workloads.items);
    tw_spool_put(spool, part->results.items, part->results.count * sizeof *part->results.items);
    for (size_t i = 0; i < part->workloads.count; i++)
        tw_spool_put_texts(spool, (const char **const[])WORKLOAD_TEXTS(&part->workloads.items[i]));
    for (size_t i = 0; i < part->results.count; i++) {
        tw_staged_result *staged = &part->results.items[i];
        tw_spool_put_texts(spool, (const char **const[])RESULT_TEXTS(staged));
        tw_spool_put(spool, staged->result.samples_us, staged->result.sample_count * sizeof(double));
    }
    staging->result_count += part->results.count;
    return tw_spool_check(spool, err);
}

static tw_status read_part(tw_spool *spool, tw_arena *arena, tw_staged_part *part, tw_error *err)
{
    tw_spool_get(spool, part, sizeof *part);
    part->workloads.items = tw_spool_get_array(spool, arena, part->workloads.count, sizeof *part->workloads.items);
    part->results.items = tw_spool_get_array(spool, arena, part->results.count, sizeof *part->results.items);
    TW_TRY(tw_spool_check(spool, err));
    for (size_t i = 0; i < part->workloads.count; i++)
        tw_spool_get_texts(spool, arena, (const char **const[])WORKLOAD_TEXTS(&part->workloads.items[i]));
    for (size_t i = 0; i < part->results.count; i++) {
        tw_staged_result *staged = &part->results.items[i];
        tw_spool_get_texts(spool, arena, (const char **const[])RESULT_TEXTS(staged));
        staged->result.samples_us = tw_spool_get_array(spool, arena, staged->result.sample_count, sizeof(double));
    }
    return tw_spool_check(spool, err);
}

tw_status tw_staging_visit(tw_staging *staging, size_t from, tw_part_visitor *visit, void *context, tw_error *err)
{
    const part_start *starts = (const part_start *)(void *)staging->starts.data;
    tw_status status = TW_OK;
    for (size_t i = 0; i < staging->starts.size / sizeof *starts && status == TW_OK; i++) {
        if (starts[i].end <= from)
            continue;
        tw_arena arena = {0};
        tw_staged_part part;
        tw_spool_seek(&staging->spool, starts[i].offset);
        if ((status = read_part(&staging->spool, &arena, &part, err)) == TW_OK)
            status = visit(context, &arena, &part, starts[i].first, err);
        tw_arena_deinit(&arena);
    }
    return status;
}
