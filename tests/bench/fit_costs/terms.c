/* Starting values are round figures from the chips' descriptions, ATT's copy model and the vendor's guides. */
#include "tests/bench/fit_costs/fit.h"
#include "tiling/core/arithmetic.h"

#define TERM(member) #member, offsetof(tw_coefficients, member)

static const fit_term cube_terms[] = {
    {TERM(units[TW_UNIT_CUBE].launch_us), {5, 5}, 1, 8},
    {TERM(units[TW_UNIT_CUBE].load_bytes_per_cycle), {110, 110}, 50, 256},
    {TERM(units[TW_UNIT_CUBE].store_bytes_per_cycle), {100, 100}, 24, 128},
    {TERM(units[TW_UNIT_CUBE].copy_cycles), {100, 100}, 30, 400},
    {TERM(units[TW_UNIT_CUBE].row_cycles), {3, 3}, 1, 10},
    {TERM(units[TW_UNIT_CUBE].unaligned_cycles), {4, 4}, 0, 0},
    {TERM(units[TW_UNIT_CUBE].overlap_loss), {0.05, 0.05}, 0.01, 0.3},
    {TERM(units[TW_UNIT_CUBE].hbm_stall), {0.5, 0.5}, 0.05, 1},
    {TERM(units[TW_UNIT_CUBE].hbm_efficiency), {0.85, 0.85}, 0.6, 1},
    {TERM(units[TW_UNIT_CUBE].l2_efficiency), {0.9, 0.9}, 0.5, 1},
    {TERM(units[TW_UNIT_CUBE].warm_l2_share), {0.1, 0.1}, 0.01, 0.5},
    {TERM(units[TW_UNIT_CUBE].write_l2_share), {0.4, 0.4}, 0.05, 1},
    {TERM(cube_efficiency), {0.97, 0.97}, 0.85, 1},
    {TERM(mmad_cycles), {15, 15}, 5, 60},
    {TERM(step_cycles), {120, 120}, 60, 300},
    {TERM(block_cycles), {100, 100}, 20, 1000},
    {TERM(cube_stall), {0.5, 0.5}, 0.05, 1},
    {TERM(l0c_stall), {0.3, 0.3}, 0.05, 1},
    {TERM(float32_slowdown), {4, 2}, 0, 0},
};

static const fit_term vector_terms[] = {
    {TERM(units[TW_UNIT_VECTOR].launch_us), {1.5, 1.5}, 0.5, 4},
    {TERM(units[TW_UNIT_VECTOR].core_start_us), {0.05, 0.05}, 0.005, 0.2},
    {TERM(units[TW_UNIT_VECTOR].load_bytes_per_cycle), {64, 64}, 16, 128},
    {TERM(units[TW_UNIT_VECTOR].store_bytes_per_cycle), {64, 64}, 16, 128},
    {TERM(units[TW_UNIT_VECTOR].copy_cycles), {100, 160}, 20, 500},
    {TERM(units[TW_UNIT_VECTOR].row_cycles), {4, 4}, 1, 40},
    {TERM(units[TW_UNIT_VECTOR].unaligned_cycles), {10, 10}, 1, 100},
    {TERM(units[TW_UNIT_VECTOR].overlap_loss), {0.1, 0.1}, 0.01, 0.7},
    {TERM(units[TW_UNIT_VECTOR].hbm_stall), {0.2, 0.2}, 0.02, 1},
    {TERM(units[TW_UNIT_VECTOR].hbm_efficiency), {0.85, 0.85}, 0.6, 1},
    {TERM(units[TW_UNIT_VECTOR].l2_efficiency), {0.7, 0.7}, 0.3, 1},
    {TERM(units[TW_UNIT_VECTOR].warm_l2_share), {0.05, 0.05}, 0.001, 0.8},
    {TERM(units[TW_UNIT_VECTOR].write_l2_share), {0.4, 0.4}, 0.01, 1},
    {TERM(vector_efficiency), {0.9, 1.8}, 0.5, 2},
    {TERM(setup_us), {3, 1}, 0.1, 12},
    {TERM(instruction_factors[TW_INSTRUCTION_GELU]), {1, 1}, 0.3, 4},
    {TERM(instruction_factors[TW_INSTRUCTION_MISH]), {1.5, 1}, 0.3, 4},
    {TERM(instruction_factors[TW_INSTRUCTION_SIGMOID]), {1, 1}, 0.3, 4},
    {TERM(instruction_factors[TW_INSTRUCTION_TRANSPOSE]), {2, 1}, 0.3, 10},
    {TERM(instruction_factors[TW_INSTRUCTION_REDUCE_SUM]), {4, 1}, 0.5, 40},
    {TERM(tile_cycles), {60, 60}, 20, 500},
    {TERM(nddma_cycles), {260, 260}, 0, 0},
    {TERM(barrier_us), {2, 2}, 0, 0},
};

const fit_terms fit_terms_of[TW_UNIT_COUNT] = {
    [TW_UNIT_CUBE] = {cube_terms, TW_COUNT(cube_terms), 50},
    [TW_UNIT_VECTOR] = {vector_terms, TW_COUNT(vector_terms), 20},
};
