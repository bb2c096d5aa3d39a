/* One way to run a planned workload: PyPTO's four tile kinds, and our schedule choices. Plain data. */
#ifndef TW_CONFIG_CONFIG_H
#define TW_CONFIG_CONFIG_H

#include "tiling/core/tensor.h"

/* Readers refuse a tile number beyond this in either direction. Zero and negative ones are for the rules to report. */
#define TW_MAX_TILE_NUMBER TW_MAX_EXTENT
#define TW_RANK_ID_UNSET 32767
/* The unit in which the cores move and align data. */
#define TW_BLOCK_BYTES 32

typedef struct {
    tw_shape shape; /* Entry i is for axis i of the output; of the input, for a reduction. */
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

typedef struct {
    bool has_vec, has_cube, has_conv, has_dist, has_matrix_size;
    tw_vec_tile vec;
    tw_cube_tile cube;
    tw_conv_tile conv;
    tw_dist_tile dist;
    int64_t matrix_size[3]; /* M, K and N of the original operands. */
    tw_schedule_choice schedule;
} tw_config;

#define TW_CONV_L1_FIELDS 8
#define TW_CONV_L0_FIELDS 4

/* One number of a ConvTile. */
typedef struct {
    const char *key;        /* In JSON. */
    const char *pypto_name; /* In PyPTO's text and calls. */
    size_t offset;
} tw_conv_field;

/* The L1 fields and then the L0 fields, in PyPTO's order. */
extern const tw_conv_field tw_conv_fields[TW_CONV_L1_FIELDS + TW_CONV_L0_FIELDS];

int64_t tw_conv_field_get(const tw_conv_tile *tile, size_t field);
void tw_conv_field_set(tw_conv_tile *tile, size_t field, int64_t value);

/* The parts of a config, each of which a scope passes down on its own. */
typedef enum {
    TW_PART_VEC,
    TW_PART_CUBE,
    TW_PART_CONV,
    TW_PART_DIST,
    TW_PART_MATRIX_SIZE,
    TW_PART_SCHEDULE,
    TW_PART_COUNT,
} tw_part;

/* From PyPTO's three lists. As in its C++ setter, a k[2] of 0 means k[1]. */
tw_cube_tile tw_cube_tile_of(const int64_t m[2], const int64_t k[3], const int64_t n[2], bool split_k);
/* As in PyPTO, fewer than three sizes, or three zeros, leave it unset. */
void tw_config_set_matrix_size(tw_config *config, const int64_t *sizes, size_t count);

bool tw_config_has(const tw_config *config, tw_part part);
/* Replaces one part of `config` with that of `from`, present or not. */
void tw_config_take(tw_config *config, const tw_config *from, tw_part part);

/* A total order, by number, over the parts that are present. 0 means the same config. */
int tw_config_compare(const tw_config *a, const tw_config *b);

#endif
