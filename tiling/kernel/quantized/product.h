/*
 * A QuantMatMul or a GroupedMatMul as the matmul that the cube does, and the work of the vector cores around it. Both
 * families' Ascend C tilers answer through the calls here, which are the matmul's own.
 */
#ifndef TW_KERNEL_QUANTIZED_PRODUCT_H
#define TW_KERNEL_QUANTIZED_PRODUCT_H

#include "tiling/kernel/matmul/cost.h"
#include "tiling/kernel/quantized/form.h"
#include "tiling/kernel/quantized/groups.h"
#include "tiling/kernel/tiler.h"

/* It points into itself, so it cannot be copied. */
typedef struct {
    tw_product_form form;
    tw_matmul matmul;
    tw_matmul_extras extras;
    tw_group_sizes sizes;
    tw_target target; /* The chip, under the coefficients of this kind of kernel. */
    tw_generation generation;
    tw_coefficients coefficients;
} tw_product;

/* Of a workload whose lead is one of the two operators. Nodes that `tw_product_accepts` refuses are passed over. */
void tw_product_init(tw_product *product, const tw_workload *workload, const tw_target *target);

/* What tiling data says of a product under either backend. */
typedef struct {
    const tw_product_form *form;
    const tw_matmul *matmul; /* As the cube sees it. */
    const tw_target *target;
    bool widens_b;
    double active_groups;
} tw_product_launch;

tw_status tw_product_pack(tw_arena *arena, const tw_product_launch *launch, const tw_option *option,
                          tw_tiling *out_tiling, tw_error *err);

/* The members of a `tw_tiler`. */
tw_status tw_product_accepts(const tw_tiling_context *context, tw_error *err);
tw_status tw_product_search(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                            tw_error *err);
tw_status tw_product_survey(const tw_tiling_context *context, tw_arena *arena, size_t limit, tw_options *out_options,
                            tw_error *err);
tw_status tw_product_evaluate(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                              tw_option *out_option, tw_verdict *verdict, tw_error *err);
bool tw_product_nearest(const tw_tiling_context *context, tw_arena *arena, const tw_config *config,
                        tw_config *out_config);
void tw_product_trim(const tw_tiling_context *context, tw_config *config);
tw_status tw_product_emit(const tw_tiling_context *context, tw_arena *arena, const tw_option *option,
                          tw_tiling *out_tiling, tw_error *err);
extern const tw_tiling_layout tw_product_layout;

#define TW_PRODUCT_TILER                                                                                        \
    .priority = 50, .layout = &tw_product_layout, .stages = tw_matmul_stage_ids, .accepts = tw_product_accepts, \
    .search = tw_product_search, .evaluate = tw_product_evaluate, .nearest = tw_product_nearest,                \
    .survey = tw_product_survey, .trim = tw_product_trim, .emit = tw_product_emit

#endif
