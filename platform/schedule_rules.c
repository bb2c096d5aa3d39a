/* Each generation's passes, case generators and templates, in the order of CANN's Autofuse. */
#include "platform/generation.h"

static tw_pass *const v1_passes[] = {
    tw_pass_powers,           tw_pass_constant_to_store, tw_pass_scalar_to_1d,
    tw_pass_scalar_broadcast, tw_pass_widen_bfloat16,    NULL,
};
static tw_pass *const v2_passes[] = {
    tw_pass_powers,
    tw_pass_constant_to_store,
    tw_pass_scalar_to_1d,
    tw_pass_broadcast_chain,
    tw_pass_scalar_broadcast,
    tw_pass_gather_to_load,
    NULL,
};
static tw_pass *const v1_row_passes[] = {NULL};
static tw_pass *const v2_row_passes[] = {tw_pass_softmax, NULL};

/* V2's cube cases come before these, in the matmul epilogue tiler. */
static tw_case_generator *const case_generators[] = {tw_cases_split, tw_cases_concat, tw_cases_transpose,
                                                     tw_cases_reduce, NULL};

static const tw_template *const v1_templates[] = {&tw_template_base, &tw_template_inline, &tw_template_unaligned, NULL};
static const tw_template *const v2_templates[] = {&tw_template_base, &tw_template_nddma, &tw_template_load_to_nddma,
                                                  NULL};

const tw_schedule_rules tw_v1_schedule_rules = {
    .passes = v1_passes,
    .row_passes = v1_row_passes,
    .case_generators = case_generators,
    .templates = v1_templates,
    .alignment = TW_ALIGN_ROWS,
    .has_vector_functions = false,
    .concat_group_inputs = 32,
    .greedy = {0, 0},
    .greedy_reduction = {0.1, 0.4},
};

const tw_schedule_rules tw_v2_schedule_rules = {
    .passes = v2_passes,
    .row_passes = v2_row_passes,
    .case_generators = case_generators,
    .templates = v2_templates,
    .alignment = TW_ALIGN_ON_DEMAND,
    .has_vector_functions = true,
    .concat_group_inputs = 16,
    .greedy = {0.01, 1},
    .greedy_reduction = {0.01, 1},
};
