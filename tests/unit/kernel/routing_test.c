/* Sorting, gating, sending rows to experts and back; and the vector kernels that quantise and that update caches. */
#include <math.h>

#include "tests/unit/kernel/vector/trial.h"
#include "tests/unit/plan/plans.h"
#include "tiling/kernel/routing/cost.h"
#include "tiling/kernel/tiling.h"

#define T(dtype, shape) "{'shape':[" shape "],'dtype':'" #dtype "'}"
#define OPERATOR(op, inputs, attrs) "{'op':'" op "','inputs':[" inputs "],'attrs':{" attrs "}}"

static tw_prediction best_of(const tw_workload *workload, const tw_target *target)
{
    tw_options options;
    tw_error err;
    assert_ok(tw_tiling_search(&(tw_tiling_context){workload, target}, test_arena, 1, &options, &err));
    ck_assert(!options.cut_short);
    return options.items[0].prediction;
}

static const char *const operators[] = {
    OPERATOR("TopK", T(float16, "37,300"), "'k':5"),
    OPERATOR("TopK", T(float32, "2000"), "'k':100"),
    OPERATOR("TopK", T(float16, "5,70,9"), "'k':3,'axis':1"),
    OPERATOR("Sort", T(bfloat16, "3,4,333"), ""),
    OPERATOR("MoeGating", T(float32, "200,16"), "'k':2"),
    OPERATOR("MoeGating", T(bfloat16, "50,64") "," T(bfloat16, "64"),
             "'k':6,'scoring':'sigmoid','groups':8,'top_groups':4"),
    OPERATOR("MoePermute", T(float16, "21,500") "," T(int32, "21,4"), "'experts':16,'local_experts':8"),
    OPERATOR("MoeUnpermute", T(bfloat16, "84,500") "," T(int32, "21,4") "," T(float32, "21,4"), ""),
};

START_TEST(the_search_equals_brute_force)
{
    tw_tiling_context context = {test_workload("%s", operators[_i / 2]), test_tiny_target(_i % 2 ? V2 : V1, 8192, 3)};
    tw_shape shape = tw_routing_of(context.workload, context.target).problem.shape;
    double best = INFINITY;

    for (int64_t i = 0; i < tw_shape_elements(&shape); i++) {
        tw_vec_tile tile = {shape};
        int64_t rest = i;
        for (size_t axis = 0; axis < shape.rank; rest /= shape.dims[axis++])
            tile.shape.dims[axis] = 1 + rest % shape.dims[axis];
        tw_config config = tw_vec_config(&tile);
        tw_option option;
        tw_error err;
        if (tw_tiling_evaluate(&context, test_arena, &config, &option, NULL, &err) == TW_OK)
            best = fmin(best, option.prediction.time_us);
    }
    ck_assert_double_eq_tol(best_of(context.workload, context.target).time_us, best, 1e-9);
}

START_TEST(gating_needs_whole_rows)
{
    tw_tiling_context context = {test_workload("%s", operators[4]), test_target(V1)};
    tw_config config = tw_vec_config(&(tw_vec_tile){{2, {8, 8}}});
    tw_verdict verdict = {0};
    tw_option option;
    tw_error err;
    assert_fails(tw_tiling_evaluate(&context, test_arena, &config, &option, &verdict, &err), TW_INFEASIBLE,
                 "vec.whole-axis");
}

START_TEST(one_long_row_is_shared_among_the_cores)
{
    tw_prediction sorted = best_of(test_workload(OPERATOR("TopK", T(float32, "1000000"), "'k':100")), test_target(V1));
    ck_assert_int_eq(sorted.block_dim, 48);
    ck_assert_int_gt(sorted.workspace_bytes, 0);
}

#define UPDATES(rows)                                                                                               \
    {                                                                                                               \
        OPERATOR("ScatterND", T(float16, rows ",1024") "," T(int64, "9,1") "," T(float16, "9,1024"), ""),           \
            OPERATOR("TensorScatter", T(float16, "1,8," rows ",128") "," T(float16, "1,8,9,128") "," T(int64, "1"), \
                     ""),                                                                                           \
            OPERATOR("TensorScatter", T(float16, "1,8," rows ",128") "," T(float16, "1,8,9,128") "," T(int64, "1"), \
                     "'mode':'circular'")                                                                           \
    }
static const char *const updates[] = UPDATES("16"), *const large_updates[] = UPDATES("1000000");

START_TEST(nine_rows_cost_nine_rows)
{
    const tw_target *target = test_target(_i % 2 ? V2 : V1);
    tw_prediction small = best_of(test_workload("%s", updates[_i / 2]), target);
    tw_prediction large = best_of(test_workload("%s", large_updates[_i / 2]), target);
    ck_assert_double_eq_tol(large.time_us, small.time_us, 0.2 * small.time_us);
    ck_assert_double_lt(large.memory_bytes, 2 * 9 * 1024 * 2 + 100);
}

#define CACHE INPUT(cache, "[65536,1024]") "," TYPED(at, "[9,1]", "int64") "," INPUT(rows, "[9,1024]")
#define UPDATE NODE(new, ScatterND, "'cache','at','rows'")

START_TEST(a_cache_that_is_still_needed_is_copied)
{
    const tw_target *target = test_target(V1);
    tw_plan alone = plan_request(&(tw_plan_request){test_bound_graph(GRAPH(CACHE, UPDATE, "'new'")), target});
    tw_plan shared = plan_request(&(tw_plan_request){test_bound_graph(GRAPH(CACHE, UPDATE, "'new','cache'")), target});
    ck_assert_double_lt(alone.groups.items[0].time_us, 10);
    ck_assert_double_gt(shared.groups.items[0].time_us, 100);
    ck_assert_int_lt(alone.memory.peak_bytes, 65536 * 1024 * 2 + 100000);
}

/* clang-format off */
#define DYNAMIC(attrs) "{'op':'DynamicQuant','inputs':['x'],'outputs':['q','s'],'attrs':{" attrs "}}"
static const char *const computed[] = {
    GRAPH(INPUT(x, "[7,96]"), DYNAMIC(""), "'q','s'"),
    GRAPH(INPUT(x, "[3,900]"), DYNAMIC("'to':'float8_e4m3fn','block_size':30"), "'q','s'"),
    GRAPH(INPUT(x, "[7,6,40]") "," INPUT(s, "[6]"), NODE(q, QuantizeLinear, "'x','s'"), "'q'"),
    GRAPH(TYPED(x, "[64,10]", "int8") "," INPUT(s, "[4,10]") "," TYPED(z, "[4,10]", "int8"), ATTRS(y, DequantizeLinear, "'x','s','z'", "'axis':0,'block_size':16"), "'y'"),
    GRAPH(INPUT(c, "[2,3,20,16]") "," INPUT(u, "[2,3,5,16]"), NODE(y, TensorScatter, "'c','u'"), "'y'"),
    GRAPH(INPUT(c, "[2,3,20,16]") "," INPUT(u, "[2,3,5,16]") "," TYPED(at, "[2]", "int64"), NODE(y, TensorScatter, "'c','u','at'"), "'y'"),
    GRAPH(INPUT(c, "[2,3,5,16]") "," INPUT(u, "[2,3,5,16]") "," TYPED(at, "[2]", "int64"), ATTRS(y, TensorScatter, "'c','u','at'", "'mode':'circular'"), "'y'"),
};
/* clang-format on */

START_TEST(schedules_compute_the_right_values)
{
    tw_random random = {(uint64_t)_i};
    test_trial trial = test_trial_of(computed[_i / 2], test_tiny_target(_i % 2 ? V2 : V1, 8192, 2), &random);
    (void)test_prove_options(&trial, 6);
}

TW_SUITE(routing)
{
    tcase_add_loop_test(tests, the_search_equals_brute_force, 0, 2 * TW_COUNT(operators));
    tcase_add_test(tests, gating_needs_whole_rows);
    tcase_add_test(tests, one_long_row_is_shared_among_the_cores);
    tcase_add_loop_test(tests, nine_rows_cost_nine_rows, 0, 2 * TW_COUNT(updates));
    tcase_add_test(tests, a_cache_that_is_still_needed_is_copied);
    tcase_add_loop_test(tests, schedules_compute_the_right_values, 0, 2 * TW_COUNT(computed));
}
