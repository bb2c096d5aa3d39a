/* Several values of a plan's dimensions: the request, and what is said across its plans. */
#ifndef TW_FORMATS_BUCKETS_JSON_H
#define TW_FORMATS_BUCKETS_JSON_H

#include "server/formats/plan_json.h"
#include "tiling/plan/buckets.h"

#define TW_DEFAULT_LOSS 0.05

typedef enum { TW_NO_DISPATCH, TW_DISPATCH_BY_SIZE, TW_DISPATCH_BY_UNROLL } tw_dispatch_form;

/* Ends in NULL. */
extern const char *const tw_dispatch_form_names[];

typedef struct {
    const char *symbol;
    const int64_t *extents;
    size_t count;
} tw_bucket_axis;

/* Zeroed, it asks for one plan. A bucket is one value from each axis; the last axis changes fastest. */
typedef struct {
    TW_LIST(tw_bucket_axis) axes;
    bool has_loss; /* Find the fewest tiles. */
    double loss;
    tw_dispatch_form form;
} tw_bucket_request;

/* The plans, and what is known across them. */
typedef struct {
    const tw_bucket_request *request;
    size_t count;
    const tw_bucket *buckets;
    const tw_plan_record **records; /* By bucket. */
    tw_kernel_sites sites;
} tw_bucket_report;

static inline bool tw_asks_for_buckets(const tw_bucket_request *request)
{
    return request->axes.count > 0 || request->has_loss || request->form != TW_NO_DISPATCH;
}

/* As `tw_plan_terms_read`, but a dimension may be a list, whose first value the terms take. */
tw_status tw_bucket_request_read(tw_arena *arena, const cJSON *object, tw_plan_terms *out_terms,
                                 tw_bucket_request *out_request, tw_error *err);
/* Refuses too many buckets, a value given twice, and a dispatch that they cannot have. Fills in the default loss. */
tw_status tw_bucket_request_settle(tw_bucket_request *request, size_t *out_count, tw_error *err);
int64_t tw_bucket_extent(const tw_bucket_request *request, size_t bucket, size_t axis);
/* Such as "batch=8, past=4096". */
void tw_put_bucket_name(tw_bytes *out, const tw_bucket_request *request, size_t bucket);

/* The first bucket that a site's tile serves. */
size_t tw_first_served(const tw_kernel_site *site, size_t tile);
/* "buckets", into the open object. */
void tw_put_bucket_report(tw_bytes *out, tw_arena *arena, const tw_bucket_report *report);
/* dispatch_export.c. A Python file with a function for each site, in the request's form. */
void tw_export_dispatch(tw_bytes *out, tw_arena *arena, const tw_bucket_report *report);

#endif
