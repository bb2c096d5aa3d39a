/* The kernels of quantised and grouped products. */
#include <math.h>

#include "tests/unit/plan/plans.h"
#include "tiling/kernel/canonical.h"
#include "tiling/kernel/layout.h"
#include "tiling/kernel/quantized/product.h"
#include "tiling/kernel/tiling.h"

#define T(dtype, shape) "{'shape':[" shape "],'dtype':'" #dtype "'}"
#define NZ(dtype, shape) "{'shape':[" shape "],'dtype':'" #dtype "','format':'NZ'}"
#define PRODUCT(op, inputs, out, attrs) \
    "{'op':'" op "','inputs':[" inputs "],'outputs':[{'dtype':'" #out "'}],'attrs':{" attrs "}}"
#define QUANT(inputs, out) PRODUCT("QuantMatMul", inputs, out, "")
#define GROUPED(inputs, out, attrs) PRODUCT("GroupedMatMul", inputs, out, attrs)
#define PAIR(a, b) T(a, "72,192") "," T(b, "192,160")
#define EXPERTS(a, b) T(a, "72,128") "," T(b, "6,128,96")
#define MX_SCALES T(float8_e8m0, "6,160") "," T(float8_e8m0, "72,6")

static tw_tiling_context on(const char *chip, const char *source)
{
    return (tw_tiling_context){test_workload("%s", source), test_target(chip)};
}

static tw_option best_of(tw_tiling_context context)
{
    tw_options options;
    tw_error err;
    assert_ok(tw_tiling_search(&context, test_arena, 1, &options, &err));
    ck_assert(!options.cut_short);
    return options.items[0];
}

static double best_us(const char *chip, const char *source)
{
    return best_of(on(chip, source)).prediction.time_us;
}

/* clang-format off */
static const struct {
    const char *source;
    bool needs_v2;
    tw_basis basis;
    int64_t v1_passes;
} forms[] = {
    {QUANT(PAIR(int8, int8) "," T(float32, "1"), int8), false, TW_BASIS_FITTED, 0},
    {QUANT(PAIR(int8, int8) "," T(float32, "160") ",null," T(int32, "160"), float16), false, TW_BASIS_FITTED, 0},
    {QUANT(PAIR(int8, int8) "," T(float32, "160"), bfloat16), false, TW_BASIS_FITTED, 1},
    {QUANT(T(int8, "72,192") "," NZ(int8, "192,160") "," T(float32, "160") "," T(float32, "72"), float16), false, TW_BASIS_FITTED, 1},
    {QUANT(PAIR(int8, int8) "," T(float32, "3,160"), float32), false, TW_BASIS_UNVALIDATED, 3},
    {QUANT(PAIR(float16, int8) "," T(float16, "160"), float16), false, TW_BASIS_FITTED, 0},
    {QUANT(PAIR(bfloat16, int4) "," T(bfloat16, "3,160"), float32), false, TW_BASIS_UNVALIDATED, 0},
    {QUANT(PAIR(int8, int4) "," T(float32, "3,160") "," T(float32, "72"), bfloat16), false, TW_BASIS_UNVALIDATED, 2},
    {QUANT(PAIR(int4, int4) "," T(float32, "160"), float16), false, TW_BASIS_UNVALIDATED, 0},
    {QUANT(PAIR(float8_e4m3fn, float8_e5m2) "," T(float32, "1") "," T(float32, "1"), bfloat16), true, TW_BASIS_UNVALIDATED},
    {QUANT(PAIR(hifloat8, hifloat8) "," T(float32, "160") "," T(float32, "72"), float16), true, TW_BASIS_UNVALIDATED},
    {QUANT(PAIR(float8_e4m3fn, float8_e4m3fn) "," T(float32, "2,2") "," T(float32, "72,2"), bfloat16), true, TW_BASIS_UNVALIDATED},
    {QUANT(PAIR(float8_e4m3fn, float8_e4m3fn) "," MX_SCALES, float32), true, TW_BASIS_UNVALIDATED},
    {QUANT(PAIR(float4_e2m1, float4_e2m1) "," MX_SCALES, bfloat16), true, TW_BASIS_UNVALIDATED},
    {QUANT(PAIR(float8_e4m3fn, float4_e2m1) "," MX_SCALES, bfloat16), true, TW_BASIS_UNVALIDATED},
    {GROUPED(EXPERTS(float16, float16) "," T(float16, "6,96"), float16, ""), false, TW_BASIS_FITTED, 0},
    {GROUPED(EXPERTS(bfloat16, bfloat16), float32, "'group_sizes':[50,0,1,0,17,4]"), false, TW_BASIS_FITTED, 0},
    {GROUPED(EXPERTS(bfloat16, bfloat16), bfloat16, "'tokens':36,'activation':'swiglu'"), false, TW_BASIS_UNVALIDATED, 0},
    {GROUPED(EXPERTS(int8, int8) ",null," T(float32, "6,96") "," T(float32, "72"), int8, "'activation':'swiglu'"), false, TW_BASIS_FITTED, 0},
    {GROUPED(EXPERTS(int8, int8) ",null," T(float32, "6,96") "," T(float32, "72"), bfloat16, "'tokens':24"), false, TW_BASIS_FITTED, 1},
    {GROUPED(EXPERTS(bfloat16, int4) ",null," T(bfloat16, "6,2,96"), bfloat16, "'group_sizes':[0,0,0,0,0,72]"), false, TW_BASIS_UNVALIDATED, 0},
};
/* clang-format on */

START_TEST(every_form_is_tiled_where_the_chip_has_its_types)
{
    for (int is_v2 = 0; is_v2 < 2; is_v2++) {
        tw_tiling_context context = on(is_v2 ? V2 : V1, forms[_i].source);
        tw_options options;
        tw_tiling tiling = {0};
        tw_error err;
        if (forms[_i].needs_v2 && !is_v2) {
            assert_fails(tw_tiling_search(&context, test_arena, 1, &options, &err), TW_UNSUPPORTED, "V1 has no");
            continue;
        }
        tw_option best = best_of(context);
        tw_config canonical;
        tw_tiling_canonical(&context, &best.config, &canonical);
        ck_assert_int_eq(tw_config_compare(&canonical, &best.config), 0);
        ck_assert_int_eq(best.prediction.basis, forms[_i].basis);
        ck_assert_double_eq(best.prediction.flops,
                            2 * tw_node_macs(&context.workload->graph, tw_workload_lead(context.workload)));
        ck_assert_double_gt(best.prediction.time_us, best.prediction.roofline_us);
        assert_ok(tw_product_emit(&context, test_arena, &best, &tiling, &err));
        if (!is_v2)
            ck_assert_int_eq(tw_layout_read(&tw_product_layout, &tiling, "vector_passes", 0), forms[_i].v1_passes);
    }
}

static double brute_force_us(const tw_tiling_context *context)
{
    enum { STEP = 16, MOST_M = 96, MOST_N = 192, MOST_K = 256 };
    double best = INFINITY;
    for (int64_t m = STEP / 2; m <= MOST_M; m += STEP / 2)
        for (int64_t n = STEP; n <= MOST_N; n += STEP)
            for (int64_t k = STEP; k <= MOST_K; k += STEP)
                for (int64_t i = 0, depths = MOST_K / k; i < 2 * depths * depths; i++) {
                    tw_cube_tile tile = {m, m, k, k * (1 + i / 2 % depths), k * (1 + i / 2 / depths), n, n, i % 2};
                    tw_config config = tw_cube_config(&tile);
                    tw_option option;
                    tw_error err;
                    if (tw_product_evaluate(context, test_arena, &config, &option, NULL, &err) == TW_OK)
                        best = fmin(best, option.prediction.time_us);
                }
    return best;
}

START_TEST(the_search_equals_brute_force)
{
    tw_tiling_context context = on(forms[_i].needs_v2 || _i % 3 == 0 ? V2 : V1, forms[_i].source);
    tw_target *small = tw_arena_copy(test_arena, context.target, 1, sizeof *small);

    small->cube_cores = 2 + _i % 4;
    small->vector_cores = 2 * small->cube_cores;
    small->buffer_bytes[TW_L0A] = small->buffer_bytes[TW_L0B] = TW_KIB(6);
    small->buffer_bytes[TW_L0C] = TW_KIB(16);
    small->buffer_bytes[TW_L1] = TW_KIB(24);
    small->buffer_bytes[TW_L2] = TW_KIB(48);
    context.target = small;
    ck_assert_double_eq_tol(best_of(context).prediction.time_us, brute_force_us(&context), 1e-9);
}

#define WIDE(a, b) T(a, "16,1024") "," T(b, "1024,1024")
#define WIDE_MX WIDE(float8_e4m3fn, float8_e4m3fn) "," T(float8_e8m0, "32,1024") "," T(float8_e8m0, "16,32")

static const struct {
    const char *chip, *source;
    tw_cube_tile tile;
    const char *rule; /* NULL if it is valid. */
} verdicts[] = {
    {V1, QUANT(WIDE(int8, int8) "," T(float32, "1024"), float16), {16, 16, 64, 64, 64, 256, 256}},
    {V1,
     QUANT(WIDE(int8, int8) "," T(float32, "1024"), float16),
     {16, 16, 64, 64, 64, 288, 288},
     "cube.fixpipe-capacity"},
    {V1, QUANT(WIDE(int8, int8) "," T(float32, "1"), float16), {16, 16, 64, 64, 64, 288, 288}},
    {V1,
     QUANT(WIDE(int8, int8) "," T(float32, "1"), float32),
     {16, 16, 64, 64, 64, 64, 64, true},
     "cube.split-k-fusion"},
    {V1, QUANT(WIDE(int8, int8) "," T(float32, "1"), float16), {16, 16, 16, 64, 64, 64, 64}, "cube.k-align"},
    {V1, QUANT(WIDE(float16, int8) "," T(float16, "1"), float16), {16, 16, 16, 64, 64, 64, 64}},
    {V2, QUANT(WIDE_MX, float16), {16, 16, 32, 64, 64, 64, 64}, "cube.mx-k-align"},
    {V2, QUANT(WIDE_MX, float32), {16, 16, 64, 64, 64, 64, 64, true}},
    {V1, GROUPED(EXPERTS(float16, float16), float32, ""), {16, 16, 64, 64, 64, 64, 64, true}, "cube.split-k-fusion"},
};

START_TEST(the_rules_for_scales_apply)
{
    tw_tiling_context context = on(verdicts[_i].chip, verdicts[_i].source);
    tw_config config = tw_cube_config(&verdicts[_i].tile), mended;
    tw_verdict verdict = {0};
    tw_option option;
    tw_error err;

    (void)tw_tiling_evaluate(&context, test_arena, &config, &option, &verdict, &err);
    ck_assert_uint_eq(verdict.violations.count, verdicts[_i].rule != NULL);
    if (!verdicts[_i].rule)
        return;
    ck_assert_str_eq(verdict.violations.items[0].rule, verdicts[_i].rule);
    ck_assert(tw_product_nearest(&context, test_arena, &config, &mended));
    assert_ok(tw_tiling_evaluate(&context, test_arena, &mended, &option, NULL, &err));
}

START_TEST(narrower_weights_decode_faster)
{
#define DECODE(b) T(bfloat16, "1,8192") "," T(b, "8192,16384")
    double whole = best_us(V2, "{'op':'MatMul','inputs':[" DECODE(bfloat16) "]}");
    double bytes = best_us(V2, QUANT(DECODE(int8) "," T(bfloat16, "16384"), bfloat16));
    double nibbles = best_us(V2, QUANT(DECODE(int4) "," T(bfloat16, "64,16384"), bfloat16));
    ck_assert_double_lt(bytes, 0.7 * whole);
    ck_assert_double_lt(nibbles, bytes);
}

#define LAYER(rows, attrs) GROUPED(T(bfloat16, rows ",4096") "," T(bfloat16, "8,4096,4096"), bfloat16, attrs)

START_TEST(empty_groups_read_no_weights)
{
    tw_prediction all = best_of(on(V1, LAYER("16", ""))).prediction;
    tw_prediction two = best_of(on(V1, LAYER("16", "'group_sizes':[0,9,0,0,0,0,7,0]"))).prediction;
    ck_assert_double_eq(all.memory_bytes - two.memory_bytes, 6.0 * 4096 * 4096 * 2);
    ck_assert_double_lt(two.time_us, 0.35 * all.time_us);
    ck_assert_ptr_null(two.assumption);
}

START_TEST(unknown_routing_costs_the_expected_experts_and_says_so)
{
    static const int64_t tokens[] = {1, 2, 4, 40, 4096, 1000000};
    for (size_t i = 0; i < TW_COUNT(tokens); i++) {
        long long count = tokens[i];
        tw_tiling_context context =
            on(V1, tw_arena_printf(test_arena, LAYER("%lld", "'tokens':%lld"), 2 * count, count));
        tw_product product;
        tw_product_init(&product, context.workload, context.target);
        ck_assert_double_eq_tol(product.extras.groups.active, 8 * (1 - pow(0.75, (double)count)), 1e-3);
        ck_assert_double_eq_tol(tw_matmul_rows_of(&product.matmul, 1).blocks / (2.0 * (double)count), 1, 1e-3);
        ck_assert_ptr_nonnull(strstr(best_of(context).prediction.assumption, "routing is unknown"));
    }
}

/* clang-format off */
#define ROWS TYPED(x, "[2,64,4096]", "float16")
#define OUTPUTS(name, op, inputs, outputs) "{'name':'" #name "','op':'" #op "','inputs':[" inputs "],'outputs':[" outputs "]}"
#define WEIGHT TYPED(w, "[4096,4096]", "int8") "," TYPED(s, "[4096]", "float32")
static const struct {
    const char *graph;
    size_t kernels;
} fusions[] = {
    {GRAPH(ROWS "," INPUT(r, "[2,64,4096]") "," INPUT(g, "[4096]") "," WEIGHT,
           NODE(sum, Add, "'x','r'") "," NODE(norm, RMSNormalization, "'sum','g'") "," OUTPUTS(q, DynamicQuant, "'norm'", "'q','t'") "," NODE(y, QuantMatMul, "'q','w','s','t'"), "'y','sum'"), 2},
    {GRAPH(ROWS, NODE(gate, SwiGlu, "'x'") "," OUTPUTS(q, DynamicQuant, "'gate'", "'q','t'"), "'q','t'"), 1},
    {GRAPH(ROWS "," INPUT(g, "[4096]") "," INPUT(k, "[]"), NODE(norm, RMSNormalization, "'x','g'") "," NODE(q, QuantizeLinear, "'norm','k'"), "'q'"), 1},
    {GRAPH(TYPED(x, "[2,64,4096]", "int8") "," WEIGHT "," INPUT(b, "[4096]") "," INPUT(k, "[]"),
           NODE(p, QuantMatMul, "'x','w','s'") "," NODE(biased, Add, "'p','b'") "," NODE(q, QuantizeLinear, "'biased','k'"), "'q'"), 1},
    {GRAPH(TYPED(x, "[64,4096]", "int8") "," WEIGHT, NODE(p, MatMulInteger, "'x','w'") "," NODE(y, DequantizeLinear, "'p','s'"), "'y'"), 1},
    {GRAPH(TYPED(x, "[64,4096]", "int8") "," WEIGHT, NODE(p, QuantMatMul, "'x','w','s'") "," NODE(y, Gelu, "'p'"), "'y'"), 2},
    {GRAPH(TYPED(x, "[64,4096]", "int8") "," WEIGHT, NODE(p, QuantMatMul, "'x','w','s'") "," NODE(y, Relu, "'p'"), "'y','p'"), 2},
};
/* clang-format on */

START_TEST(quantising_steps_fuse_with_their_neighbours)
{
    for (int is_v2 = 0; is_v2 < 2; is_v2++) {
        tw_plan plan =
            plan_request(&(tw_plan_request){test_bound_graph("%s", fusions[_i].graph), test_target(is_v2 ? V2 : V1)});
        ck_assert_uint_eq(plan.unplanned.count, 0);
        ck_assert_msg(plan.kernels.count == fusions[_i].kernels, "the kernels are %s", kernels_text(&plan));
    }
}

TW_SUITE(products)
{
    tcase_add_loop_test(tests, every_form_is_tiled_where_the_chip_has_its_types, 0, TW_COUNT(forms));
    tcase_add_loop_test(tests, the_search_equals_brute_force, 0, TW_COUNT(forms));
    tcase_add_loop_test(tests, the_rules_for_scales_apply, 0, TW_COUNT(verdicts));
    tcase_add_test(tests, narrower_weights_decode_faster);
    tcase_add_test(tests, empty_groups_read_no_weights);
    tcase_add_test(tests, unknown_routing_costs_the_expected_experts_and_says_so);
    tcase_add_loop_test(tests, quantising_steps_fuse_with_their_neighbours, 0, TW_COUNT(fusions));
}
