/* Each generation's vector instruction costs. */
#ifndef TW_PLATFORM_INSTRUCTIONS_H
#define TW_PLATFORM_INSTRUCTIONS_H

#include "tiling/cost/instruction.h"

extern const tw_instruction_table tw_v1_instructions, tw_v2_instructions;

#endif
