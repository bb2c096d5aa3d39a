/* The fewest tiles for a site: each candidate is timed in each bucket, and a smallest set of them covers the buckets.
 */
#include <math.h>

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/canonical.h"
#include "tiling/kernel/tiling.h"
#include "tiling/plan/buckets.h"

enum {
    SEARCHED_BUCKETS = 5, /* Spread evenly, for configs that are best nowhere and good in many places, */
    SEARCHED_OPTIONS = 8, /* so many from each. */
    MAX_CANDIDATES = TW_MAX_BUCKETS + SEARCHED_BUCKETS * SEARCHED_OPTIONS,
    COVER_BUDGET = 5000, /* Partial covers. */
};

__extension__ typedef unsigned __int128 bucket_set;
static_assert(8 * sizeof(bucket_set) >= TW_MAX_BUCKETS, "a set has a bit for each bucket");

typedef struct {
    tw_config config;
    double losses[TW_MAX_BUCKETS]; /* Infinite where it may not serve. */
    bucket_set serves;
} candidate;

typedef struct {
    size_t members[TW_MAX_BUCKETS], count;
} cover;

typedef struct {
    tw_arena *scratch;
    const tw_bucket *buckets;
    tw_kernel_site *site;
    size_t present[TW_MAX_BUCKETS], present_count; /* The buckets that have the kernel. */
    candidate candidates[MAX_CANDIDATES];
    size_t count;
    cover best, partial;
    int64_t budget;
} dispatcher;

static void offer(dispatcher *d, const tw_config *config)
{
    for (size_t c = 0; c < d->count; c++) {
        if (tw_config_compare(&d->candidates[c].config, config) == 0)
            return;
    }
    d->candidates[d->count++].config = *config;
}

static tw_status offer_runners_up(dispatcher *d, tw_error *err)
{
    size_t searches = d->present_count < SEARCHED_BUCKETS ? d->present_count : SEARCHED_BUCKETS;
    for (size_t i = 0; i < searches; i++) {
        const tw_tiling_context context = tw_site_context(
            d->site, d->buckets, d->present[i * (d->present_count - 1) / (searches > 1 ? searches - 1 : 1)]);
        tw_options options;
        tw_status status = tw_tiling_search(&context, d->scratch, SEARCHED_OPTIONS, &options, err);
        if (status == TW_INTERNAL)
            return status;
        for (size_t o = 0; status == TW_OK && o < options.count; o++)
            offer(d, &options.items[o].config);
    }
    return TW_OK;
}

static tw_status find_loss(const tw_tiling_context *context, tw_arena *scratch, const tw_kernel_group *group,
                           const tw_evidence *evidence, const tw_config *config, double *out_loss, tw_error *err)
{
    *out_loss = tw_config_compare(config, &group->option.config) == 0 ? 0 : INFINITY;
    if (*out_loss == 0 || group->source == TW_SOURCE_SCOPE || group->source == TW_SOURCE_APPROVED)
        return TW_OK;
    tw_option option;
    tw_status status = tw_tiling_evaluate(context, scratch, config, &option, NULL, err);
    if (status != TW_OK)
        return status == TW_INTERNAL ? status : TW_OK;
    tw_runs runs = {0};
    tw_tiling_canonical(context, config, &option.config);
    if (evidence->find_runs)
        TW_TRY(evidence->find_runs(evidence->state, context->backend, &option.config, &runs, err));
    if (runs.standing == TW_TIMED || (runs.standing == TW_UNTRIED && group->measured_us == 0))
        *out_loss =
            fmax((runs.standing == TW_TIMED ? runs.median_us : option.prediction.time_us) / group->time_us - 1, 0);
    return TW_OK;
}

/* Times the candidates from `first` on, in one bucket. */
static tw_status time_in(dispatcher *d, tw_arena *scratch, size_t first, size_t bucket, double loss, tw_error *err)
{
    const tw_plan_request *request = d->buckets[bucket].request;
    const tw_tiling_context context = tw_site_context(d->site, d->buckets, bucket);
    tw_evidence evidence = {0};
    if (request->find_evidence)
        TW_TRY(request->find_evidence(request->user, scratch, context.workload, context.backend, &evidence, err));
    for (candidate *c = d->candidates + first; c < d->candidates + d->count; c++) {
        TW_TRY(find_loss(&context, scratch, tw_site_group(d->site, d->buckets, bucket), &evidence, &c->config,
                         &c->losses[bucket], err));
        c->serves |= (bucket_set)(c->losses[bucket] <= loss) << bucket;
    }
    return TW_OK;
}

static int size_of(bucket_set set)
{
    return __builtin_popcountll((unsigned long long)set) + __builtin_popcountll((unsigned long long)(set >> 64));
}

/* The open bucket that the fewest candidates serve. Also gives the most open buckets that any one serves. */
static bucket_set hardest(const dispatcher *d, bucket_set open, int *out_widest)
{
    bucket_set choice = 0;
    size_t least = SIZE_MAX;
    *out_widest = 1;
    for (size_t c = 0; c < d->count; c++)
        *out_widest = (int)tw_max(*out_widest, size_of(d->candidates[c].serves & open));
    for (size_t i = 0; i < d->present_count; i++) {
        bucket_set bucket = (bucket_set)1 << d->present[i] & open;
        size_t servers = 0;
        for (size_t c = 0; bucket && c < d->count; c++)
            servers += (d->candidates[c].serves & bucket) != 0;
        if (bucket && servers < least) {
            least = servers;
            choice = bucket;
        }
    }
    return choice;
}

/* Whether another candidate serves all the open buckets that this one does; of equal ones, an earlier. */
static bool is_outdone(const dispatcher *d, size_t index, bucket_set open)
{
    bucket_set own = d->candidates[index].serves & open;
    for (size_t c = 0; c < d->count; c++) {
        bucket_set other = d->candidates[c].serves & open;
        if ((own & ~other) == 0 && (other != own || c < index))
            return true;
    }
    return false;
}

/* Branch and bound. The first descent always ends in a cover, since each bucket's own config serves it. */
static void extend(dispatcher *d, bucket_set open)
{
    if (open == 0) {
        d->best = d->partial;
        return;
    }
    int widest;
    bucket_set bucket = hardest(d, open, &widest);
    size_t least = d->partial.count + (size_t)tw_ceil_div(size_of(open), widest);
    for (size_t c = 0; c < d->count && (d->best.count == 0 || least < d->best.count); c++) {
        if (!(d->candidates[c].serves & bucket) || is_outdone(d, c, open))
            continue;
        if (d->budget-- <= 0 && d->best.count > 0)
            return;
        d->partial.members[d->partial.count++] = c;
        extend(d, open & ~d->candidates[c].serves);
        d->partial.count--;
    }
}

static tw_status find_cover(dispatcher *d, size_t first, double loss, tw_error *err)
{
    bucket_set all = 0;
    for (size_t i = 0; i < d->present_count; i++) {
        tw_arena scratch = {0};
        tw_status status = time_in(d, &scratch, first, d->present[i], loss, err);
        tw_arena_deinit(&scratch);
        TW_TRY(status);
        all |= (bucket_set)1 << d->present[i];
    }
    d->budget = COVER_BUDGET;
    extend(d, all);
    return TW_OK;
}

/* Each bucket takes the fastest of the cover. Tiles are numbered as buckets first take them. */
static tw_status assign(dispatcher *d, tw_arena *arena, tw_error *err)
{
    size_t numbers[MAX_CANDIDATES] = {0}; /* One more than its tile's. */
    for (size_t i = 0; i < d->present_count; i++) {
        size_t bucket = d->present[i], best = d->best.members[0];
        for (size_t m = 1; m < d->best.count; m++) {
            if (d->candidates[d->best.members[m]].losses[bucket] < d->candidates[best].losses[bucket])
                best = d->best.members[m];
        }
        if (numbers[best] == 0) {
            tw_config *tile = TW_PUSH(arena, &d->site->tiles);
            if (!tile)
                return tw_fail_memory(err);
            *tile = d->candidates[best].config;
            numbers[best] = d->site->tiles.count;
        }
        d->site->cells[bucket].tile = numbers[best] - 1;
        d->site->cells[bucket].loss = d->candidates[best].losses[bucket];
    }
    d->site->cut_short = d->budget < 0;
    return TW_OK;
}

static tw_status dispatch(dispatcher *d, tw_arena *arena, size_t count, double loss, tw_error *err)
{
    for (size_t b = 0; b < count; b++) {
        const tw_kernel_group *group = tw_site_group(d->site, d->buckets, b);
        if (group) {
            d->present[d->present_count++] = b;
            offer(d, &group->option.config);
        }
    }
    TW_TRY(find_cover(d, 0, loss, err));
    if (d->best.count > 1) {
        size_t first = d->count;
        TW_TRY(offer_runners_up(d, err));
        TW_TRY(find_cover(d, first, loss, err));
    }
    return assign(d, arena, err);
}

tw_status tw_site_find_tiles(tw_arena *arena, const tw_bucket *buckets, size_t count, double loss, tw_kernel_site *site,
                             tw_error *err)
{
    assert(count <= TW_MAX_BUCKETS && loss >= 0);
    tw_arena scratch = {0};
    dispatcher *d = TW_NEW(&scratch, dispatcher, 1);
    if (!d)
        return tw_fail_memory(err);
    d->scratch = &scratch;
    d->buckets = buckets;
    d->site = site;
    tw_status status = dispatch(d, arena, count, loss, err);
    tw_arena_deinit(&scratch);
    return status;
}
