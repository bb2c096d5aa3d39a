/*
 * The situations that CANN Autofuse's unit tests cover, with static shapes. "Differs" marks a result that is not
 * upstream's on purpose; docs/scheduling.md gives the reasons.
 */
#include "tests/unit/support/schedules.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/core/bytes.h"
#include "tiling/kernel/vector/concat_groups.h"
#include "tiling/kernel/vector/stages.h"

#define SUM "x float32 [128,64]; s = ReduceSum x; "
#define SPLIT(shape, axis, sizes) \
    "x float16 " shape "; n int64 [3]=" sizes "; a,b,c = Split x,n {'axis':" axis "}; a,b,c"
#define CONCAT(first)                                                                                          \
    "a float16 [9," first ",2,2]; b float16 [9,8,2,2]; c float16 [9,12,2,2]; d float16 [9,16,2,2]; e float16 " \
    "[9,20,2,2]; y = Concat a,b,c,d,e {'axis':1}; y"

static const struct {
    const char *chip, *kernel, *cases;
    int score; /* Of the first. */
} generated[] = {
    /* 1. Differs: with no rule about axis 0, all-load is offered too. */
    {TEST_V1, SUM "a = Abs s; b = Exp a; c = Relu b; c", "reduce_general:1 reduce_across_cores:2 reduce_all_load:1"},
    /* 2. Differs: a fourth operator after the sum needs no group of its own. */
    {TEST_V1, SUM "a = Abs s; t = Tanh a; b = Exp t; c = Relu b; c",
     "reduce_general:1 reduce_across_cores:2 reduce_all_load:1"},
    /* 3. Differs: upstream has no schedule. */
    {TEST_V1, SUM "y = Add s,x; y", "reduce_general:1 reduce_all_load:1"},
    /* 4 */
    {TEST_V1,
     "x float16 [1,256]; n int64 [2]=[1024,256]; a = Abs x; w = Expand a,n; b = Abs a; c = Abs b; d = Abs c; e = Abs "
     "d; f = Abs e; w,b,f",
     "plain:1 recompute:2"},
    /* 5 */
    {TEST_V1, "x float16 [1,1,1,4,16]; n int64 [5]=[8,8,8,4,16]; t = Abs x; w = Expand t,n; u = Abs t; w,u",
     "plain:1 recompute:2"},
    /* 6. Differs: several transposes may be reordered in UB too. */
    {TEST_V1,
     "x float32 [5,4,6]; y float32 [6,5,4]; a = Transpose x {'perm':[1,0,2]}; b = Transpose y {'perm':[2,1,0]}; z = "
     "Add a,b; z",
     "transpose_in_ub:1 transpose_by_load:1", 1},
    /* 7 */
    {TEST_V1, "x float32 [4,5,6]; n int64 [1]=[2]; t = Transpose x {'perm':[1,0,2]}; s = ReduceSum t,n; s",
     "reduce_general:1 reduce_across_cores:2 reduce_all_load:1"},
    /* 8 to 10 */
    {TEST_V2, SPLIT("[12,40]", "0", "[3,4,5]"), "split_by_load:3"},
    {TEST_V2, SPLIT("[8,12,64]", "1", "[3,4,5]"), "split_in_ub:1 split_by_load:3", 1},
    {TEST_V2, SPLIT("[128,32,41]", "1", "[7,10,15]"), "split_in_ub:1 split_by_load:3", -1},
    /* 11 */
    {TEST_V1, CONCAT("4"), "concat_in_ub:1 concat_grouped:2 concat_by_store:5", 1},
    {TEST_V1, CONCAT("3"), "concat_in_ub:1 concat_grouped:2 concat_by_store:5", -1},
    /* 12. Differs: the small-tail kernel scores best, but is not the only case. */
    {TEST_V1, "a float16 [9,1,7,1]; b float16 [9,1,7,1]; y = Concat a,b {'axis':3}; y",
     "concat_in_ub:1 concat_by_store:2", 1},
};

START_TEST(generates_cases)
{
    const tw_target *target = test_target(generated[_i].chip);
    ck_assert_str_eq(test_cases(target, generated[_i].kernel), generated[_i].cases);
    ck_assert_int_eq(test_scheduler(target, generated[_i].kernel)->cases.tasks[0].score, generated[_i].score);
}

/* A row too long to group stands for a dynamic one. */
#define LONG 9999

static const struct {
    const char *chip;
    tw_concat_shape shape;
    int64_t rows[16][2]; /* How many inputs, of what length. */
    const char *sizes;
} groupings[] = {
    /* 13 to 17 */
    {TEST_V1,
     {2, 8, true},
     {{1, 412},
      {1, 1},
      {4, 6},
      {2, 16},
      {1, 33},
      {1, 16},
      {2, 32},
      {2, LONG},
      {1, 32},
      {1, 1},
      {1, 2},
      {1, 3},
      {1, 16},
      {1, 1},
      {1, 222}},
     "1 8 3 1 1 6 1 "},
    {TEST_V1, {4, 8, true}, {{412, 1}, {2, 16}, {1, 1}, {1, 2}}, "32 32 32 32 32 32 32 32 32 32 32 32 32 "},
    {TEST_V1, {2, 8, true}, {{6, 32}, {5, 16}, {1, 17}}, "6 6 "},
    {TEST_V1, {4, 2048, true}, {{1, 64}, {1, 6}, {1, 28}, {1, 42}}, "2 2 "},
    {TEST_V2, {4, 4096, true}, {{1, 64}, {1, 6}, {1, 28}, {1, 42}}, "4 "},
    /* 18. Differs: a static output caps a group at 1,024 bytes here, which the first input alone exceeds. */
    {TEST_V2, {4, 8, true}, {{1, 412}, {68, 4}, {24, 16}}, "1 16 16 16 16 16 12 "},
};

START_TEST(groups_concat_inputs)
{
    tw_concat_run runs[512];
    size_t count = 0;
    for (size_t r = 0; r < TW_COUNT(groupings[_i].rows); r++)
        for (int64_t k = 0; k < groupings[_i].rows[r][0]; k++)
            runs[count++] = (tw_concat_run){1, groupings[_i].rows[r][1]};
    count = tw_concat_group(test_target(groupings[_i].chip)->generation, &groupings[_i].shape, runs, count);
    tw_bytes sizes = {0};
    for (size_t r = 0; r < count; r++)
        tw_bytes_printf(&sizes, "%zu ", runs[r].count);
    const char *text = tw_bytes_finish(&sizes, test_arena);
    ck_assert_str_eq(text, groupings[_i].sizes);
}

#define ADD_ROW "x float16 [20,32]; r float16 [1,32]; y = Add x,r; y"
#define EXPAND "x float32 [64,1]; n int64 [2]=[64,2012]; y = Expand x,n; y"
#define TRANSPOSE "x float32 [64,64]; y = Transpose x; y"

static const struct {
    const char *chip, *kernel;
    tw_vec_tile tile;
    const char *templates;
} templated[] = {
    /* 21 and 22. Differs: inline does not replace its base, even though shapes are static. */
    {TEST_V1, ADD_ROW, {{2, {4, 32}}}, "plain/base+broadcast plain/inline "},
    {TEST_V1, ADD_ROW, {{2, {1, 16}}}, "plain/base "},
    /* 23 */
    {TEST_V2, EXPAND, {{2, {2, 2012}}}, "plain/base+broadcast plain/nddma "},
    {TEST_V2, EXPAND, {{2, {1, 512}}}, "plain/base+broadcast plain/nddma "},
    /* 24. NDDMA belongs to the case that transposes by loading. */
    {TEST_V2, TRANSPOSE, {{2, {16, 16}}}, "transpose_in_ub/base transpose_by_load/nddma "},
    {TEST_V2,
     "x float32 [64,64]; n int64 [1]=[1]; t = Transpose x; y = ReduceSum t,n; y",
     {{2, {16, 64}}},
     "reduce_across_cores/load_to_nddma reduce_all_load/load_to_nddma "},
};

START_TEST(derives_templates)
{
    tw_scheduler *scheduler = test_scheduler(test_target(templated[_i].chip), templated[_i].kernel);
    tw_bytes names = {0};
    for (size_t v = 0; v < scheduler->variants.count; v++) {
        tw_variant *variant = &scheduler->variants.items[v];
        const tw_kernel_schedule *schedule = &variant->schedule;
        if (schedule->buffer_depth == 2 && tw_variant_fit(scheduler, variant, &templated[_i].tile) == TW_FIT_GOOD)
            tw_bytes_printf(&names, "%s/%s%s ", schedule->case_name, schedule->template_name,
                            tw_group_count(schedule->groups, TW_STEP_BROADCAST) ? "+broadcast" : "");
    }
    const char *text = tw_bytes_finish(&names, test_arena);
    ck_assert_str_eq(text, templated[_i].templates);
}

/* 25. The two axes merge, so upstream's strides [10, 1] and [80, 8] are 1 and 8. */
START_TEST(spreads_a_strided_load_and_packs_it_again)
{
    const tw_group *group = test_group(test_target(TEST_V1),
                                       "a float32 [2,10]; b float32 [2,20]; s int64 [1]=[0]; e int64 [1]=[20]; k int64 "
                                       "[1]=[1]; d int64 [1]=[2]; c = Slice b,s,e,k,d; y = Add a,c; y",
                                       "{'vec':{'shape':[2,10]}}");
    static const int64_t strides[] = {1, 8, 1, 1}; /* Load, load, remove the padding, add. */
    for (size_t s = 0; s < TW_COUNT(strides); s++)
        ck_assert_int_eq(group->steps.items[s].ub_stride[group->rank - 1], strides[s]);
}

/* 26 */
START_TEST(aligns_to_64_bytes_around_a_float32_transpose)
{
    const tw_group *group =
        test_group(test_target(TEST_V1), "x float32 [10,3]; y = Transpose x; y", "{'vec':{'shape':[3,10]}}");
    ck_assert_int_eq(group->steps.items[0].ub_stride[1], 16);
    ck_assert_int_eq(group->steps.items[1].ub_stride[0], 16);
}

/* 27 */
START_TEST(recognises_a_softmax_on_v2)
{
    const char *kernel = "x float32 [8,64]; n int64 [1]=[1]; m = ReduceMax x,n; d = Sub x,m; e = Exp d; s = ReduceSum "
                         "e,n; y = Div e,s; y";
    const tw_group *group = test_group(test_target(TEST_V2), kernel, "{'vec':{'shape':[2,64]}}");
    ck_assert_uint_eq(group->steps.count, 3);
    ck_assert_int_eq(group->steps.items[1].kind, TW_STEP_SOFTMAX);
    ck_assert_uint_eq(
        tw_group_count(test_group(test_target(TEST_V1), kernel, "{'vec':{'shape':[2,64]}}"), TW_STEP_SOFTMAX), 0);
}

/* A digit for each step: its vector function. */
static const char *functions_of(const tw_group *group)
{
    tw_bytes digits = {0};
    for (size_t s = 0; s < group->steps.count; s++)
        tw_bytes_printf(&digits, "%d", group->steps.items[s].function);
    return tw_bytes_finish(&digits, test_arena);
}

/* 28, with Neg for Exp, which takes no integers. */
START_TEST(ends_a_function_at_a_narrowing_cast)
{
    const char *kernel = "x int32 [10,10]; a = Abs x; c = Cast a {'to':'int16'}; y = Neg c; y";
    ck_assert_str_eq(functions_of(test_group(test_target(TEST_V2), kernel, "{'vec':{'shape':[10,10]}}")), "01100");
    ck_assert_str_eq(functions_of(test_group(test_target(TEST_V1), kernel, "{'vec':{'shape':[10,10]}}")), "00000");
}

/* 29. Differs: the limit of 30 instructions holds, so the chain is two functions, and the lone Add is none. */
START_TEST(cuts_a_function_at_30_instructions)
{
    const char *kernel =
        "t0 float32 [10,1,10]; n int64 [3]=[10,10,10]; w = Expand t41,n; y = Add z,w; z float32 [10,10,10]";
    for (int i = 0; i < 41; i++)
        kernel = tw_arena_printf(test_arena, "%s; t%d = Abs t%d", kernel, i + 1, i);
    const tw_group *group =
        test_group(test_target(TEST_V2), tw_arena_printf(test_arena, "%s; y", kernel), "{'vec':{'shape':[10,10,10]}}");
    ck_assert_str_eq(functions_of(group), "0011111111111111111111111111111122222222222000");
}

/* 30. A function needs UB strides of 1. V2 never meets others, as its strided loads land packed. */
START_TEST(gives_functions_packed_tails)
{
    const tw_group *group = test_group(
        test_target(TEST_V2),
        "x float32 [10,10,20]; s int64 [1]=[0]; e int64 [1]=[20]; k int64 [1]=[2]; c = Slice x,s,e,k,k; y = Abs c; y",
        "{'vec':{'shape':[10,10,10]}}");
    ck_assert_str_eq(functions_of(group), "000");
    ck_assert_int_eq(group->steps.items[0].ub_stride[group->rank - 1], 1);
}

/* 31 */
START_TEST(makes_no_function_of_a_lone_fill)
{
    const tw_group *group =
        test_group(test_target(TEST_V2), "x float32 []; n int64 [1]=[10]; y = Expand x,n; y", "{'vec':{'shape':[10]}}");
    ck_assert_str_eq(functions_of(group), "000");
    ck_assert_int_eq(group->steps.items[1].kind, TW_STEP_BROADCAST);
}

TW_SUITE(worked_cases)
{
    tcase_add_loop_test(tests, generates_cases, 0, TW_COUNT(generated));
    tcase_add_loop_test(tests, groups_concat_inputs, 0, TW_COUNT(groupings));
    tcase_add_loop_test(tests, derives_templates, 0, TW_COUNT(templated));
    tcase_add_test(tests, spreads_a_strided_load_and_packs_it_again);
    tcase_add_test(tests, aligns_to_64_bytes_around_a_float32_transpose);
    tcase_add_test(tests, recognises_a_softmax_on_v2);
    tcase_add_test(tests, ends_a_function_at_a_narrowing_cast);
    tcase_add_test(tests, cuts_a_function_at_30_instructions);
    tcase_add_test(tests, gives_functions_packed_tails);
    tcase_add_test(tests, makes_no_function_of_a_lone_fill);
}
