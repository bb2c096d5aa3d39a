/* What a profile can tell of a workload. It records types and shapes, and no attributes or values. */
#ifndef TW_FORMATS_LIKENESS_H
#define TW_FORMATS_LIKENESS_H

#include "server/formats/digest.h"
#include "tiling/graph/workload.h"

/*
 * Equal for workloads that differ only in real-valued attributes such as epsilon, the values of constants, leading
 * axes of 1, where a slice starts, or the transpose of a square operand. It is stored, so it must never change.
 * False when memory runs out.
 */
bool tw_workload_likeness(const tw_workload *workload, tw_digest *out_likeness);

#endif
