#include "tests/unit/kernel/vector/trial.h"
#include "tests/unit/plan/plans.h"
#include "tiling/kernel/builtin.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/tiling.h"

#define OPERANDS INPUT(x, "[40,24]") "," INPUT(w, "[24,72]")
#define PRODUCT NODE(m, MatMul, "'x','w'") ","
#define FLOATS(name, shape) TYPED(name, shape, "float32")

/* clang-format off */
static const struct {
    const char *graph;
    bool allows_ub;
} graphs[] = {
    {GRAPH(FLOATS(x, "[64,8]") "," FLOATS(w, "[8,64]") "," FLOATS(r, "[64,64]"),
           PRODUCT NODE(a, Add, "'m','r'"), "'a'"), true},
    {GRAPH(OPERANDS "," INPUT(b, "[72]"),
           PRODUCT NODE(a, Add, "'m','b'") "," NODE(g, Gelu, "'a'"), "'g'"), true},
    {GRAPH(OPERANDS "," FLOATS(s, "[40,1]"),
           PRODUCT ATTRS(c, Cast, "'s'", "'to':'float16'") "," NODE(p, Mul, "'m','c'") "," NODE(t, Tanh, "'p'"),
           "'p','t'"), true},
    {GRAPH(INPUT(x, "[3,5,24]") "," INPUT(w, "[3,17,24]"),
           ATTRS(t, Transpose, "'w'", "'perm':[0,2,1]") "," NODE(m, MatMul, "'x','t'") "," NODE(e, Exp, "'m'"),
           "'e'"), true},
    {GRAPH(INPUT(x, "[6,120]") "," INPUT(w, "[24,33]"),
           ATTRS(v, Reshape, "'x'", "'shape':[6,5,24]") "," NODE(m, MatMul, "'v','w'") "," NODE(e, Erf, "'m'"),
           "'e'"), true},
    {GRAPH(OPERANDS "," INPUT(s, "[72]"),
           PRODUCT NODE(e, Exp, "'s'") "," NODE(p, Mul, "'m','e'"), "'p'"), false},
    {GRAPH(OPERANDS, PRODUCT NODE(t, Tanh, "'m'"), "'m','t'"), false},
    {GRAPH(OPERANDS "," INPUT(r, "[2,40,72]"), PRODUCT NODE(p, Mul, "'m','r'"), "'p'"), false},
    {GRAPH(INPUT(x, "[0,24]") "," INPUT(w, "[24,72]"), PRODUCT NODE(t, Tanh, "'m'"), "'t'"), false},
};
/* clang-format on */

static const char large[] = GRAPH(FLOATS(x, "[4096,768]") "," FLOATS(w, "[768,3072]") "," FLOATS(r, "[4096,3072]"),
                                  PRODUCT NODE(a, Add, "'m','r'"), "'a'");

static tw_tiling_context context_of(const char *graph, const char *chip)
{
    return (tw_tiling_context){test_workload("%s", graph), test_target(chip)};
}

static tw_config block_of(int64_t m, int64_t n, tw_schedule_choice choice)
{
    tw_config config = tw_cube_config(&(tw_cube_tile){m, m, 32, 64, 64, n, n, false});
    tw_config_set_schedule(&config, &choice);
    return config;
}

START_TEST(every_hand_over_computes_the_graph)
{
    const tw_target *target = _i % 2 ? test_tiny_target(V2, 8192, 2) : test_target(V2);
    test_trial trial = test_trial_of(graphs[_i / 2].graph, target, &(tw_random){0});
    const char *met = test_prove_options(&trial, 4);
    ck_assert_int_eq(strstr(met, "'ub_handover'") != NULL, graphs[_i / 2].allows_ub);
    tw_config through_gm = block_of(16, 32, (tw_schedule_choice){"gm_handover"});
    test_prove_config(&trial, &through_gm);
}
END_TEST

START_TEST(options_are_ranked_and_evaluate_to_themselves)
{
    tw_tiling_context context = context_of(large, V2);
    tw_error err;
    tw_options options, best;
    unsigned keys = 0;
    assert_ok((_i ? tw_tiling_survey : tw_tiling_search)(&context, test_arena, 60, &options, &err));
    assert_ok(tw_tiling_search(&context, test_arena, _i ? 1 : 60, &best, &err));
    ck_assert_uint_eq(options.count, 60);
    for (size_t i = 0; i < options.count; i++) {
        const tw_option *option = &options.items[i];
        tw_option again;
        tw_tiling tiling;
        assert_ok(tw_tiling_evaluate(&context, test_arena, &option->config, &again, NULL, &err));
        assert_ok(tw_tiling_emit(&context, test_arena, option, &tiling, &err));
        ck_assert_int_eq(tw_config_compare(&again.config, &option->config), 0);
        ck_assert_double_eq(again.prediction.time_us, option->prediction.time_us);
        ck_assert_double_ge(option->prediction.time_us, option->prediction.roofline_us);
        ck_assert(i == 0 || option[-1].prediction.time_us <= option->prediction.time_us);
        keys |= 1U << tiling.tiling_key / 1000;
    }
    ck_assert_double_le(options.items[0].prediction.time_us, best.items[0].prediction.time_us);
    ck_assert(!_i || keys == 0xe);
}
END_TEST

static const struct {
    int64_t m, n;
    tw_schedule_choice choice;
    const char *case_name, *template_name;
    int64_t key, workspace_bytes;
} resolved[] = {
    {128, 128, {""}, "ub_handover", "double_buffer", 3000, 0},
    {256, 256, {""}, "ub_handover", "single_buffer", 2000, 0},
    {128, 128, {"", "single_buffer"}, "ub_handover", "single_buffer", 2000, 0},
    {128, 128, {"gm_handover"}, "gm_handover", "", 1000, INT64_C(4096) * 3072 * 4},
};

START_TEST(a_config_takes_the_first_hand_over_that_fits)
{
    tw_tiling_context context = context_of(large, V2);
    tw_config config = block_of(resolved[_i].m, resolved[_i].n, resolved[_i].choice);
    tw_error err;
    tw_option option;
    tw_tiling tiling;
    assert_ok(tw_tiling_evaluate(&context, test_arena, &config, &option, NULL, &err));
    assert_ok(tw_tiling_emit(&context, test_arena, &option, &tiling, &err));
    ck_assert_str_eq(option.schedule.case_name, resolved[_i].case_name);
    ck_assert_str_eq(option.schedule.template_name, resolved[_i].template_name);
    ck_assert_int_eq(tw_config_schedule(&option.config)->case_name[0] != '\0', _i >= 2);
    ck_assert_int_eq(tiling.tiling_key, resolved[_i].key);
    ck_assert_int_eq(tiling.workspace_sizes[0], resolved[_i].workspace_bytes);
    ck_assert_int_eq(tw_layout_read(tw_matmul_epilogue_tiler.layout, &tiling, "matmul", 1), 4096);
    ck_assert_int_le(option.prediction.buffer_bytes[TW_UB], tiling.local_memory_size);
}
END_TEST

static const struct {
    tw_schedule_choice choice;
    bool split_k;
    const char *rule;
} refused[] = {
    {{"ub_handover", "double_buffer"}, false, "epilogue.ub-capacity"},
    {{"ub_handover"}, true, "epilogue.split-k"},
    {{"gm_handover", "single_buffer"}, false, "epilogue.choice"},
    {{"plain"}, false, "epilogue.choice"},
    {{.block_dim = 1000}, false, "cube.block-dim"},
};

START_TEST(a_refusal_names_its_rule_and_has_a_valid_neighbour)
{
    tw_tiling_context context = context_of(large, V2);
    tw_config config = block_of(256, 256, refused[_i].choice), nearest;
    tw_error err;
    tw_option option;
    tw_verdict verdict = {0};
    config.stages[0].cube.split_k = refused[_i].split_k;
    assert_fails(tw_tiling_evaluate(&context, test_arena, &config, &option, &verdict, &err), TW_INFEASIBLE,
                 refused[_i].rule);
    ck_assert_uint_eq(verdict.violations.count, 1);
    ck_assert(tw_tiling_nearest(&context, test_arena, &config, &nearest));
    ck_assert_int_eq(tw_config_cube(&nearest)->m_l0, 256);
    assert_ok(tw_tiling_evaluate(&context, test_arena, &nearest, &option, NULL, &err));
}
END_TEST

START_TEST(rows_too_long_for_one_view_still_have_options)
{
    tw_tiling_context context =
        context_of(GRAPH(INPUT(x, "[16,512]") "," INPUT(w, "[512,256000]"), PRODUCT NODE(t, Tanh, "'m'"), "'t'"), V2);
    tw_error err;
    tw_options best;
    tw_option again;
    tw_verdict verdict = {0};
    assert_ok(tw_tiling_search(&context, test_arena, 1, &best, &err));
    assert_ok(tw_tiling_evaluate(&context, test_arena, &best.items[0].config, &again, &verdict, &err));
    ck_assert_str_eq(verdict.warnings.items[0].rule, "cube.views");
}
END_TEST

START_TEST(hand_overs_rank_by_how_much_they_overlap)
{
    const tw_schedule_choice choices[] = {{"", "double_buffer"}, {"", "single_buffer"}, {"gm_handover"}};
    tw_tiling_context context = context_of(large, V2);
    double time_us = 0;
    for (size_t i = 0; i < TW_COUNT(choices); i++) {
        tw_config config = block_of(128, 128, choices[i]);
        tw_error err;
        tw_option option;
        assert_ok(tw_tiling_evaluate(&context, test_arena, &config, &option, NULL, &err));
        ck_assert_double_ge(option.prediction.time_us, time_us);
        ck_assert_double_gt(option.prediction.pipe_us[TW_PIPE_VECTOR], 0);
        time_us = option.prediction.time_us;
    }
}
END_TEST

static const struct {
    const char *graph, *chip, *why;
} declined[] = {
    {large, V1, "on V1"},
    {GRAPH(OPERANDS, NODE(m, MatMul, "'x','w'"), "'m'"), V2, "no elementwise work"},
    {GRAPH(OPERANDS, PRODUCT NODE(s, Softmax, "'m'"), "'s'"), V2, "not Softmax"},
    {GRAPH(OPERANDS, NODE(e, Exp, "'x'") "," NODE(m, MatMul, "'e','w'"), "'m'"), V2, "from device memory"},
};

START_TEST(other_kernels_are_declined)
{
    tw_tiling_context context = context_of(declined[_i].graph, declined[_i].chip);
    tw_error err;
    assert_fails(tw_matmul_epilogue_tiler.accepts(&context, &err), TW_UNSUPPORTED, declined[_i].why);
}
END_TEST

TW_SUITE(epilogue)
{
    tcase_add_loop_test(tests, every_hand_over_computes_the_graph, 0, 2 * TW_COUNT(graphs));
    tcase_add_loop_test(tests, options_are_ranked_and_evaluate_to_themselves, 0, 2);
    tcase_add_loop_test(tests, a_config_takes_the_first_hand_over_that_fits, 0, TW_COUNT(resolved));
    tcase_add_loop_test(tests, a_refusal_names_its_rule_and_has_a_valid_neighbour, 0, TW_COUNT(refused));
    tcase_add_test(tests, rows_too_long_for_one_view_still_have_options);
    tcase_add_test(tests, hand_overs_rank_by_how_much_they_overlap);
    tcase_add_loop_test(tests, other_kernels_are_declined, 0, TW_COUNT(declined));
}
