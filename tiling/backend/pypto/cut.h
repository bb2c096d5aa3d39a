/* How a tile cuts the tensors of one step. Every function here needs a positive entry for each axis of the chain. */
#ifndef TW_BACKEND_PYPTO_CUT_H
#define TW_BACKEND_PYPTO_CUT_H

#include "tiling/backend/pypto/chain.h"
#include "tiling/config/config.h"

/* What PyPTO adds to `tw_pypto_step_repeats` for each instance of a step. */
#define TW_PYPTO_INSTANCE_REPEATS 9

typedef struct {
    const tw_pypto_chain *chain;
    const tw_pypto_step *step;
    const tw_vec_tile *tile;
    const tw_tensor *whole; /* The tensor that the entries index. */
    tw_shape first;         /* Its first tile, which is the largest. */
    unsigned sole_inputs;   /* Bit i: the other readers of input i are in other subgraphs, with copies of their own. */
} tw_pypto_cut;

tw_pypto_cut tw_pypto_cut_of(const tw_pypto_chain *chain, const tw_pypto_step *step, const tw_vec_tile *tile);
/* What the first tile covers of an input, and of the output. */
tw_shape tw_pypto_cut_input(const tw_pypto_cut *cut, size_t index);
tw_shape tw_pypto_cut_output(const tw_pypto_cut *cut);
/* How many tiles of this shape cover the whole. */
double tw_pypto_tile_count(const tw_shape *whole, const tw_shape *tile);
/* What the tile unrolls into, taking every step, load and store to have as many tiles as the largest. */
double tw_pypto_operation_count(const tw_pypto_chain *chain, const tw_vec_tile *tile);
/* The most repeats that PyPTO puts in one subgraph. It grows with the whole, so a small kernel is cut into many. */
double tw_pypto_subgraph_limit(const tw_pypto_chain *chain, const tw_vec_tile *tile);
/* Of the result in UB; 0 if it goes straight to device memory. */
int64_t tw_pypto_cut_result_bytes(const tw_pypto_cut *cut);
/* The UB bytes that the step needs at once, which the compiler holds against the chip's. */
int64_t tw_pypto_cut_bytes(const tw_pypto_cut *cut);

#endif
