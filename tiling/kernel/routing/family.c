/* Kernels that sort rows, and that send tokens to experts and back. */
#include "tiling/kernel/profile.h"
#include "tiling/kernel/routing/tiler.h"
#include "tiling/kernel/title.h"

static void describe(const tw_workload *workload, tw_bytes *title)
{
    const tw_node *lead = tw_workload_lead(workload);

    tw_title_tensor(title, tw_node_input(&workload->graph, lead, 0));
    if (lead->op != TW_OP_SORT) {
        tw_bytes_puts(title, " to");
        tw_title_shape(title, &tw_node_output(&workload->graph, lead, 0)->shape);
    }
}

const tw_family tw_routing_family = {
    .name = "routing",
    .op_classes = TW_CLASS_BIT(TW_CLASS_SORT) | TW_CLASS_BIT(TW_CLASS_ROUTE),
    .tilers = TW_TILERS(&tw_routing_tiler),
    .pinned_stages = TW_STAGES({"", TW_TILE_VEC}),
    .describe = describe,
    .profile = tw_profile_by_bytes,
};
