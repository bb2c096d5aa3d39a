/* Workloads as requests name them. */
#ifndef TW_API_WORKLOADS_H
#define TW_API_WORKLOADS_H

#include "server/api/call.h"
#include "server/service/workloads.h"

/* The number of the one that the query parameter "workload" names; 0 if there is no such parameter. */
tw_status tw_api_workload_filter(tw_call *call, int64_t *out_number, tw_error *err);

#endif
