#include "tiling/cost/prediction.h"

const char *const tw_pipe_names[TW_PIPE_COUNT] = {
    [TW_PIPE_CUBE] = "cube", [TW_PIPE_VECTOR] = "vector",   [TW_PIPE_MTE1] = "mte1",     [TW_PIPE_MTE2] = "mte2",
    [TW_PIPE_MTE3] = "mte3", [TW_PIPE_FIXPIPE] = "fixpipe", [TW_PIPE_SCALAR] = "scalar", [TW_PIPE_LINK] = "link",
};

const char *const tw_bound_names[TW_BOUND_COUNT] = {
    [TW_BOUND_COMPUTE] = "compute",
    [TW_BOUND_MEMORY] = "memory",
    [TW_BOUND_LAUNCH] = "launch",
};

const char *const tw_basis_names[TW_BASIS_COUNT] = {
    [TW_BASIS_UNVALIDATED] = "unvalidated",
    [TW_BASIS_FITTED] = "fitted",
    [TW_BASIS_CALIBRATED] = "calibrated",
};
