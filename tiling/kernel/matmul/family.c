/* Matrix products, alone or with elementwise work after them. */
#include "tiling/kernel/matmul/family.h"

#include <string.h>

#include "tiling/core/arithmetic.h"
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/title.h"

void tw_matmul_describe(const tw_matmul *matmul, tw_bytes *title)
{
    const struct {
        bool holds;
        const char *text;
    } traits[] = {
        {matmul->transpose_a, "transA"},
        {matmul->transpose_b, "transB"},
        {matmul->is_hf32, "HF32"},
        {matmul->has_bias, "bias"},
        {matmul->a_format == TW_FORMAT_NZ || matmul->b_format == TW_FORMAT_NZ, "NZ"},
    };
    tw_shape sizes = matmul->batch == 1 ? (tw_shape){3, {matmul->m, matmul->k, matmul->n}}
                                        : (tw_shape){4, {matmul->batch, matmul->m, matmul->k, matmul->n}};
    tw_title_tensor(title, &(tw_tensor){sizes, matmul->dtype});
    for (size_t i = 0; i < TW_COUNT(traits); i++) {
        if (traits[i].holds)
            tw_bytes_printf(title, ", %s", traits[i].text);
    }
}

tw_profile tw_profile_of_matmul(const tw_matmul *matmul, size_t node_count)
{
    double m = (double)matmul->m, k = (double)matmul->k, n = (double)matmul->n;
    int layout = matmul->transpose_a + 2 * matmul->transpose_b + 4 * (matmul->b_format == TW_FORMAT_NZ);

    return (tw_profile){TW_FAMILY_matmul,
                        {tw_doublings(m), tw_doublings(k), tw_doublings(n), tw_doublings((double)matmul->batch),
                         tw_doublings(k * n), (float)tw_dtype_bytes(matmul->dtype), (float)layout, (float)node_count}};
}

static tw_matmul matmul_of(const tw_workload *workload)
{
    tw_matmul matmul = {0};
    (void)tw_workload_matmul(workload, &matmul);
    return matmul;
}

static void describe(const tw_workload *workload, tw_bytes *title)
{
    tw_matmul matmul = matmul_of(workload);
    tw_matmul_describe(&matmul, title);
}

static void profile(const tw_workload *workload, float out_features[TW_PROFILE_FEATURES])
{
    tw_matmul matmul = matmul_of(workload);
    tw_profile whole = tw_profile_of_matmul(&matmul, workload->graph.node_count);
    memcpy(out_features, whole.features, sizeof whole.features);
}

const tw_family tw_matmul_family = {
    .name = "matmul",
    .op_classes = TW_CLASS_BIT(TW_CLASS_MATMUL),
    .tilers =
        TW_TILERS(&tw_matmul_tiler, &tw_matmul_epilogue_tiler, &tw_pypto_matmul_tiler, &tw_pypto_matmul_epilogue_tiler),
    .pinned_stages = TW_STAGES({"", TW_TILE_CUBE}, {"", TW_TILE_MATRIX_SIZE}),
    .describe = describe,
    .profile = profile,
};
