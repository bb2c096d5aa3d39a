/* The cost of a matmul whose product the vector cores go on with, in the same kernel. */
#ifndef TW_KERNEL_MATMUL_EPILOGUE_COST_H
#define TW_KERNEL_MATMUL_EPILOGUE_COST_H

#include "tiling/kernel/matmul/cost.h"

#define TW_MAX_TAIL_STAGES 32

/*
 * Each block goes from L0C into one of `copies` buffers in UB. `tail` is the work after the matmul as a kernel of its
 * own; here the busiest vector core does `share` times what it does there, and does not load the product.
 */
tw_prediction tw_epilogue_predict_ub(const tw_matmul_run *run, const tw_timed_stage *tail, double share,
                                     int64_t copies);
/* The whole product goes to device memory, and the tail's stages follow the matmul's after a barrier. */
tw_prediction tw_epilogue_predict_gm(const tw_matmul_run *run, const tw_timed_stage *tail, size_t tail_count);

#endif
