/* Written by scripts/fit-costs. To change a value, change its row in tests/bench/fit_costs/attention.c. */
#ifndef TW_PLATFORM_ATTENTION_COEFFICIENTS_H
#define TW_PLATFORM_ATTENTION_COEFFICIENTS_H

/* clang-format off */
#define TW_V1_ATTENTION { \
    .launch_us = 20.1, \
    .task_cycles = 1.11e+03, \
    .query_cycles = 0.0438, \
    .step_cycles = 499, \
    .mmad_cycles = 124, \
    .score_cycles = 0.0296, \
    .mask_cycles = 0.205, \
    .result_cycles = 0.0567, \
    .row_cycles = 42.1, \
    .tile_cycles = 99.7, \
    .load_bytes_per_cycle = 127, \
    .key_row_cycles = 2.32, \
    .page_cycles = 208, \
    .handover_bytes_per_cycle = 51.8, \
    .overlap_loss = 0.057, \
    .hbm_stall = 0.412, \
    .hbm_efficiency = 0.794, \
    .l2_reach = 3.4, \
    .spread = 1.44}
#define TW_V2_ATTENTION { \
    .launch_us = 6.9, \
    .task_cycles = 333, \
    .query_cycles = 0.0112, \
    .step_cycles = 219, \
    .mmad_cycles = 26.6, \
    .score_cycles = 0.0444, \
    .mask_cycles = 0.0203, \
    .result_cycles = 0.0213, \
    .row_cycles = 2.69, \
    .tile_cycles = 84.4, \
    .load_bytes_per_cycle = 142, \
    .key_row_cycles = 1.32, \
    .page_cycles = 88, \
    .handover_bytes_per_cycle = 116, \
    .overlap_loss = 0.0659, \
    .hbm_stall = 0.114, \
    .hbm_efficiency = 0.778, \
    .l2_reach = 2.42, \
    .spread = 1.69}
/* clang-format on */

#endif
