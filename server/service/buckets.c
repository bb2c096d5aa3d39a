#include "server/service/buckets.h"

#include <pthread.h>
#include <string.h>
#include <sys/sysinfo.h>

enum { MAX_THREADS = 8 };

typedef struct batch batch;

typedef tw_status task(batch *b, tw_arena *arena, size_t index, tw_error *err);

/* A thread's own memory, and its first failure. */
typedef struct {
    batch *batch;
    pthread_t thread;
    tw_arena arena;
    size_t failed; /* TW_NONE if it has none. */
    tw_error err;
} lane;

struct batch {
    tw_bucket_plans *plans;
    pthread_mutex_t service_lock;
    tw_watch watch; /* The service's. */
    task *task;
    atomic_size_t next;
    size_t end;
    lane lanes[MAX_THREADS];
};

static tw_status check_watch(void *context, tw_error *err)
{
    batch *b = context;
    pthread_mutex_lock(&b->service_lock);
    tw_status status = tw_watch_check(&b->watch, err);
    pthread_mutex_unlock(&b->service_lock);
    return status;
}

static void *work(void *context)
{
    lane *own = context;
    batch *b = own->batch;
    for (size_t index; own->failed == TW_NONE && (index = b->next++) < b->end;) {
        if (b->task(b, &own->arena, index, &own->err) != TW_OK) {
            own->failed = index;
            b->next = b->end;
        }
    }
    return NULL;
}

/* Tasks start in order, so the failure that it gives is the first, as if one thread had run them. */
static tw_status run_all(batch *b, task *each, size_t count, size_t *out_failed, tw_error *err)
{
    size_t wanted = (size_t)tw_min(tw_min(get_nprocs(), MAX_THREADS), (int64_t)count), started = 1;
    b->task = each;
    b->next = 0;
    b->end = count;
    for (size_t i = 0; i < MAX_THREADS; i++) {
        b->lanes[i].batch = b;
        b->lanes[i].failed = TW_NONE;
    }
    while (started < wanted && pthread_create(&b->lanes[started].thread, NULL, work, &b->lanes[started]) == 0)
        started++;
    const lane *first = b->lanes;
    work(b->lanes);
    for (size_t i = 1; i < started; i++) {
        pthread_join(b->lanes[i].thread, NULL);
        first = b->lanes[i].failed < first->failed ? &b->lanes[i] : first;
    }
    *out_failed = first->failed;
    if (first->failed == TW_NONE)
        return TW_OK;
    *err = first->err;
    return err->status;
}

static tw_status plan_one(batch *b, tw_arena *arena, size_t index, tw_error *err)
{
    tw_plan_draft *draft = &b->plans->drafts[index];
    size_t count = b->plans->report.count;
    TW_TRY(tw_plan_draft_bind(arena, draft, err));
    if (count > 1 && draft->bound.node_count > TW_MAX_BUCKET_NODES / count)
        return tw_fail(err, TW_TOO_LARGE, "%zu buckets of %zu nodes pass the limit of %d nodes in one request", count,
                       draft->bound.node_count, TW_MAX_BUCKET_NODES);
    return tw_plan_draft_make(arena, draft, err);
}

static tw_status dispatch_one(batch *b, tw_arena *arena, size_t index, tw_error *err)
{
    tw_bucket_report *report = &b->plans->report;
    TW_TRY(check_watch(b, err));
    return tw_site_find_tiles(arena, report->buckets, report->count, report->request->loss, &report->sites.items[index],
                              err);
}

static void release(void *held)
{
    batch *b = held;
    for (size_t i = 0; i < MAX_THREADS; i++)
        tw_arena_deinit(&b->lanes[i].arena);
    pthread_mutex_destroy(&b->service_lock);
}

static bool bind_bucket(tw_arena *arena, const tw_bucket_request *request, size_t bucket, tw_bindings *bindings)
{
    tw_dim_binding *dims = tw_arena_copy(arena, bindings->dims, bindings->dim_count, sizeof *dims);
    for (size_t i = 0; dims && i < bindings->dim_count; i++) {
        for (size_t axis = 0; axis < request->axes.count; axis++) {
            if (strcmp(dims[i].symbol, request->axes.items[axis].symbol) == 0)
                dims[i].extent = tw_bucket_extent(request, bucket, axis);
        }
    }
    bindings->dims = dims;
    return dims != NULL;
}

static tw_status open_drafts(tw_service *service, batch *b, tw_graph_ref *graph, const tw_platform *platform,
                             const tw_plan_terms *terms, tw_error *err)
{
    tw_bucket_report *report = &b->plans->report;
    tw_bucket *buckets = TW_NEW(&service->arena, tw_bucket, report->count);
    tw_plan_draft *drafts = b->plans->drafts = TW_NEW(&service->arena, tw_plan_draft, report->count);
    b->watch = service->watch;
    report->buckets = buckets;
    report->records = TW_NEW(&service->arena, const tw_plan_record *, report->count);
    if (!buckets || !drafts || !report->records)
        return tw_fail_memory(err);
    for (size_t i = 0; i < report->count; i++) {
        tw_plan_terms own = *terms;
        if (!bind_bucket(&service->arena, report->request, i, &own.bindings))
            return tw_fail_memory(err);
        TW_TRY(tw_plan_draft_open(service, graph, platform, &own, &drafts[i], err));
        drafts[i].evidence.lock = &b->service_lock;
        drafts[i].request.watch = (tw_watch){check_watch, b};
        buckets[i] = (tw_bucket){&drafts[i].request, &drafts[i].plan};
        report->records[i] = &drafts[i].outcome.plan;
    }
    return TW_OK;
}

static void name_bucket(const tw_bucket_request *request, size_t bucket, tw_error *err)
{
    tw_bytes name = {0};
    tw_put_bucket_name(&name, request, bucket);
    if (name.size > 0 && !name.failed)
        tw_error_prefix(err, "with %.200s", name.data);
    tw_bytes_deinit(&name);
}

tw_status tw_service_plan_buckets(tw_service *service, tw_graph_ref *graph, const tw_platform *platform,
                                  const tw_plan_terms *terms, tw_bucket_request *request, tw_bucket_plans *out_plans,
                                  tw_error *err)
{
    *out_plans = (tw_bucket_plans){{request}};
    tw_bucket_report *report = &out_plans->report;
    TW_TRY(tw_bucket_request_settle(request, &report->count, err));
    batch *b = TW_NEW(&service->arena, batch, 1);
    if (!b)
        return tw_fail_memory(err);
    b->plans = out_plans;
    pthread_mutex_init(&b->service_lock, NULL);
    TW_TRY(tw_service_hold(service, release, b, err));
    TW_TRY(open_drafts(service, b, graph, platform, terms, err));
    size_t failed;
    if (run_all(b, plan_one, report->count, &failed, err) != TW_OK) {
        out_plans->failed = &out_plans->drafts[failed];
        name_bucket(request, failed, err);
        return err->status;
    }
    if (!tw_asks_for_buckets(request))
        return TW_OK;
    TW_TRY(tw_sites_of(&service->arena, report->buckets, report->count, &report->sites, err));
    return request->has_loss ? run_all(b, dispatch_one, report->sites.count, &failed, err) : TW_OK;
}

static tw_status store_all(tw_service *service, void *context, tw_error *err)
{
    tw_bucket_plans *plans = context;
    for (size_t i = 0; i < plans->report.count; i++) {
        TW_TRY(tw_plan_draft_store(service, &plans->drafts[i], err));
        plans->is_new |= plans->drafts[i].outcome.is_new;
    }
    return TW_OK;
}

tw_status tw_service_store_buckets(tw_service *service, tw_bucket_plans *plans, tw_error *err)
{
    return tw_service_write(service, store_all, plans, err);
}
