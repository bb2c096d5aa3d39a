#include "tiling/program/program.h"

const tw_kernel_setting_info tw_kernel_settings[TW_SETTING_COUNT] = {
    [TW_CUBE_L1_REUSE] = {"cube_l1_reuse_setting", "pass_options", "-1", {1, 2, 4, 8, 16}, 5},
    [TW_CUBE_NBUFFER] = {"cube_nbuffer_setting", "pass_options", "-1", {1, 2, 4, 8}, 4},
    /* Under -1, PyPTO would pack only subgraphs that share a neighbour. */
    [TW_VEC_NBUFFER] = {"vec_nbuffer_setting", "pass_options", "DEFAULT", {1, 2, 4, 8, 16, 32}, 6},
    [TW_STITCH_FUNCTIONS] = {"stitch_function_max_num", "runtime_options", NULL, {32, 128, 512}, 3},
    [TW_SCHEDULER_MODE] = {"device_sched_mode", "runtime_options", NULL, {0, 1, 2, 3}, 4},
};
