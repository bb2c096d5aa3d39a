/* A workload as the few numbers that a calibration learns from. */
#include "tiling/evidence/calibration.h"

#include <math.h>

/* Four sizes, in doublings; one more that follows from them; then three labels, of which only equality counts. */
enum { SIZE_COUNT = 4, FIRST_LABEL = 5 };

static const float label_distance = 1.5F;

const char *const tw_kernel_kind_names[TW_KERNEL_KIND_COUNT] = {
    [TW_KERNEL_MATMUL] = "matmul",
    [TW_KERNEL_CONV] = "conv",
    [TW_KERNEL_COLLECTIVE] = "collective",
    [TW_KERNEL_VECTOR] = "vector",
};

static float doublings(double size)
{
    return size > 1 ? (float)log2(size) : 0;
}

tw_profile tw_profile_of_matmul(const tw_matmul *matmul, size_t node_count)
{
    double m = (double)matmul->m, k = (double)matmul->k, n = (double)matmul->n;
    int layout = matmul->transpose_a + 2 * matmul->transpose_b + 4 * (matmul->b_format == TW_FORMAT_NZ);

    return (tw_profile){TW_KERNEL_MATMUL,
                        {doublings(m), doublings(k), doublings(n), doublings((double)matmul->batch), doublings(k * n),
                         (float)tw_dtype_bytes(matmul->dtype), (float)layout, (float)node_count}};
}

static tw_kernel_kind kind_of(tw_op op)
{
    tw_op_class op_class = tw_op_class_of(op);
    return op_class == TW_CLASS_CONV         ? TW_KERNEL_CONV
           : op_class == TW_CLASS_COLLECTIVE ? TW_KERNEL_COLLECTIVE
                                             : TW_KERNEL_VECTOR;
}

tw_profile tw_profile_of(const tw_workload *workload)
{
    const tw_bound_graph *graph = &workload->graph;
    const tw_node *lead = tw_workload_lead(workload);
    const tw_tensor *result = tw_node_output(graph, lead, 0);
    double read_bytes = 0, written_bytes = 0;
    tw_matmul matmul;

    if (tw_workload_matmul(workload, &matmul))
        return tw_profile_of_matmul(&matmul, graph->node_count);
    for (size_t i = 0; i < graph->value_count; i++)
        read_bytes += graph->values[i].producer == TW_NONE ? (double)tw_tensor_bytes(&graph->values[i].tensor) : 0;
    for (size_t i = 0; i < graph->output_count; i++)
        written_bytes += (double)tw_tensor_bytes(&graph->values[graph->outputs[i]].tensor);
    double row = result->shape.rank > 0 ? (double)result->shape.dims[result->shape.rank - 1] : 1;
    /* Reads and writes grow together, so each counts half; and a row's length matters less than either. */
    return (tw_profile){kind_of(lead->op),
                        {doublings(read_bytes) / 2, doublings(written_bytes) / 2, doublings(row) / 4,
                         doublings(tw_node_macs(graph, lead)), (float)tw_op_class_of(lead->op),
                         (float)tw_dtype_bytes(result->dtype), (float)lead->op, (float)graph->node_count}};
}

float tw_profile_distance(const float *a_features, const float *b_features)
{
    float distance = 0;

    for (size_t i = 0; i < SIZE_COUNT; i++)
        distance += fabsf(a_features[i] - b_features[i]);
    for (size_t i = FIRST_LABEL; i < TW_BOOSTING_FEATURES; i++)
        distance += a_features[i] == b_features[i] ? 0 : label_distance;
    return distance;
}
