/* Kernels that run on vector cores alone. An operator that the table lacks counts as one too. */
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/profile.h"
#include "tiling/kernel/title.h"

static void describe(const tw_workload *workload, tw_bytes *title)
{
    const tw_node *lead = tw_workload_lead(workload);
    tw_op_class op_class = tw_op_class_of(lead->op);
    bool shows_input = op_class == TW_CLASS_REDUCE || op_class == TW_CLASS_SPLIT || op_class == TW_CLASS_POOL;
    tw_title_tensor(title, (shows_input ? tw_node_input : tw_node_output)(&workload->graph, lead, 0));
}

const tw_family tw_vector_family = {
    .name = "vector",
    .op_classes = TW_CLASS_BIT(TW_CLASS_UNKNOWN) | TW_CLASS_BIT(TW_CLASS_CONSTANT) | TW_CLASS_BIT(TW_CLASS_VIEW) |
                  TW_CLASS_BIT(TW_CLASS_ELEMENTWISE) | TW_CLASS_BIT(TW_CLASS_BROADCAST) |
                  TW_CLASS_BIT(TW_CLASS_REDUCE) | TW_CLASS_BIT(TW_CLASS_NORMALIZE) | TW_CLASS_BIT(TW_CLASS_TRANSPOSE) |
                  TW_CLASS_BIT(TW_CLASS_SLICE) | TW_CLASS_BIT(TW_CLASS_SPLIT) | TW_CLASS_BIT(TW_CLASS_CONCAT) |
                  TW_CLASS_BIT(TW_CLASS_PAD) | TW_CLASS_BIT(TW_CLASS_GATHER) | TW_CLASS_BIT(TW_CLASS_SCATTER) |
                  TW_CLASS_BIT(TW_CLASS_SCAN) | TW_CLASS_BIT(TW_CLASS_POOL),
    .tilers = TW_TILERS(&tw_vector_tiler, &tw_pypto_vector_tiler),
    .pinned_stages = TW_STAGES({"", TW_TILE_VEC}),
    .describe = describe,
    .profile = tw_profile_by_bytes,
};
