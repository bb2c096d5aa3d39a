#include "tiling/backend/backend.h"

const char *const tw_backend_names[] = {[TW_BACKEND_ASCENDC] = "ascendc", [TW_BACKEND_PYPTO] = "pypto"};
