#include "tiling/op/builtin.h"

static tw_status accepts(const tw_tiling_context *context, tw_error *err)
{
    (void)context;
    return tw_fail(err, TW_UNSUPPORTED, "the matmul_epilogue tiler is not written yet");
}

const tw_tiler tw_matmul_epilogue_tiler = {.name = "matmul_epilogue", .accepts = accepts};
