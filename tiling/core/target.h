/* What the planner knows of a chip: its figures, and the rules of its generation. `platform/` supplies both. */
#ifndef TW_CORE_TARGET_H
#define TW_CORE_TARGET_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TW_UB,  /* A vector core's unified buffer. */
    TW_L1,  /* A cube core's staging buffer. */
    TW_L0A, /* The left operand of one multiply. */
    TW_L0B, /* The right operand. */
    TW_L0C, /* The accumulator. */
    TW_BT,  /* The bias table. */
    TW_FB,  /* The FixPipe's scales. */
    TW_L2,  /* The cache that all cores share. */
    TW_BUFFER_COUNT,
} tw_buffer;

/* "ub", "l1" and so on. */
extern const char *const tw_buffer_names[TW_BUFFER_COUNT];

/* A generation's scheduling limits, under the names that CANN's Autofuse gives them. */
typedef struct {
    int max_que_num;                    /* Input queues of a template, and separately output queues. */
    int max_load_num;                   /* Loads at which lowering stops inlining. */
    int max_input_nums_after_fuse;      /* Inputs after a pair merge; waived into a concat. */
    int concat_max_input_num;           /* Past it, nested concats stay nested and the kernel stays generated. */
    int concat_alg;                     /* 0: the small-tail kernel exists. 1: elementwise work may follow a concat. */
    int transpose_mode;                 /* 0: listed permutations only. 1: any of rank 5 or less. */
    int max_group_num_per_compile_unit; /* Groups that split, concat and transpose cases merge down to. */
    int set_local_memory_size;          /* UB bytes asked for at launch; 0 is unset. */
    int cache_line_bytes;
    int vector_bytes;
    bool is_support_compat_mode; /* A load with a strided tail lands packed. */
    bool enable_non_tail_gather;
    bool enable_reduce_gather_fusion;
    bool enable_gather_concat_fusion;
    bool enable_gather_broadcast_fusion;
    bool enable_gather_elementwise_forward_fusion;
    bool split_lowered_to_split; /* False: a split is one strided slice an output. */
    bool slice_fuse_with_end_dim_1;
    bool enable_split_flatten;
    bool enable_matmul_lowering_to_matmul; /* A matmul may carry an elementwise epilogue. */
    bool nddma_broadcasts;                 /* NDDMA copies count as broadcast nodes. */
    bool need_ffts;                        /* A measuring harness must set up FFTS. Reported only. */
} tw_limits;

typedef struct {
    const char *name; /* "V1" or "V2" */
    tw_limits limits;
    const struct tw_schedule_rules
        *schedule; /* Passes, case generators, templates: tiling/kernel/vector/schedule_rules.h */
    const struct tw_coefficients *coefficients; /* tiling/cost/coefficients.h */
} tw_generation;

/* Plain data, free to copy. A figure of 0 is one that the chip's description leaves out. */
typedef struct {
    const tw_generation *generation; /* NULL for a chip that we cannot schedule. */
    int64_t arch;                    /* CANN's NpuArch. */
    int64_t cube_cores;
    int64_t vector_cores;
    int64_t buffer_bytes[TW_BUFFER_COUNT]; /* For one core; L2 for the whole chip. */
    int64_t memory_bytes;
    double clock_mhz;
    double hbm_gb_per_s; /* For the whole chip, in units of 10^9 bytes. */
    double l2_gb_per_s;
    double l1_to_l0a_bytes_per_cycle;
    double l1_to_l0b_bytes_per_cycle;
    double link_gb_per_s;   /* To one peer, one way. */
    double link_latency_us; /* For eight ranks to meet. */
    double
        switch_gb_per_s; /* To all peers together, one way, if a switch joins them; else each has a link of its own. */
} tw_target;

#endif
