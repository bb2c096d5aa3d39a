/* What a quantised or grouped product computes, whatever the chip and the toolchain. */
#ifndef TW_KERNEL_QUANTIZED_FORM_H
#define TW_KERNEL_QUANTIZED_FORM_H

#include "tiling/core/bytes.h"
#include "tiling/graph/workload.h"

/* How finely an operand is scaled. A line is a token of A, or a channel of B; a group is a part of a line. */
typedef enum { TW_SCALE_NONE, TW_SCALE_TENSOR, TW_SCALE_LINE, TW_SCALE_GROUP } tw_scaling;

typedef struct {
    size_t value, scale, zero; /* Values of the workload, or TW_NONE. */
    tw_dtype dtype, scale_dtype;
    tw_scaling scaling;
    int64_t group;       /* The depth that one scale covers. */
    bool shares_columns; /* One scale covers several channels. */
} tw_scaled_operand;

typedef struct {
    tw_matmul matmul; /* With the operands' own types, and all rows of a grouped product as its M. */
    tw_scaled_operand a, b;
    size_t bias;    /* A value, or TW_NONE. */
    int64_t groups; /* 0 for a QuantMatMul. */
    bool has_swiglu;
    const tw_node *quantize; /* A QuantizeLinear that ends the kernel, or NULL. */
    const tw_node *stranger; /* The first node that such a kernel cannot hold, or NULL. */
} tw_product_form;

tw_product_form tw_product_form_of(const tw_workload *workload);
/* Whether the cube applies the scales itself: powers of two, for each 32 elements of both operands. */
bool tw_product_is_microscaled(const tw_product_form *form);
/* Whether A is a wide float, and only the weight has scales. */
bool tw_product_is_weight_only(const tw_product_form *form);
/* NULL, or what a prediction must say that it takes for granted. */
const char *tw_product_assumption(const tw_workload *workload);

/* A family's `describe` and `profile`. */
void tw_product_describe(const tw_workload *workload, tw_bytes *title);
void tw_product_profile(const tw_workload *workload, float *out_features);

#endif
