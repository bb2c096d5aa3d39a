/* A pypto tiler's calls for a plain `tw_matmul`, shared by the tilers of a lone matmul and of one with an epilogue. */
#ifndef TW_KERNEL_MATMUL_PYPTO_OPTIONS_H
#define TW_KERNEL_MATMUL_PYPTO_OPTIONS_H

#include "tiling/kernel/matmul/pypto_cost.h"
#include "tiling/kernel/matmul/search.h"
#include "tiling/kernel/tiler.h"

/* `tw_matmul_search` or `tw_matmul_survey`. */
typedef tw_status tw_matmul_finder(const tw_matmul_model *model, tw_arena *arena, size_t limit,
                                   tw_matmul_picks *out_picks, tw_error *err);

/* TW_UNSUPPORTED unless the chip has cube cores, and the lead node is a product that `pypto.matmul` can express. */
tw_status tw_pypto_matmul_accepts(const tw_tiling_context *context, tw_error *err);
/* TW_INFEASIBLE with the rule that even the least tile breaks, if there is one. */
tw_status tw_pypto_matmul_builds(const tw_matmul *matmul, const tw_target *target, tw_error *err);
tw_status tw_pypto_matmul_options(const tw_matmul *matmul, const tw_target *target, tw_matmul_finder *find,
                                  tw_arena *arena, size_t limit, tw_options *out_options, tw_error *err);
/* The option keeps only the parts of `config` that a matmul reads. */
tw_status tw_pypto_matmul_evaluate(const tw_matmul *matmul, const tw_target *target, const tw_config *config,
                                   tw_option *out_option, tw_verdict *verdict, tw_error *err);
bool tw_pypto_matmul_nearest(const tw_matmul *matmul, const tw_target *target, const tw_config *config,
                             tw_config *out_config);

#endif
