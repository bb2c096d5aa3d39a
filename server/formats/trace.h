/* A plan as a Chrome trace, which Perfetto opens. */
#ifndef TW_FORMATS_TRACE_H
#define TW_FORMATS_TRACE_H

#include "server/formats/plan_json.h"

/* Past these, runs of kernels share one slice, and later kernels get no slices by core. The trace says so. */
#define TW_TRACE_MAX_KERNEL_SLICES 2000
#define TW_TRACE_MAX_CORE_SLICES 20000

void tw_put_trace(tw_bytes *out, const tw_plan_record *plan);

#endif
