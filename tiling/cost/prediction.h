/* The predicted time of one config on one chip, with what explains it. Never a measurement. */
#ifndef TW_COST_PREDICTION_H
#define TW_COST_PREDICTION_H

#include "tiling/core/target.h"

typedef enum {
    TW_PIPE_CUBE,
    TW_PIPE_VECTOR,
    TW_PIPE_MTE1,    /* L1 to L0. */
    TW_PIPE_MTE2,    /* Device memory to L1 or UB. */
    TW_PIPE_MTE3,    /* UB to device memory. */
    TW_PIPE_FIXPIPE, /* L0C to device memory. */
    TW_PIPE_SCALAR,
    TW_PIPE_LINK, /* Between chips. */
    TW_PIPE_COUNT,
} tw_pipe;

typedef enum { TW_BOUND_COMPUTE, TW_BOUND_MEMORY, TW_BOUND_LAUNCH, TW_BOUND_COUNT } tw_bound;

/* What stands behind a prediction, weakest first. */
typedef enum {
    TW_BASIS_UNVALIDATED, /* No measurement. */
    TW_BASIS_FITTED,      /* Public measurements of this kind of kernel on this generation. */
    TW_BASIS_CALIBRATED,  /* The results stored for this platform. */
    TW_BASIS_COUNT,
} tw_basis;

typedef struct {
    double time_us;
    double low_us, high_us; /* The range that should hold four measurements in five. */
    tw_basis basis;
    const char *assumption; /* NULL, or static words for what the workload leaves open and the model had to take. */
    tw_bound bound;
    double launch_us;
    double pipe_us[TW_PIPE_COUNT]; /* Busy time on the busiest core. Pipes overlap, so these do not add up. */
    double roofline_us;            /* At peak compute or peak bandwidth, whichever is slower. */
    double flops;
    double memory_bytes; /* That must cross to or from device memory at least once. */
    int64_t block_dim;   /* Cores launched. */
    int64_t tile_count;
    int64_t waves;                         /* Tiles on the busiest core. */
    int64_t buffer_bytes[TW_BUFFER_COUNT]; /* In use, with every copy counted. */
    int64_t workspace_bytes;
} tw_prediction;

extern const char *const tw_pipe_names[TW_PIPE_COUNT];
extern const char *const tw_bound_names[TW_BOUND_COUNT];
extern const char *const tw_basis_names[TW_BASIS_COUNT];

#endif
