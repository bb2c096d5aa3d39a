#include <math.h>

#include "tests/unit/support/schedules.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/kernel/tiling.h"
#include "tiling/kernel/vector/cost.h"
#include "tiling/kernel/vector/space.h"
#include "tiling/kernel/vector/timing.h"

static const char *const kernels[] = {
    "x float16 [4096,1024]; r float16 [1024]; y = Add x,r; y",
    "x float32 [7,33,5]; r float32 [33,1]; y = Mul x,r; y",
    "x float32 []; y = Exp x; y",
    "x float32 [0,5]; y = Exp x; y",
    "x float32 [3,0]; n int64 [1]=[1]; y = ReduceSum x,n; y",
    "x int8 [1099511627776]; y = Abs x; y",
    "x float32 [3000,700]; n int64 [1]=[0]; y = ReduceSum x,n; y",
    "x float32 [5000000]; y = ReduceMax x; y",
    "x float16 [64,32000]; y = ArgMax x {'axis':1}; y",
    "x float16 [512,1048576]; y = Softmax x; y",
    "x float16 [4,200000]; g float16 [200000]; y = LayerNormalization x,g,g; y",
    "x float16 [2,64,56,56]; g float16 [64]; y = GroupNormalization x,g,g {'num_groups':8}; y",
    "x float16 [8,12,512,64]; y = Transpose x {'perm':[0,1,3,2]}; y",
    "x float16 [8,512,12,64]; y = Transpose x {'perm':[0,2,1,3]}; y",
    "x int8 [3,4,5,6,2,3,4,5]; y = Transpose x; y",
    "a float16 [999,3]; b float16 [999,70000]; y = Concat a,b,a {'axis':1}; y",
    "x float16 [512,96]; a,b,c = Split x {'axis':1,'num_outputs':3}; a,b,c",
    "t float16 [32000,4096]; i int64 [8,512]; y = Gather t,i; y",
    "t float32 [300,400]; i int64 [300,9]; y = GatherElements t,i {'axis':1}; y",
    "t float32 [300,400]; i int64 [9,1]; u float32 [9,400]; y = ScatterND t,i,u; y",
    "x float32 [3,900000]; n int64 []=[1]; y = CumSum x,n; y",
    "x float16 [2,3,224,224]; p int64 [8]=[0,0,3,3,0,0,3,3]; y = Pad x,p; y",
    "x float16 [30,40]; p int64 [4]=[3,3,3,3]; y = Pad x,p {'mode':'reflect'}; y",
    "x float16 [2,3,2,3,2,3,2,3]; n int64 [8]=[2,2,2,2,2,2,2,2]; y = Tile x,n; y",
    "x float16 [512,512]; y = Trilu x; y",
    "x float16 [8,64,112,112]; y = MaxPool x {'kernel_shape':[3,3],'strides':[2,2],'pads':[1,1,1,1]}; y",
    "x float32 [1,2,600,600]; y = AveragePool x {'kernel_shape':[512,512],'strides':[64,64]}; y",
};

static tw_tiling_context context_of(int index)
{
    return (tw_tiling_context){test_kernel(kernels[index / 2]), test_target(index % 2 ? TEST_V2 : TEST_V1)};
}

START_TEST(finds_what_brute_force_finds)
{
    tw_error err;
    tw_tiling_context context = context_of(_i);
    tw_scheduler *scheduler = test_scheduler(context.target, kernels[_i / 2]);
    tw_vec_tiles tiles;
    ck_assert(tw_list_tiles(scheduler, &tiles));
    double best_us = INFINITY;
    for (size_t v = 0; v < scheduler->variants.count; v++)
        for (size_t t = 0; t < tiles.count; t++) {
            if (tw_variant_fit(scheduler, &scheduler->variants.items[v], &tiles.items[t]) != TW_FIT_GOOD)
                continue;
            tw_prediction prediction;
            tw_schedule_predict(context.target, &scheduler->variants.items[v].schedule, &prediction);
            tw_vector_add_setup(context.target, &context.workload->graph, &prediction);
            best_us = fmin(best_us, prediction.time_us);
        }
    tw_options options;
    assert_ok(tw_tiling_search(&context, test_arena, 1, &options, &err));
    ck_assert(!options.cut_short);
    ck_assert_double_eq_tol(options.items[0].prediction.time_us, best_us, best_us * 1e-12);
}

START_TEST(lists_options_that_check_out)
{
    tw_error err;
    tw_tiling_context context = context_of(_i);
    tw_options options;
    assert_ok((_i % 4 < 2 ? tw_tiling_search : tw_tiling_survey)(&context, test_arena, 16, &options, &err));
    size_t greedy = 0;
    for (const tw_option *option = options.items; option < options.items + options.count; option++) {
        tw_option again;
        tw_tiling tiling;
        assert_ok(tw_tiling_evaluate(&context, test_arena, &option->config, &again, NULL, &err));
        assert_ok(tw_tiling_emit(&context, test_arena, option, &tiling, &err));
        ck_assert_double_eq(again.prediction.time_us, option->prediction.time_us);
        ck_assert_int_le(again.prediction.buffer_bytes[TW_UB], context.target->buffer_bytes[TW_UB]);
        ck_assert_int_eq((int64_t)tiling.tiling_key % 10, option->schedule.buffer_depth);
        for (const tw_option *earlier = options.items; earlier < option; earlier++)
            ck_assert(earlier->prediction.time_us <= option->prediction.time_us &&
                      tw_config_compare(&earlier->config, &option->config) != 0);
        greedy += option->label != NULL;
    }
    ck_assert_uint_eq(greedy, 1);
}

static const struct {
    const char *kernel;
    tw_config config;
    const char *violation, *warning;
} checks[] = {
    {"x float32 [512,512]; y = Exp x; y", {1, {{.kind = TW_TILE_VEC, .vec = {{2, {64, 512}}}}}}},
    {"x float16 [512,512]; y = Softmax x; y",
     {1, {{.kind = TW_TILE_VEC, .vec = {{2, {128, 512}}}}}},
     NULL,
     "schedule.pieces"},
    {"x float32 [512,512]; y = Exp x; y",
     {2, {{.kind = TW_TILE_VEC, .vec = {{2, {64, 512}}}}, {.kind = TW_TILE_SCHEDULE, .schedule = {.buffer_depth = 2}}}},
     "schedule.ub-capacity"},
    {"x float32 [512,512]; y = Exp x; y",
     {2, {{.kind = TW_TILE_VEC, .vec = {{2, {8, 512}}}}, {.kind = TW_TILE_SCHEDULE, .schedule = {.buffer_depth = 9}}}},
     "schedule.buffer-depth"},
    {"x float32 [512,512]; y = Exp x; y",
     {2, {{.kind = TW_TILE_VEC, .vec = {{2, {8, 512}}}}, {.kind = TW_TILE_SCHEDULE, .schedule = {.block_dim = 49}}}},
     "schedule.block-dim"},
    {"x float32 [512,512]; y = Exp x; y",
     {2, {{.kind = TW_TILE_VEC, .vec = {{2, {8, 512}}}}, {.kind = TW_TILE_SCHEDULE, .schedule = {"recompute"}}}},
     "schedule.case"},
    {"x float32 [512,512]; y = Exp x; y",
     {2, {{.kind = TW_TILE_VEC, .vec = {{2, {8, 512}}}}, {.kind = TW_TILE_SCHEDULE, .schedule = {"", "nddma"}}}},
     "schedule.template"},
    {"x float32 [512,512]; y = Softmax x; y",
     {2, {{.kind = TW_TILE_VEC, .vec = {{2, {8, 64}}}}, {.kind = TW_TILE_SCHEDULE, .schedule = {"reduce_all_load"}}}},
     "schedule.whole-axis"},
    {"x float32 [512,512]; y = Exp x; y", {false}, "vec.positive"},
};

START_TEST(checks_a_config)
{
    tw_error err;
    tw_tiling_context context = {test_kernel(checks[_i].kernel), test_target(TEST_V1)};
    tw_verdict verdict = {0};
    tw_option option;
    tw_status status = tw_tiling_evaluate(&context, test_arena, &checks[_i].config, &option, &verdict, &err);
    ck_assert_int_eq(status, checks[_i].violation ? TW_INFEASIBLE : TW_OK);
    ck_assert_pstr_eq(verdict.violations.items[0].rule, checks[_i].violation);
    ck_assert_pstr_eq(verdict.warnings.items[0].rule, checks[_i].warning);
    tw_config nearest;
    ck_assert(tw_tiling_nearest(&context, test_arena, &checks[_i].config, &nearest));
    assert_ok(tw_tiling_evaluate(&context, test_arena, &nearest, &option, NULL, &err));
}

TW_SUITE(schedule_search)
{
    tcase_add_loop_test(tests, finds_what_brute_force_finds, 0, 2 * TW_COUNT(kernels));
    tcase_add_loop_test(tests, lists_options_that_check_out, 0, 2 * TW_COUNT(kernels));
    tcase_add_loop_test(tests, checks_a_config, 0, TW_COUNT(checks));
}
