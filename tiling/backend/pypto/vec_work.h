/* The tasks that PyPTO makes of a chain under a vec tile, ready for tasks.h to time. */
#ifndef TW_BACKEND_PYPTO_VEC_WORK_H
#define TW_BACKEND_PYPTO_VEC_WORK_H

#include "tiling/backend/pypto/cut.h"
#include "tiling/backend/pypto/tasks.h"

/* Later passes count as part of the last. */
#define TW_PYPTO_MAX_PASSES 12

typedef struct {
    tw_pypto_tasks passes[TW_PYPTO_MAX_PASSES]; /* In the order of their dependence. */
    size_t pass_count;                          /* At least 1. */
    double flops;
    int64_t live_bytes;     /* The most that one task holds at once. Past UB's size, the compiler spills to memory. */
    int64_t margin_bytes;   /* With less than this to spare, gaps between buffers may make it spill too. */
    double workspace_bytes; /* That pass from task to task. */
} tw_pypto_vec_work;

/* For a valid tile. It works in the chain's own scratch space, so one thread uses a chain at a time. */
void tw_pypto_vec_work_of(const tw_pypto_chain *chain, const tw_vec_tile *tile, tw_pypto_vec_work *out_work);
/* The vector unit's cycles for the step's first tile. */
double tw_pypto_cut_cycles(const tw_pypto_cut *cut);

static inline bool tw_pypto_vec_spills(const tw_pypto_chain *chain, const tw_pypto_vec_work *work)
{
    return work->live_bytes > chain->target->buffer_bytes[TW_UB];
}

#endif
