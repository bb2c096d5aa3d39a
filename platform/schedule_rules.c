#include "platform/generation.h"

const tw_schedule_rules tw_v1_schedule_rules = {.has_vector_functions = false};
const tw_schedule_rules tw_v2_schedule_rules = {.has_vector_functions = true};
