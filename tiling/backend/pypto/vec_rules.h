/* Whether PyPTO compiles a chain under a vec tile. */
#ifndef TW_BACKEND_PYPTO_VEC_RULES_H
#define TW_BACKEND_PYPTO_VEC_RULES_H

#include "tiling/backend/pypto/chain.h"
#include "tiling/config/config.h"
#include "tiling/config/verdict.h"

/* Whether the tile keeps every `vec.*` rule. Warnings leave it valid. `verdict` may be NULL. */
bool tw_pypto_vec_check(const tw_pypto_chain *chain, const tw_vec_tile *tile, tw_verdict *verdict);
/* The valid tile nearest to `tile`. False if there is none. */
bool tw_pypto_vec_nearest(const tw_pypto_chain *chain, const tw_vec_tile *tile, tw_vec_tile *out_tile);

/* The tile that needs least UB: if this is not valid, none is. */
tw_vec_tile tw_pypto_vec_least(const tw_pypto_chain *chain);
/* A valid tile without what lies beyond the tensors. */
tw_vec_tile tw_pypto_vec_trim(const tw_pypto_chain *chain, const tw_vec_tile *tile);
/* What the last entry must be a multiple of. */
int64_t tw_pypto_vec_row_step(const tw_pypto_chain *chain);
/* The UB bytes of the step that needs most. Never falls as an entry grows past 1. Needs an entry for each axis. */
int64_t tw_pypto_vec_bytes(const tw_pypto_chain *chain, const tw_vec_tile *tile);

#endif
