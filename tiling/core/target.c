#include "tiling/core/target.h"

const char *const tw_buffer_names[TW_BUFFER_COUNT] = {
    [TW_UB] = "ub",   [TW_L1] = "l1", [TW_L0A] = "l0a", [TW_L0B] = "l0b",
    [TW_L0C] = "l0c", [TW_BT] = "bt", [TW_FB] = "fb",   [TW_L2] = "l2",
};
