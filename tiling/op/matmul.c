#include "tiling/op/builtin.h"

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    (void)context;
    return tw_fail(err, TW_UNSUPPORTED, "the matmul tiler is not written yet");
}

const tw_tiler tw_matmul_tiler = {.name = "matmul", .accepts = accepts};
