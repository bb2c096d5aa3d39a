#include "tiling/kernel/profile.h"

#include <math.h>
#include <string.h>

enum { SIZE_COUNT = 4, FIRST_LABEL = 5 };

static const float label_distance = 1.5F;

float tw_doublings(double size)
{
    return size > 1 ? (float)log2(size) : 0;
}

tw_profile tw_profile_of(const tw_workload *workload)
{
    tw_profile profile = {tw_family_index_of(tw_workload_lead(workload)->op)};
    tw_families[profile.family]->profile(workload, profile.features);
    return profile;
}

void tw_profile_by_bytes(const tw_workload *workload, float out_features[TW_PROFILE_FEATURES])
{
    const tw_bound_graph *graph = &workload->graph;
    const tw_node *lead = tw_workload_lead(workload);
    const tw_tensor *result = tw_node_output(graph, lead, 0);
    double read_bytes = 0, written_bytes = 0;

    for (size_t i = 0; i < graph->value_count; i++)
        read_bytes += graph->values[i].producer == TW_NONE ? (double)tw_tensor_bytes(&graph->values[i].tensor) : 0;
    for (size_t i = 0; i < graph->output_count; i++)
        written_bytes += (double)tw_tensor_bytes(&graph->values[graph->outputs[i]].tensor);
    double row = result->shape.rank > 0 ? (double)result->shape.dims[result->shape.rank - 1] : 1;
    /* Reads and writes grow together, so each counts half; and a row's length matters less than either. */
    const float features[TW_PROFILE_FEATURES] = {tw_doublings(read_bytes) / 2,
                                                 tw_doublings(written_bytes) / 2,
                                                 tw_doublings(row) / 4,
                                                 tw_doublings(tw_node_macs(graph, lead)),
                                                 (float)tw_op_class_of(lead->op),
                                                 (float)tw_dtype_bytes(result->dtype),
                                                 (float)lead->op,
                                                 (float)graph->node_count};
    memcpy(out_features, features, sizeof features);
}

float tw_profile_distance(const float *a_features, const float *b_features)
{
    float distance = 0;

    for (size_t i = 0; i < SIZE_COUNT; i++)
        distance += fabsf(a_features[i] - b_features[i]);
    for (size_t i = FIRST_LABEL; i < TW_PROFILE_FEATURES; i++)
        distance += a_features[i] == b_features[i] ? 0 : label_distance;
    return distance;
}
