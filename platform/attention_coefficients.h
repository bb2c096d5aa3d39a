/* Written by scripts/fit-costs. To change a value, change its row in tests/bench/fit_costs/attention.c. */
#ifndef TW_PLATFORM_ATTENTION_COEFFICIENTS_H
#define TW_PLATFORM_ATTENTION_COEFFICIENTS_H

/* clang-format off */
#define TW_V1_ATTENTION { \
    .launch_us = 17.8, \
    .task_cycles = 1.65e+03, \
    .query_cycles = 0.0338, \
    .step_cycles = 525, \
    .mmad_cycles = 99.8, \
    .score_cycles = 0.04, \
    .mask_cycles = 0.08, \
    .result_cycles = 0.0637, \
    .row_cycles = 58.7, \
    .tile_cycles = 128, \
    .load_bytes_per_cycle = 115, \
    .key_row_cycles = 4.53, \
    .page_cycles = 263, \
    .one_row_share = 0.747, \
    .latent_slowdown = 1.18, \
    .handover_bytes_per_cycle = 57.3, \
    .overlap_loss = 0.128, \
    .hbm_stall = 0.115, \
    .hbm_efficiency = 0.755, \
    .l2_reach = 2.38, \
    .spread = 1.43}
#define TW_V2_ATTENTION { \
    .launch_us = 6.57, \
    .task_cycles = 380, \
    .query_cycles = 0.0133, \
    .step_cycles = 241, \
    .mmad_cycles = 23.3, \
    .score_cycles = 0.0467, \
    .mask_cycles = 0.0207, \
    .result_cycles = 0.0241, \
    .row_cycles = 3.63, \
    .tile_cycles = 95.9, \
    .load_bytes_per_cycle = 120, \
    .key_row_cycles = 1.72, \
    .page_cycles = 95.8, \
    .one_row_share = 0.618, \
    .latent_slowdown = 2.28, \
    .handover_bytes_per_cycle = 125, \
    .overlap_loss = 0.0675, \
    .hbm_stall = 0.0984, \
    .hbm_efficiency = 0.778, \
    .l2_reach = 2.1, \
    .spread = 1.39}
/* clang-format on */

#endif
