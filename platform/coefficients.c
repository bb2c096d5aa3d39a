#include "platform/generation.h"

const tw_coefficients tw_v1_coefficients = {0};
const tw_coefficients tw_v2_coefficients = {0};
