/* Counts of requests, for Prometheus. Any thread may call. */
#ifndef TW_API_METRICS_H
#define TW_API_METRICS_H

#include "server/api/call.h"

void tw_metrics_count_request(const tw_call *call, double seconds);

#endif
