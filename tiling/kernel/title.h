/* Names a workload for people. */
#ifndef TW_KERNEL_TITLE_H
#define TW_KERNEL_TITLE_H

#include "tiling/core/bytes.h"
#include "tiling/graph/workload.h"

/* Both give NULL when memory runs out. A short title, such as "MatMul+Relu 96×1536×3072 float16". */
const char *tw_workload_title(tw_arena *arena, const tw_workload *workload);
/* A key that related workloads share: the same operators at any size and type. It is stored. */
const char *tw_workload_kin(tw_arena *arena, const tw_workload *workload);

/* For a family's `describe`: " 96×1536", and " 96×1536 float16". */
void tw_title_shape(tw_bytes *title, const tw_shape *shape);
void tw_title_tensor(tw_bytes *title, const tw_tensor *tensor);

#endif
