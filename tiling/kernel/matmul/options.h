/* A tiler's calls for a plain `tw_matmul`, shared by the tilers of a lone matmul and of one with an epilogue. */
#ifndef TW_KERNEL_MATMUL_OPTIONS_H
#define TW_KERNEL_MATMUL_OPTIONS_H

#include "tiling/kernel/matmul/search.h"
#include "tiling/kernel/tiler.h"

/*
 * The schedule case of a matmul with an ND operand whose rows are longer than PyPTO takes: the kernel loops over
 * views of it, and the cube rules apply to a view.
 */
#define TW_MATMUL_VIEWS_CASE "views"

/* False if the workload has a node that the cube cannot do: more than a bias, and a ReLU on the way out. */
bool tw_matmul_read_lone(const tw_workload *workload, tw_matmul *out_matmul);
/* Of a workload that passes that test. */
tw_matmul tw_matmul_of_lone(const tw_workload *workload);
/* Whether an ND operand has longer rows than PyPTO takes. */
bool tw_matmul_needs_views(const tw_matmul *matmul);
void tw_matmul_warn_of_views(const tw_matmul *matmul, tw_verdict *verdict);
/* Room for an option of each pick. TW_INFEASIBLE if there are none. */
tw_status tw_matmul_options_for(const tw_matmul_picks *picks, tw_arena *arena, tw_options *out_options, tw_error *err);
/* The tile that is valid if any is. */
tw_cube_tile tw_matmul_least_tile(const tw_matmul *matmul);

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

/* The `ops`, `layout` and `emit` of a lone matmul's tiler, under either backend. */
extern const char *const tw_matmul_ops[];
extern const tw_tiling_layout tw_matmul_layout;
tw_status tw_matmul_emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option,
                         tw_tiling *out_tiling, tw_error *err);

#endif
