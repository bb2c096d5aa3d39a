#include "server/formats/result.h"

const char *const tw_result_status_names[] = {"ok", "compile_error", "runtime_error", "wrong_result", "timeout", NULL};
