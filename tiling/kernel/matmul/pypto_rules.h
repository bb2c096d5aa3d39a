/* What PyPTO asks of a matmul, beyond the cube rules that both backends share. */
#ifndef TW_KERNEL_MATMUL_PYPTO_RULES_H
#define TW_KERNEL_MATMUL_PYPTO_RULES_H

#include "tiling/kernel/matmul/rules.h"

#define TW_PYPTO_MAX_MATMUL_RANK 4

/* The rules that no tile can mend. Each violation says what would work. `verdict` may be NULL. */
bool tw_pypto_matmul_check_operator(const tw_matmul *matmul, const tw_target *target, tw_verdict *verdict);
/* For `tw_matmul_model`. Under split-K, PyPTO first zeroes an int32 output in UB, a whole block at a time. */
int64_t tw_pypto_most_split_sums(const tw_matmul *matmul, const tw_target *target);
/* Whether PyPTO compiles one `pypto.matmul` of these operands under the tile. */
bool tw_pypto_matmul_check(const tw_matmul *matmul, const tw_target *target, const tw_cube_tile *tile,
                           tw_verdict *verdict);

#endif
