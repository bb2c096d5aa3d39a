/* DynamicStitch, whose tiling follows from its shapes. */
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/profile.h"
#include "tiling/kernel/title.h"

static void describe(const tw_workload *workload, tw_bytes *title)
{
    tw_title_tensor(title, tw_node_output(&workload->graph, tw_workload_lead(workload), 0));
}

const tw_family tw_stitch_family = {
    .name = "stitch",
    .op_classes = TW_CLASS_BIT(TW_CLASS_STITCH),
    .tilers = TW_TILERS(&tw_dynamic_stitch_tiler),
    .pinned_stages = TW_NO_STAGES,
    .describe = describe,
    .profile = tw_profile_by_bytes,
};
