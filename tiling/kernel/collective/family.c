/* Exchanges between chips. */
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/profile.h"
#include "tiling/kernel/title.h"

static void describe(const tw_workload *workload, tw_bytes *title)
{
    tw_title_tensor(title, tw_node_input(&workload->graph, tw_workload_lead(workload), 0));
}

const tw_family tw_collective_family = {
    .name = "collective",
    .op_classes = TW_CLASS_BIT(TW_CLASS_COLLECTIVE),
    .tilers = TW_TILERS(&tw_collective_tiler),
    .pinned_stages = TW_STAGES({"", TW_TILE_DIST}),
    .describe = describe,
    .profile = tw_profile_by_bytes,
};
