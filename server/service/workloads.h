/* Workloads, from their ids or their definitions. What these give is good until the service ends. */
#ifndef TW_SERVICE_WORKLOADS_H
#define TW_SERVICE_WORKLOADS_H

#include "platform/platform.h"
#include "server/formats/json_read.h"
#include "server/service/service.h"
#include "server/store/workloads.h"
#include "tiling/kernel/tiler.h"
#include "tiling/tuner/space.h"

/* So many digits of an id serve for all of it, if no other starts with them. */
#define TW_SHORTEST_WORKLOAD_ID 8

typedef struct {
    tw_workload_row row;        /* Its number is 0 until it is stored. */
    const char *definition;     /* Canonical JSON; the id is its digest. */
    const char *kinship;        /* The key of related workloads. Set only while it is not stored. */
    const tw_workload *planned; /* NULL for a custom workload. */
    const tw_space *space;      /* NULL unless it is a custom workload that has one. */
} tw_known_workload;

/* From an id, an operator, a graph that makes one kernel, or a custom workload. Stores nothing. */
tw_status tw_service_workload(tw_service *service, const cJSON *json, tw_known_workload *out_workload, tw_error *err);
tw_status tw_service_workload_by_id(tw_service *service, const char *id, tw_known_workload *out_workload,
                                    tw_error *err);
/* The same without its definition, which may be large. */
tw_status tw_service_workload_row(tw_service *service, const char *id, tw_workload_row *out_row, tw_error *err);
/* Borrows `name` and `space`. `space` and `details` may be NULL. */
tw_status tw_service_workload_custom(tw_service *service, const char *name, const tw_space *space, const cJSON *details,
                                     tw_known_workload *out_workload, tw_error *err);
/* From a plan's kernel. Borrows `planned`. */
tw_status tw_service_workload_of_kernel(tw_service *service, const tw_workload *planned,
                                        tw_known_workload *out_workload, tw_error *err);
/* On the writer: stores it if it is not stored yet, and sets its number. */
tw_status tw_service_workload_store(tw_service *service, tw_known_workload *workload, tw_error *err);

/* Reads a planned workload into `arena`, past the memo: for a walk over many. */
tw_status tw_stored_workload_read(tw_db *db, tw_arena *arena, int64_t number, tw_workload *out_workload, tw_error *err);

/* What the tilers need. TW_UNSUPPORTED, with the reason, for a custom workload or a platform that cannot be planned. */
tw_status tw_service_tiling_context(tw_service *service, const tw_known_workload *workload, const tw_platform *platform,
                                    tw_tiling_context *out_context, tw_error *err);

#endif
