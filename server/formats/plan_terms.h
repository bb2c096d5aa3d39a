/* The terms of a plan, as requests and lock files have them. */
#ifndef TW_FORMATS_PLAN_TERMS_H
#define TW_FORMATS_PLAN_TERMS_H

#include "server/formats/json_read.h"
#include "server/formats/json_write.h"
#include "tiling/backend/backend.h"
#include "tiling/graph/bind.h"

/* What a request asks of a graph on a platform. Zeroed, nothing in particular. */
typedef struct {
    tw_bindings bindings;
    const char *env; /* Canonical JSON; NULL for each workload's current one. */
    bool has_backend;
    tw_backend backend;
} tw_plan_terms;

static inline tw_backend tw_terms_backend(const tw_plan_terms *terms)
{
    return terms->has_backend ? terms->backend : TW_NO_BACKEND;
}

/* By name, so that the order in which a request gives them does not change a plan's id. False when memory runs out. */
bool tw_sort_dims(tw_arena *arena, tw_bindings *bindings);
/* All but the environment, from the fields of a request or a lock file. */
tw_status tw_plan_terms_read(tw_arena *arena, const cJSON *object, tw_plan_terms *out_terms, tw_error *err);
/* The same, with the first value of a dimension that is a list. */
tw_status tw_plan_terms_read_first(tw_arena *arena, const cJSON *object, tw_plan_terms *out_terms, tw_error *err);
/* "dims" and "dtype", into the open object. */
void tw_put_dims(tw_bytes *out, const tw_bindings *bindings);
void tw_put_dtype(tw_bytes *out, const tw_bindings *bindings);

#endif
