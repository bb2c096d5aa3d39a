/*
 * The cost of a matmul. Its output is cut into blocks that the cores take in turn, and each block is summed over K.
 * The two choices are costed apart, so that a search prepares a block shape once and tries many K depths on it.
 */
#ifndef TW_KERNEL_MATMUL_COST_H
#define TW_KERNEL_MATMUL_COST_H

#include "tiling/cost/pipeline.h"
#include "tiling/kernel/matmul/extras.h"
#include "tiling/kernel/matmul/rules.h"

/* The cube works on whole fractals, which have this many rows and columns. */
#define TW_FRACTAL_SIDE 16
#define TW_ACCUMULATOR_BYTES 4

typedef enum { TW_OPERAND_A, TW_OPERAND_B, TW_OPERAND_COUNT } tw_matmul_side;

/* What a block shape means for one operand. Its side is M for A, and N for B. */
typedef struct {
    int64_t blocks;          /* Along its side. */
    int64_t bytes_per_depth; /* In L1 or L0, for each element of K. */
    double side;             /* Of a whole block, in elements. */
    double total_side;       /* Summed over every block of the output. */
    double cycles_per_byte;  /* To load it, but for what depends on the K depth. */
    bool has_k_rows;         /* Its rows in memory run along K, so the K depth sets their length. */
    bool is_shared;          /* Every block reads the same part of it, which can then stay in L1. */
} tw_matmul_operand;

typedef struct {
    const tw_matmul *matmul;
    const tw_target *target;
    int64_t cores;
    int64_t k;               /* At least 1: an empty sum still writes its zeros. */
    int64_t padded_k;        /* To whole fractals. */
    double count;            /* Output blocks, in all batches. */
    double area, total_area; /* Of the padded output: of one block, and of all. */
    double store_cycles;     /* Of one block. */
    bool is_l0c_doubled;
    tw_matmul_operand operands[TW_OPERAND_COUNT];
    int64_t order;       /* Rows of blocks that the cores walk before they move along N. */
    double missed_bytes; /* That this order reads from HBM again. */
} tw_matmul_blocks;

/* One K depth, or a range of them. */
typedef struct {
    int64_t least, most;
} tw_depth_range;

typedef struct {
    int64_t l0;
    tw_depth_range l1[TW_OPERAND_COUNT]; /* Equal, with split-K. */
    bool is_l0_doubled, is_l1_doubled;
    bool split_k;
} tw_matmul_depths;

/*
 * What a copy pays, beyond its bytes, for rows that use only part of a cache line: the least of any row length in the
 * range, in a tensor whose own rows are `pitch_bytes` long.
 */
double tw_matmul_row_cycles_per_byte(const tw_target *target, int64_t least_bytes, int64_t most_bytes,
                                     int64_t pitch_bytes);

/* Blocks of `m` by `n` on `cores` cores. Until an order is set, every repeated read counts as a hit in L2. */
tw_matmul_blocks tw_matmul_blocks_of(const tw_matmul *matmul, const tw_target *target, int64_t m, int64_t n,
                                     int64_t cores);

/* The rows of blocks in all batches or groups. Counting them is slow for many groups, so a search does it once. */
typedef struct {
    int64_t m;
    double blocks, padded;
} tw_matmul_rows;

tw_matmul_rows tw_matmul_rows_of(const tw_matmul *matmul, int64_t m);
tw_matmul_blocks tw_matmul_blocks_across(const tw_matmul *matmul, const tw_target *target, const tw_matmul_rows *rows,
                                         int64_t n, int64_t cores);

/* An `order` of 0 picks the default: square waves, unless another order reads less from HBM; then the best.
 */
void tw_matmul_blocks_set_order(tw_matmul_blocks *blocks, int64_t order);

/* Whether one load of the operand, `depth` deep, serves all of a core's blocks. It then needs no second buffer. */
static inline bool tw_matmul_stays_in_l1(const tw_matmul_blocks *blocks, tw_matmul_side operand, int64_t depth,
                                         bool split_k)
{
    return blocks->operands[operand].is_shared && depth >= blocks->k && !split_k;
}

/*
 * What searches rank by. For ranges, a lower bound on every depth in them. A deeper L0 tile or a second buffer is never
 * slower.
 */
typedef double tw_matmul_timer(const tw_matmul_blocks *blocks, const tw_matmul_depths *depths);

/* Of an Ascend C kernel, before the roofline is applied. */
tw_matmul_timer tw_matmul_time_us;

/* The copy engine's time for each byte of an operand, with what its rows add at the best depth in the range. */
double tw_matmul_load_cycles_per_byte(const tw_matmul_blocks *blocks, tw_matmul_side side, tw_depth_range depth);
/* Of all cores, which load `loaded_bytes` in all and write each output `pieces` times. */
tw_traffic tw_matmul_traffic(const tw_matmul_blocks *blocks, double loaded_bytes, double pieces);

/* A valid tile with its schedule choices resolved. */
typedef struct {
    tw_matmul_blocks blocks;
    tw_matmul_depths depths;
    int64_t buffer_bytes[TW_BUFFER_COUNT]; /* With every copy counted. */
    int64_t pieces;                        /* Of K; 1 without split-K. */
    tw_schedule_choice schedule;           /* With the defaults filled in. */
} tw_matmul_run;

/*
 * `tile` must keep the cube rules. Unset choices take their defaults: two L1 buffers if they fit, every core that has
 * a block to do, and the default order. The result borrows `matmul` and `target`.
 */
tw_matmul_run tw_matmul_run_of(const tw_matmul *matmul, const tw_target *target, const tw_cube_tile *tile,
                               const tw_schedule_choice *choice);
/* To the cube's pipeline, vector cores that follow it are one more pipe, which starts a step late and ends a step late.
 */
void tw_matmul_append_vector_pipe(tw_timed_stage *stage, double cycles, double steps);
/* The product, then the sum of split-K's pieces or the work on whole rows, if there is either. Returns how many stages
 * it wrote. */
size_t tw_matmul_stages(const tw_matmul_blocks *blocks, const tw_matmul_depths *depths, tw_timed_stage out_stages[2]);
/* A prediction with only what no backend changes: flops, buffers and workspace. */
tw_prediction tw_matmul_demands(const tw_matmul_run *run);
tw_prediction tw_matmul_predict(const tw_matmul_run *run);

#endif
