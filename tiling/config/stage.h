/* One tiled step of a kernel, and the kinds of tile that it can have. Plain data. */
#ifndef TW_CONFIG_STAGE_H
#define TW_CONFIG_STAGE_H

#include "tiling/core/tensor.h"

/* Readers refuse a tile number beyond this in either direction. Zero and negative ones are for the rules to report. */
#define TW_MAX_TILE_NUMBER TW_MAX_EXTENT
#define TW_RANK_ID_UNSET 32767
/* The unit in which the cores move and align data. */
#define TW_BLOCK_BYTES 32

typedef struct {
    tw_shape shape; /* An entry for each axis. The backend says of which tensor. */
} tw_vec_tile;

typedef struct {
    int64_t m_l0, m_l1;
    int64_t k_l0, k_a_l1, k_b_l1; /* Readers turn a missing or zero k_b_l1 into k_a_l1. */
    int64_t n_l0, n_l1;
    bool split_k;
} tw_cube_tile;

typedef struct {
    struct {
        int64_t hin, hout, win, wout, cin_fmap, cin_weight, n, batch;
    } l1;
    struct {
        int64_t h, w, k, n;
    } l0;
    bool has_l0;
} tw_conv_tile;

/* `count` pieces of `size`, then one of `tail`. */
typedef struct {
    int64_t size, count, tail;
} tw_dist_split;

typedef struct {
    tw_dist_split row, col, rank;
    int64_t rank_id;
} tw_dist_tile;

/* How an attention is cut before its stages are tiled. */
typedef struct {
    int64_t q, kv;    /* Rows of queries, and of keys, in one block of scores. */
    int64_t kv_split; /* Cores that share the keys of one block of queries. */
} tw_blocks_tile;

/*
 * Choices beyond the tile. An unset field (empty or 0) has a default that follows from the workload, the tile and
 * the chip's figures, never from cost coefficients. A search leaves a field unset where the default is what it
 * wants, so that a pasted PyPTO line and the option that it came from are one config.
 */
typedef struct {
    char case_name[32];     /* JSON "case": one rewrite by a case generator. */
    char template_name[48]; /* JSON "template" */
    int64_t buffer_depth;   /* Copies of each queue: 2 is double buffering. */
    int64_t block_dim;      /* Cores to launch. */
    int64_t block_order;    /* Rows of output blocks that a wave walks before it moves along N. */
} tw_schedule_choice;

/* Each has a row in `tw_tile_kinds`. The first four are PyPTO's, in its order. */
typedef enum {
    TW_TILE_VEC,
    TW_TILE_CUBE,
    TW_TILE_CONV,
    TW_TILE_DIST,
    TW_TILE_MATRIX_SIZE,
    TW_TILE_VIEWS,
    TW_TILE_BLOCKS,
    TW_TILE_SCHEDULE,
    TW_TILE_KIND_COUNT,
} tw_tile_kind;

#define TW_STAGE_NAME_BYTES 20

typedef struct {
    char name[TW_STAGE_NAME_BYTES]; /* Empty where a kernel has one stage of the kind. */
    tw_tile_kind kind;
    union {
        tw_vec_tile vec;
        tw_cube_tile cube;
        tw_conv_tile conv;
        tw_dist_tile dist;
        int64_t matrix_size[3]; /* M, K and N of the original operands. */
        bool views;             /* The kernel loops over views, without which PyPTO refuses the operands. */
        tw_blocks_tile blocks;
        tw_schedule_choice schedule;
    };
} tw_stage;

/* What tells a config's stages apart. A list of them ends with a NULL name. */
typedef struct {
    const char *name;
    tw_tile_kind kind;
} tw_stage_id;

#define TW_STAGES(...) ((const tw_stage_id[]){__VA_ARGS__, {NULL}})
#define TW_NO_STAGES ((const tw_stage_id[]){{NULL}})

#endif
