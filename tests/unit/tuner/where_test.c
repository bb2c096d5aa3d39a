#include "tiling/tuner/where_search.h"

#include <math.h>

#include "server/formats/workload_json.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/kernel/tiling.h"

static const char *const constraints[] = {
    "kAL1 <= 256 and kBL1 <= 256",
    "mL0 <= 64",
    "mL0 <= 64 and kL0 >= 128",
    "mL0 == 48 and nL0 < 100",
    "mL0 * nL0 <= 4096",
    "mL0 == nL0 and kAL1 == kBL1",
    "nL0 > 256 or kL0 == 16",
    "mL0 % 48 == 0 and not split_k and kAL1 in [96, 192]",
    "bound == 'memory' and kL0 <= 32",
};

/* Over every tile of whole fractals with equal sides in L0 and L1, and depths that divide each other. */
static double fastest_us(tw_where *where, const tw_tiling_context *context, int64_t m_most, int64_t k, int64_t n_most)
{
    double best_us = INFINITY;
    for (int64_t m = 16; m <= m_most; m += 16)
        for (int64_t n = 16; n <= n_most; n += 16)
            for (int64_t l0 = 16; l0 <= k; l0 += 16)
                for (int64_t a = l0; a <= k; a += l0)
                    for (int64_t b = l0; b <= k; b += l0) {
                        tw_option option;
                        tw_error err;
                        tw_config config = tw_cube_config(&(tw_cube_tile){m, m, l0, a, b, n, n, false});
                        tw_where_take(where, &config, NULL);
                        if (!tw_where_may_hold(where) ||
                            tw_tiling_evaluate(context, test_arena, &config, &option, NULL, &err) != TW_OK)
                            continue;
                        tw_where_take(where, &config, &option);
                        if (tw_where_holds(where))
                            best_us = fmin(best_us, option.prediction.time_us);
                    }
    return best_us;
}

START_TEST(the_search_keeps_the_constraint_and_is_near_brute_force)
{
    tw_error err;
    tw_workload workload;

    const cJSON *json = test_json("{'op': 'MatMul', 'inputs': [{'shape': [1536, 384], 'dtype': 'float16'},"
                                  " {'shape': [384, 2560], 'dtype': 'float16'}]}");
    assert_ok(tw_workload_read(test_arena, json, &workload, &err));
    const tw_tiling_context context = {.workload = &workload, .target = test_target("Ascend910B1")};
    tw_where where = {0};
    tw_config cube = tw_cube_config(&(tw_cube_tile){0});
    tw_options found;
    assert_ok(tw_where_declare_config(&where, test_arena, &cube, &err));
    assert_ok(tw_where_parse(&where, test_arena, constraints[_i], &err));
    assert_ok(tw_where_search(&where, &context, test_arena, 20, &found, &err));

    ck_assert_uint_eq(found.count, 20);
    for (size_t i = 0; i < found.count; i++) {
        tw_where_take(&where, &found.items[i].config, &found.items[i]);
        ck_assert(tw_where_holds(&where));
        ck_assert(i == 0 || found.items[i].prediction.time_us >= found.items[i - 1].prediction.time_us);
    }
    ck_assert_double_le(found.items[0].prediction.time_us, 1.01 * fastest_us(&where, &context, 384, 384, 384));
}
END_TEST

TW_SUITE(where)
{
    tcase_add_loop_test(tests, the_search_keeps_the_constraint_and_is_near_brute_force, 0, TW_COUNT(constraints));
}
