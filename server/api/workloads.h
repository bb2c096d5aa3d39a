/* Workloads as requests name them, and their configs. What these give is good until the call ends. */
#ifndef TW_API_WORKLOADS_H
#define TW_API_WORKLOADS_H

#include "platform/platform.h"
#include "server/api/call.h"
#include "server/store/workloads.h"
#include "tiling/kernel/tiler.h"
#include "tiling/tuner/space.h"

typedef struct {
    tw_workload_row row;        /* Its number is 0 until it is stored. */
    const char *definition;     /* Canonical JSON; the id is its digest. */
    const tw_workload *planned; /* NULL for a custom workload. */
    const tw_space *space;      /* NULL unless it is a custom workload that has one. */
} tw_known_workload;

/* From an id, an operator, a graph that makes one kernel, or a custom workload. Stores nothing. */
tw_status tw_api_workload(tw_call *call, const cJSON *json, tw_known_workload *out_workload, tw_error *err);
tw_status tw_api_workload_by_id(tw_call *call, const char *id, tw_known_workload *out_workload, tw_error *err);
/* The number of the one that the query parameter "workload" names; 0 if there is no such parameter. */
tw_status tw_api_workload_filter(tw_call *call, int64_t *out_number, tw_error *err);
/* From a plan's kernel. Borrows `planned`. */
tw_status tw_api_workload_of_kernel(tw_call *call, const tw_workload *planned, tw_known_workload *out_workload,
                                    tw_error *err);
/* On the writer: stores it if it is not stored yet, and sets its number. */
tw_status tw_api_workload_store(tw_call *call, tw_known_workload *workload, tw_error *err);

/* What the tilers need. TW_UNSUPPORTED, with the reason, for a custom workload or a platform that cannot be planned. */
tw_status tw_api_tiling_context(tw_call *call, const tw_known_workload *workload, const tw_platform *platform,
                                tw_tiling_context *out_context, tw_error *err);

#endif
