/* How DynamicStitch splits its work over cores and UB. The numbers are those of the tiling function in CANN's ops-math.
 */
#ifndef TW_KERNEL_STITCH_RULES_H
#define TW_KERNEL_STITCH_RULES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TW_STITCH_MAX_TENSORS = 64,
    TW_STITCH_MAX_CORES = 72,     /* That the lists of ranges have room for. */
    TW_STITCH_DATA_CACHE = 65536, /* UB bytes left to the SIMT unit. */
    TW_STITCH_MIN_UB = 65856,     /* Leaves each half of the rest one block of data and a batch of indices. */
};

typedef struct {
    int64_t tensor_count;
    int64_t index_counts[TW_STITCH_MAX_TENSORS];
    int64_t rows;        /* Of the output. */
    int64_t slice_bytes; /* Of one row. */
} tw_stitch;

/* `count` pieces of `size`, the last of which has `tail`. All 0 when there is nothing to split. */
typedef struct {
    int64_t count, size, tail;
} tw_stitch_split;

/* The fields of CANN's struct in its order, each widened to 64 bits. */
typedef struct {
    int64_t slice_type, slice_size;
    tw_stitch_split clear, write_back, scatter;
    int64_t indices_buffer_size, ub_factor, ub_tail_factor, ub_loop_times;
    int64_t total_tensor_cnt, total_tensor_sum, max_index;
    int64_t start_tensor[TW_STITCH_MAX_CORES], end_tensor[TW_STITCH_MAX_CORES];
    int64_t start_offset[TW_STITCH_MAX_CORES], end_offset[TW_STITCH_MAX_CORES];
    int64_t cumsum[TW_STITCH_MAX_TENSORS + 1];
} tw_stitch_tile;

/* Needs a tensor, a core, at least TW_STITCH_MIN_UB, and rows and a sum of indices that fit in 31 bits. */
void tw_stitch_tile_of(const tw_stitch *stitch, int64_t cores, int64_t ub_bytes, tw_stitch_tile *out_tile);
int64_t tw_stitch_block_dim(const tw_stitch_tile *tile);

/* Whether rows move by DMA through UB, or else a word a thread. */
static inline bool tw_stitch_is_simd(const tw_stitch_tile *tile)
{
    return tile->slice_size >= 256;
}

#endif
