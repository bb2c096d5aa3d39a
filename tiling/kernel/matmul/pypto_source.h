/* A workload's matmul as PyPTO statements. */
#ifndef TW_KERNEL_MATMUL_PYPTO_SOURCE_H
#define TW_KERNEL_MATMUL_PYPTO_SOURCE_H

#include "tiling/backend/pypto/source.h"
#include "tiling/graph/workload.h"

/* The shape of what `pypto.matmul` gives: any batch axes, then M and N. */
tw_shape tw_pypto_product_shape(const tw_workload *workload, const tw_matmul *matmul);

/* The matmul's operands as PyPTO wants them: of one rank, with a bias of one row. */
typedef struct {
    tw_pypto_name names[3];
    tw_shape shapes[3];
} tw_pypto_factors;

/* Before the loops: reshapes the loads that need it. */
tw_pypto_factors tw_pypto_write_factors(tw_pypto_source *source, const tw_workload *workload, const tw_matmul *matmul);
/* Inside the loops over `views`, which are of the product: sets `name` to this turn's part of it. */
void tw_pypto_write_product(tw_pypto_source *source, const tw_matmul *matmul, const tw_pypto_factors *factors,
                            const tw_pypto_views *views, const char *name);

#endif
