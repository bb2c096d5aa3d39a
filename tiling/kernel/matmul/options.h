/* A tiler's calls for a plain `tw_matmul`, shared by the tilers of a lone matmul and of one with an epilogue. */
#ifndef TW_KERNEL_MATMUL_OPTIONS_H
#define TW_KERNEL_MATMUL_OPTIONS_H

#include "tiling/kernel/tiler.h"

/*
 * The schedule case of a matmul with an ND operand whose rows are longer than PyPTO takes: the kernel loops over
 * views of it, and the cube rules apply to a view.
 */
#define TW_MATMUL_VIEWS_CASE "views"

/* TW_UNSUPPORTED unless the chip has cube cores that multiply this type. */
tw_status tw_matmul_accepts(const tw_matmul *matmul, const tw_target *target, tw_error *err);
tw_status tw_matmul_search_options(const tw_matmul *matmul, const tw_target *target, tw_arena *arena, size_t limit,
                                   tw_options *out_options, tw_error *err);
tw_status tw_matmul_survey_options(const tw_matmul *matmul, const tw_target *target, tw_arena *arena, size_t limit,
                                   tw_options *out_options, tw_error *err);
/* The option keeps only the parts of `config` that a matmul reads. */
tw_status tw_matmul_evaluate(const tw_matmul *matmul, const tw_target *target, const tw_config *config,
                             tw_option *out_option, tw_verdict *verdict, tw_error *err);
bool tw_matmul_nearest(const tw_matmul *matmul, const tw_target *target, const tw_config *config,
                       tw_config *out_config);
void tw_matmul_trim_config(const tw_matmul *matmul, tw_config *config);

#define TW_MATMUL_FIELD_COUNT 17

/* Sets all of the tiling but its data, and gives the fields of MatmulTilingData in order. */
void tw_matmul_launch(const tw_matmul *matmul, const tw_target *target, const tw_option *option,
                      int64_t out_values[TW_MATMUL_FIELD_COUNT], tw_tiling *out_tiling);

/* The `stages` and `trim` of a tiler whose lead node is a matmul. */
extern const tw_stage_id tw_matmul_stage_ids[];
void tw_matmul_trim(const tw_tiling_context *context, tw_config *config);

#endif
