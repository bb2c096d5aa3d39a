#include "tiling/op/builtin.h"

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    (void)context;
    return tw_fail(err, TW_UNSUPPORTED, "the dynamic_stitch tiler is not written yet");
}

const tw_tiler tw_dynamic_stitch_tiler = {.name = "dynamic_stitch", .accepts = accepts};
