/* A whole runnable file: a PyPTO kernel, its reference in torch, and the harness of kernel/harness.py. */
#ifndef TW_FORMATS_KERNEL_EXPORT_H
#define TW_FORMATS_KERNEL_EXPORT_H

#include "platform/platform.h"
#include "tiling/kernel/tiler.h"

typedef struct {
    const tw_workload *workload;
    const char *workload_id, *title;
    const tw_platform *platform;
    const char *source; /* Of its config, as a plan names it; NULL if the config was given. */
    const char *body;   /* As the tiler wrote it. */
    tw_pypto_preparations prepared;
    tw_verdict verdict;
} tw_exported_kernel;

/* TW_UNSUPPORTED if one of the operators has no reference: a kernel that nothing checks could be fast and wrong. */
tw_status tw_export_kernel(tw_bytes *out, tw_arena *arena, const tw_exported_kernel *kernel, tw_error *err);

#endif
