/* Plans of one graph at several sizes: the same kernel in each, and the fewest tiles that serve them all. */
#ifndef TW_PLAN_BUCKETS_H
#define TW_PLAN_BUCKETS_H

#include "tiling/plan/plan.h"

#define TW_MAX_BUCKETS 128

typedef struct {
    const tw_plan_request *request;
    const tw_plan *plan;
} tw_bucket;

/* What a site is in one bucket. */
typedef struct {
    size_t group;    /* Of that bucket's plan; TW_NONE where it has no such kernel. */
    size_t launches; /* That the site stands for. */
    size_t tile;     /* Set with the site's tiles: the one that serves it, */
    double loss;     /* and the share by which that is slower than the plan's own. */
} tw_site_cell;

/* A place in the graph, or several whose kernels are equal in every bucket, as a model's layers are. */
typedef struct {
    TW_LIST(const char *) nodes; /* The name of one node at each place. */
    tw_site_cell *cells;         /* By bucket. */
    double total_us;             /* Over all buckets. */
    TW_LIST(tw_config) tiles;    /* Empty until `tw_site_find_tiles`. */
    bool cut_short;              /* Fewer tiles may do. */
} tw_kernel_site;

typedef TW_LIST(tw_kernel_site) tw_kernel_sites;

/* Slowest first. A node that fuses otherwise in some buckets has a site for each way. */
tw_status tw_sites_of(tw_arena *arena, const tw_bucket *buckets, size_t count, tw_kernel_sites *out_sites,
                      tw_error *err);

/*
 * The fewest configs that keep each bucket within `loss` (a share) of its plan's time, among the plans' own and the
 * next best of a few. Hardware outranks the model: a config that failed in a bucket does not serve it, only a measured
 * one replaces a measured one, and none replaces one that is pinned or approved.
 */
tw_status tw_site_find_tiles(tw_arena *arena, const tw_bucket *buckets, size_t count, double loss, tw_kernel_site *site,
                             tw_error *err);

/* NULL where the bucket has no such kernel. */
static inline const tw_kernel_group *tw_site_group(const tw_kernel_site *site, const tw_bucket *buckets, size_t bucket)
{
    size_t group = site->cells[bucket].group;
    return group == TW_NONE ? NULL : &buckets[bucket].plan->groups.items[group];
}

/* For a bucket that has the kernel. */
tw_tiling_context tw_site_context(const tw_kernel_site *site, const tw_bucket *buckets, size_t bucket);

#endif
