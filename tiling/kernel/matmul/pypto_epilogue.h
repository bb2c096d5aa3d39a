/* A matmul with elementwise work after it, in PyPTO: cube tasks write the product to memory, and vector tasks read it.
 */
#ifndef TW_KERNEL_MATMUL_PYPTO_EPILOGUE_H
#define TW_KERNEL_MATMUL_PYPTO_EPILOGUE_H

#include "tiling/backend/pypto/chain.h"
#include "tiling/kernel/tiler.h"

/* Lives in an arena, and must not be moved. */
typedef struct {
    tw_matmul matmul;
    tw_pypto_chain chain; /* Of all the work after the matmul. Its origins are the workload's values. */
} tw_pypto_epilogue;

/* Of a workload that passes `tw_epilogue_check`. Fails as `tw_pypto_chain_finish` does. */
tw_status tw_pypto_epilogue_of(const tw_tiling_context *context, tw_arena *arena, tw_pypto_epilogue *out_epilogue,
                               tw_error *err);
/* For valid tiles. `out_spills` says whether a vector task holds more than UB does. */
tw_prediction tw_pypto_epilogue_predict(const tw_pypto_epilogue *epilogue, const tw_cube_tile *cube,
                                        const tw_vec_tile *vec, bool *out_spills);
/* The vec tile that takes one of `pieces` runs of rows from each output block. It may break rules. */
tw_vec_tile tw_pypto_epilogue_tile_of_block(const tw_pypto_epilogue *epilogue, const tw_cube_tile *cube,
                                            int64_t pieces);

#endif
