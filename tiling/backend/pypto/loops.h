/* The loops over views that a chain needs when its tile would unroll into too many operations. */
#ifndef TW_BACKEND_PYPTO_LOOPS_H
#define TW_BACKEND_PYPTO_LOOPS_H

#include "tiling/backend/pypto/chain.h"
#include "tiling/backend/pypto/source.h"

/* The axes of a chain's largest tensor that loops may cut, and the axes of its other values that move with them. */
typedef struct {
    const tw_pypto_chain *chain;
    bool is_uncut[TW_MAX_RANK];
    size_t (*axes)[TW_MAX_RANK]; /* For each value, as `tw_pypto_operand` takes them. */
} tw_pypto_loop_axes;

/* Allocates from the chain's arena. */
tw_status tw_pypto_loop_axes_of(const tw_pypto_chain *chain, tw_pypto_loop_axes *out_axes, tw_error *err);
/* For a valid tile. They are the whole if it needs no loop, or no axis can take one. */
tw_pypto_views tw_pypto_loop_views(const tw_pypto_loop_axes *axes, const tw_vec_tile *tile);

#endif
