/*
 * Attention with an online softmax. A task takes one block of queries through its keys a block at a time, and each such
 * step has four stages: the scores (c1), their softmax (v1), their product with the values (c2), and the update of the
 * running result (v2). This is the geometry of that, which both backends share.
 */
#ifndef TW_KERNEL_ATTENTION_CUT_H
#define TW_KERNEL_ATTENTION_CUT_H

#include "tiling/config/config.h"
#include "tiling/core/target.h"
#include "tiling/graph/attention.h"
#include "tiling/graph/matmul.h"

typedef enum { TW_C1, TW_V1, TW_C2, TW_V2, TW_ATTENTION_STAGES } tw_attention_stage;

/* By `tw_attention_stage`, then the blocks. Ends with a NULL name. */
extern const tw_stage_id tw_attention_stage_ids[];

/* How a backend lays queries out in a block. */
typedef enum {
    TW_ROWS_BY_TOKEN,     /* All heads that share a key head, token by token. */
    TW_ROWS_OF_ONE_TOKEN, /* Those heads, for one token. */
    TW_ROWS_OF_ONE_HEAD,
} tw_row_order;

typedef struct {
    const tw_attention *attention;
    const tw_target *target;
    tw_row_order order;
    tw_blocks_tile blocks;   /* None larger than what it cuts. */
    int64_t rows;            /* Queries that see the same keys, masks aside, and so can share a block. */
    int64_t keys;            /* The most that one of them can see. */
    double row_sets;         /* How many such sets there are. */
    double q_blocks;         /* Of all sets. */
    double steps;            /* Of all of those. Blocks that are wholly masked are skipped. */
    double masked_steps;     /* Those that cross the edge of a causal mask or window, or that read a mask. */
    int64_t longest_steps;   /* Of any one block of queries. */
    int64_t mean_q, mean_kv; /* The size of a step, with edge blocks spread over all. */
    const void *prepared;    /* The backend's own: see `tw_attention_model`. */
} tw_attention_cut;

/* Needs positive blocks, and an attention with no extent of 0. */
tw_attention_cut tw_attention_cut_of(const tw_attention *attention, const tw_target *target, tw_row_order order,
                                     const tw_blocks_tile *blocks);

/* How often a step runs the stage: an indexer has only the first two, and a gradient repeats the products. */
double tw_attention_repeats(const tw_attention *attention, tw_attention_stage stage);
/* What the stage works on, in a step of `q` queries by `kv` keys. */
tw_matmul tw_attention_product(const tw_attention *attention, tw_attention_stage stage, int64_t q, int64_t kv);
tw_shape tw_attention_slab(const tw_attention *attention, tw_attention_stage stage, int64_t q, int64_t kv);

/* The least that crosses device memory. */
double tw_attention_key_bytes(const tw_attention *attention);
double tw_attention_read_bytes(const tw_attention *attention);
double tw_attention_written_bytes(const tw_attention *attention);
/* For the pairs that no causal mask or window hides. */
double tw_attention_flops(const tw_attention *attention);

#endif
