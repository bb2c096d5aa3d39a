/* Each pass, and each field of a generation that bears on one kernel. */
#include "tests/unit/support/schedules.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/kernel/vector/stages.h"

#define WHOLE "{'vec':{'shape':[8,64]}}"

/* Makes the target's generation a copy, free to change. */
static tw_limits *own_limits(tw_target *target)
{
    tw_generation *generation = tw_arena_copy(test_arena, target->generation, 1, sizeof *generation);
    target->generation = generation;
    return &generation->limits;
}

static size_t count_slots(const tw_group *group, tw_storage storage)
{
    size_t count = 0;
    for (size_t i = 0; i < group->slots.count; i++)
        count += group->slots.items[i].storage == storage;
    return count;
}

static const struct {
    const char *exponent;
    size_t multiplies, roots, reciprocals, powers;
} powers[] = {
    {"0"},
    {"1"},
    {"2", 1},
    {"3", 2},
    {"4", 2},
    {"0.5", 0, 1},
    {"-0.5", 0, 1, 1},
    {"-1", 0, 0, 1},
    {"-2", 1, 0, 1},
    {"2.5", 0, 0, 0, 1},
};

START_TEST(substitutes_powers)
{
    const char *kernel =
        tw_arena_printf(test_arena, "x float32 [8,64]; e float32 []=[%s]; y = Pow x,e; y", powers[_i].exponent);
    const tw_group *group = test_group(test_target(TEST_V1), kernel, WHOLE);
    ck_assert_uint_eq(test_count_op(group, TW_OP_MUL), powers[_i].multiplies);
    ck_assert_uint_eq(test_count_op(group, TW_OP_SQRT), powers[_i].roots);
    ck_assert_uint_eq(test_count_op(group, TW_OP_RECIPROCAL), powers[_i].reciprocals);
    ck_assert_uint_eq(test_count_op(group, TW_OP_POW), powers[_i].powers);
}

START_TEST(takes_a_scalar_without_a_broadcast_where_operands_can_swap)
{
    const tw_target *target = test_target(TEST_V1);
    ck_assert_uint_eq(tw_group_count(test_group(target, "x float32 [8,64]; c float32 []=[3]; y = Mul c,x; y", WHOLE),
                                     TW_STEP_BROADCAST),
                      0);
    ck_assert_uint_eq(tw_group_count(test_group(target, "x float32 [8,64]; c float32 []=[3]; y = Div c,x; y", WHOLE),
                                     TW_STEP_BROADCAST),
                      1);
}

START_TEST(collapses_a_chain_of_broadcasts_on_v2)
{
    const char *kernel = "x float32 [64]; z float32 []=[0]; w float32 [8,64]; p = Pow x,z; y = Sub p,w; y";
    ck_assert_uint_eq(tw_group_count(test_group(test_target(TEST_V1), kernel, WHOLE), TW_STEP_BROADCAST), 2);
    ck_assert_uint_eq(tw_group_count(test_group(test_target(TEST_V2), kernel, WHOLE), TW_STEP_BROADCAST), 1);
}

START_TEST(fills_a_buffer_before_storing_a_constant)
{
    const tw_group *border =
        test_group(test_target(TEST_V1), "x float32 [7,64]; p int64 [4]=[1,0,0,0]; y = Pad x,p; y", WHOLE);
    ck_assert_int_eq(border->steps.items[1].kind, TW_STEP_BROADCAST);
    ck_assert_uint_eq(count_slots(border, TW_STORAGE_OUTPUT_QUEUE), 1);
}

START_TEST(gives_a_scalar_one_axis)
{
    ck_assert_uint_eq(test_group(test_target(TEST_V1), "x float32 []; y = Exp x; y", "{'vec':{'shape':[1]}}")->rank, 1);
}

START_TEST(widens_bfloat16_once_on_v1)
{
    const char *kernel = "x bfloat16 [8,64]; e = Exp x; y = Neg e; y";
    ck_assert_uint_eq(test_count_op(test_group(test_target(TEST_V1), kernel, WHOLE), TW_OP_CAST), 2);
    ck_assert_uint_eq(test_count_op(test_group(test_target(TEST_V2), kernel, WHOLE), TW_OP_CAST), 0);
}

START_TEST(queues_a_gather_like_a_load_on_v2)
{
    const char *kernel = "t float32 [100,64]; i int64 [8]; g = Gather t,i; y = Exp g; y";
    ck_assert_uint_eq(count_slots(test_group(test_target(TEST_V1), kernel, WHOLE), TW_STORAGE_INPUT_QUEUE), 1);
    ck_assert_uint_eq(count_slots(test_group(test_target(TEST_V2), kernel, WHOLE), TW_STORAGE_INPUT_QUEUE), 2);
}

START_TEST(merges_axes_as_far_as_the_tile_allows)
{
    const tw_target *target = test_target(TEST_V1);
    const char *kernel = "x float32 [6,5,4,8]; y = Exp x; y";
    ck_assert_int_eq(test_group(target, kernel, "{'vec':{'shape':[2,5,4,8]}}")->axes[0].tile, 320);
    ck_assert_uint_eq(test_group(target, kernel, "{'vec':{'shape':[2,2,4,8]}}")->rank, 2);
}

START_TEST(loads_what_no_tile_changes_once)
{
    const tw_group *group =
        test_group(test_target(TEST_V1), "x float32 [800,64]; r float32 [64]; y = Add x,r; y", WHOLE);
    ck_assert_int_eq(group->steps.items[0].sweep, 0);
    ck_assert_int_eq(group->slots.items[group->steps.items[0].slot].copies, 1);
}

START_TEST(keeps_to_max_que_num)
{
    /* Each input is needed again at the end, so all six are alive at once. */
    const char *kernel =
        "a float32 [8,64]; b float32 [8,64]; c float32 [8,64]; d float32 [8,64]; e float32 [8,64]; f float32 [8,64];"
        "g = Add a,b; h = Add g,c; i = Add h,d; j = Add i,e; k = Add j,f; l = Mul k,a; m = Mul l,b; n = Mul m,c; o = "
        "Mul n,d; p = Mul o,e; q = Mul p,f; q";
    tw_target *target = test_target(TEST_V1);
    ck_assert_uint_eq(count_slots(test_group(target, kernel, WHOLE), TW_STORAGE_INPUT_QUEUE), 4);
    own_limits(target)->max_que_num = 14;
    ck_assert_uint_eq(count_slots(test_group(target, kernel, WHOLE), TW_STORAGE_INPUT_QUEUE), 6);
}

START_TEST(packs_a_strided_load_in_compat_mode)
{
    const char *kernel = "x float32 [8,128]; s int64 [1]=[0]; e int64 [1]=[128]; k int64 [1]=[1]; d int64 [1]=[2]; y = "
                         "Slice x,s,e,k,d; y";
    tw_target *target = test_target(TEST_V1);
    ck_assert_int_eq(test_group(target, kernel, WHOLE)->steps.items[0].layout, TW_LAYOUT_SPREAD);
    own_limits(target)->is_support_compat_mode = true;
    ck_assert_int_eq(test_group(target, kernel, WHOLE)->steps.items[0].layout, TW_LAYOUT_PACKED);
}

START_TEST(pads_gapped_rows_on_v1_unless_the_template_removes_it)
{
    const char *kernel =
        "x float32 [8,64]; s int64 [1]=[0]; e int64 [1]=[5]; k int64 [1]=[1]; c = Slice x,s,e,k; y = Exp c; y";
    ck_assert_int_eq(test_group(test_target(TEST_V1), kernel, WHOLE)->steps.items[1].ub_stride[0], 8);
    ck_assert_int_eq(test_group(test_target(TEST_V2), kernel, WHOLE)->steps.items[1].ub_stride[0], 5);
    const char *unaligned = "{'vec':{'shape':[8,5]},'schedule':{'template':'unaligned'}}";
    ck_assert_int_eq(test_group(test_target(TEST_V1), kernel, unaligned)->steps.items[2].ub_stride[0], 5);
}

START_TEST(splits_in_ub_only_if_split_is_lowered_to_split)
{
    const char *kernel = "x float32 [8,64]; a,b = Split x {'axis':1,'num_outputs':2}; a,b";
    tw_target *target = test_target(TEST_V1);
    ck_assert_str_eq(test_cases(target, kernel), "split_by_load:2");
    own_limits(target)->split_lowered_to_split = true;
    ck_assert_str_eq(test_cases(target, kernel), "split_in_ub:1 split_by_load:2");
}

START_TEST(has_a_small_tail_concat_only_under_concat_alg_0)
{
    const char *kernel = "a float16 [8,3]; b float16 [8,2]; y = Concat a,b {'axis':1}; y";
    tw_target *target = test_target(TEST_V1);
    ck_assert_int_eq(test_scheduler(target, kernel)->cases.tasks[0].score, 1);
    own_limits(target)->concat_alg = 1;
    ck_assert_int_eq(test_scheduler(target, kernel)->cases.tasks[0].score, -1);
}

START_TEST(merges_concat_groups_down_to_a_compile_unit)
{
    const char *kernel = "a float32 [8,8]; y = Concat a";
    for (int i = 1; i < 192; i++)
        kernel = tw_arena_printf(test_arena, "%s,a", kernel);
    kernel = tw_arena_printf(test_arena, "%s {'axis':1}; y", kernel);
    tw_target *target = test_target(TEST_V2);
    ck_assert_str_eq(test_cases(target, kernel), "concat_grouped:10 concat_by_store:192");
    own_limits(target)->max_group_num_per_compile_unit = 12;
    ck_assert_str_eq(test_cases(target, kernel), "concat_grouped:12 concat_by_store:192");
}

START_TEST(uses_only_the_local_memory_that_it_asks_for)
{
    tw_target *target = test_target(TEST_V2);
    ck_assert_int_eq(test_scheduler(target, "x float32 [8]; y = Exp x; y")->ub_bytes, 212992);
    own_limits(target)->set_local_memory_size = 0;
    ck_assert_int_eq(test_scheduler(target, "x float32 [8]; y = Exp x; y")->ub_bytes, 253952);
}

TW_SUITE(schedule_rules)
{
    tcase_add_loop_test(tests, substitutes_powers, 0, TW_COUNT(powers));
    tcase_add_test(tests, takes_a_scalar_without_a_broadcast_where_operands_can_swap);
    tcase_add_test(tests, collapses_a_chain_of_broadcasts_on_v2);
    tcase_add_test(tests, fills_a_buffer_before_storing_a_constant);
    tcase_add_test(tests, gives_a_scalar_one_axis);
    tcase_add_test(tests, widens_bfloat16_once_on_v1);
    tcase_add_test(tests, queues_a_gather_like_a_load_on_v2);
    tcase_add_test(tests, merges_axes_as_far_as_the_tile_allows);
    tcase_add_test(tests, loads_what_no_tile_changes_once);
    tcase_add_test(tests, keeps_to_max_que_num);
    tcase_add_test(tests, packs_a_strided_load_in_compat_mode);
    tcase_add_test(tests, pads_gapped_rows_on_v1_unless_the_template_removes_it);
    tcase_add_test(tests, splits_in_ub_only_if_split_is_lowered_to_split);
    tcase_add_test(tests, has_a_small_tail_concat_only_under_concat_alg_0);
    tcase_add_test(tests, merges_concat_groups_down_to_a_compile_unit);
    tcase_add_test(tests, uses_only_the_local_memory_that_it_asks_for);
}
