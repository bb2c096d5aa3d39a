#include "server/service/studies/history.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "server/service/studies/shared.h"

enum {
    MAX_RELATED = 64,
    BEST_OPTIONS = 50,   /* From each series: its fastest, */
    OTHER_OPTIONS = 200, /* and a sample of the rest. */
    TRIALS_PER_REFRESH = 8,
};

/* Distances are in doublings of an extent. */
#define MAX_DISTANCE 8.0
#define OTHER_PLATFORM_DISTANCE 1.0
#define OTHER_WORKLOAD_DISTANCE 1.0

typedef struct {
    int64_t series;
    double distance;
    size_t place; /* In the store's order, which settles ties. */
} source;

typedef struct {
    const tw_study_part *part;
    const tw_study_space *space;
} request;

static double tensor_distance(const tw_tensor *a, const tw_tensor *b)
{
    if (a->dtype != b->dtype || a->shape.rank != b->shape.rank)
        return INFINITY;
    double distance = 0;
    for (size_t axis = 0; axis < a->shape.rank; axis++)
        distance += fabs(log2((double)tw_max(a->shape.dims[axis], 1) / (double)tw_max(b->shape.dims[axis], 1)));
    return distance;
}

/* Between the inputs of their lead operators; infinite unless operator, types and ranks agree. */
static double workload_distance(const tw_workload *a, const tw_workload *b)
{
    const tw_node *left = tw_workload_lead(a), *right = tw_workload_lead(b);
    if (left->op != right->op || left->input_count != right->input_count)
        return INFINITY;
    double distance = 0;
    for (size_t i = 0; i < left->input_count; i++) {
        if (left->inputs[i] != TW_NONE && right->inputs[i] != TW_NONE)
            distance += tensor_distance(tw_node_input(&a->graph, left, i), tw_node_input(&b->graph, right, i));
    }
    return distance;
}

static tw_status measure_distance(tw_service *service, const tw_study_part *part, const tw_related_series *related,
                                  double *out_distance, tw_error *err)
{
    *out_distance = (related->is_same_platform ? 0 : OTHER_PLATFORM_DISTANCE) +
                    (related->is_same_workload ? 0 : OTHER_WORKLOAD_DISTANCE);
    if (related->is_same_workload || part->is_custom)
        return TW_OK;
    tw_known_workload own, other;
    TW_TRY(tw_service_workload_by_id(service, part->workload_id, &own, err));
    TW_TRY(tw_service_workload_by_id(service, related->workload_id, &other, err));
    *out_distance += workload_distance(own.planned, other.planned);
    return TW_OK;
}

static int compare_sources(const void *a, const void *b)
{
    const source *left = a, *right = b;
    if (left->distance != right->distance)
        return left->distance < right->distance ? -1 : 1;
    return left->place < right->place ? -1 : 1;
}

static tw_status rank_sources(tw_service *service, const tw_study_part *part, source out_sources[MAX_RELATED],
                              size_t *out_count, tw_error *err)
{
    tw_related_list related = {0};
    TW_TRY(tw_evidence_related(service->db, &service->arena, part, MAX_RELATED, &related, err));
    *out_count = 0;
    for (size_t i = 0; i < related.count; i++) {
        double distance;
        TW_TRY(measure_distance(service, part, &related.items[i], &distance, err));
        if (distance <= MAX_DISTANCE)
            out_sources[(*out_count)++] = (source){related.items[i].series, distance, i};
    }
    qsort(out_sources, *out_count, sizeof *out_sources, compare_sources);
    return TW_OK;
}

static tw_status build(tw_service *service, void *context, tw_arena *arena, const void **out_value, tw_error *err)
{
    const request *wanted = context;
    tw_histories *histories = TW_NEW(arena, tw_histories, 1);
    if (!histories)
        return tw_fail_memory(err);
    *out_value = histories;
    source sources[MAX_RELATED];
    size_t count;
    TW_TRY(rank_sources(service, wanted->part, sources, &count, err));
    for (size_t i = 0; i < count && histories->count < TW_MAX_HISTORIES; i++) {
        tw_placement placed = {wanted->space, arena, .is_loose = true};
        /* The two backends' times do not mix, but either's are better than none. */
        const tw_backend views[] = {wanted->part->series.backend, TW_NO_BACKEND};
        for (size_t v = 0; v < TW_COUNT(views) && placed.observations.count == 0; v++)
            TW_TRY(tw_evidence_of_series(service->db, sources[i].series, views[v], BEST_OPTIONS, OTHER_OPTIONS,
                                         tw_placement_visit, &placed, err));
        if (placed.observations.count > 0)
            histories->items[histories->count++] = (tw_history){placed.observations.items, placed.observations.count};
    }
    return TW_OK;
}

tw_status tw_study_histories(tw_service *service, const tw_study_part *part, const tw_study_space *space,
                             const tw_histories **out_histories, tw_error *err)
{
    /* Points are levels of one build of the space, so the key names that build. */
    const char *key = tw_arena_printf(&service->arena, "%" PRId64 " %" PRId64 " %" PRIu64, part->number,
                                      part->trials.spent / TRIALS_PER_REFRESH, space->serial);
    if (!key)
        return tw_fail_memory(err);
    const void *histories;
    TW_TRY(tw_memo_get(service->shared->studies->histories, service, key, build, &(request){part, space}, &histories,
                       err));
    *out_histories = histories;
    return TW_OK;
}
