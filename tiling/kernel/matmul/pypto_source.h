/* A workload's matmul as PyPTO statements. */
#ifndef TW_KERNEL_MATMUL_PYPTO_SOURCE_H
#define TW_KERNEL_MATMUL_PYPTO_SOURCE_H

#include "tiling/backend/pypto/source.h"
#include "tiling/kernel/tiler.h"

/* Each is read only if the matmul has such an operand. */
typedef struct {
    const char *result, *a, *b, *bias, *scales;
    const char *microscales; /* A's and B's, each after a comma. */
} tw_pypto_product_names;

/* Where the tile or its loop is for other shapes than the request wrote, says which. */
void tw_pypto_warn_of_reshapes(const tw_tiling_context *context, const tw_matmul *matmul, const tw_cube_tile *tile,
                               tw_verdict *verdict);
/* The one call, of operands that are ready. */
void tw_pypto_write_product(tw_pypto_source *source, const tw_matmul *matmul, const tw_pypto_product_names *names);
/*
 * From the kernel's parameters to `value`, which is the product in any shape, with the loops that the tile needs. The
 * value is stored if it is an output, and later statements find it under `tw_pypto_load_name`.
 */
void tw_pypto_write_matmul(tw_pypto_source *source, const tw_workload *workload, const tw_matmul *matmul,
                           const tw_cube_tile *tile, size_t value);

#endif
