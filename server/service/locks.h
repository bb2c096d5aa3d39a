/* A plan's lock file, and whether an earlier one still holds. The plan has its groups. */
#ifndef TW_SERVICE_LOCKS_H
#define TW_SERVICE_LOCKS_H

#include "server/formats/lock_file.h"
#include "server/service/service.h"

typedef struct {
    const tw_locked_choice *was, *is; /* Either may be NULL. */
    const char *why;
} tw_choice_change;

typedef struct {
    tw_lock_file current;
    bool is_graph_compared; /* False if the file names its graph by an id that this server did not give. */
    bool has_other_graph, has_other_platform, has_other_dims, has_other_dtype, has_other_settings;
    TW_LIST(tw_choice_change) changes;
    int64_t unused_count; /* Choices that stand, for kernels that the same graph no longer fuses into. */
    bool is_up_to_date;
} tw_lock_check;

/* The plan only says which workloads the graph has. The choices are those that plans would take now, by workload. */
tw_status tw_service_lock(tw_service *service, const tw_plan_record *plan, tw_lock_file *out_lock, tw_error *err);
tw_status tw_service_check_lock(tw_service *service, const tw_plan_record *plan, const tw_lock_file *kept,
                                tw_lock_check *out_check, tw_error *err);

#endif
