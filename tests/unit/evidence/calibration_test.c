#include <math.h>

#include "tests/unit/support/graphs.h"
#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/evidence/calibration.h"
#include "tiling/kernel/tiling.h"

#define MAX_OBSERVATIONS 128

/* Made-up results. */
typedef struct {
    tw_observation items[MAX_OBSERVATIONS];
    size_t count;
} results;

static const tw_workload *matmul(int m, int k, int n)
{
    return test_workload("{'op': 'MatMul', 'inputs': [{'shape': [%d, %d], 'dtype': 'float16'},"
                         "{'shape': [%d, %d], 'dtype': 'float16'}]}",
                         m, k, k, n);
}

static void add_result(results *all, const tw_workload *workload, int64_t number, double factor)
{
    all->items[all->count++] = (tw_observation){tw_profile_of(workload), number, 100, 100 * factor};
}

/* One result each for workloads of `first_m` rows and a few more. */
static void add_results(results *all, int first_m, int count, double factor)
{
    for (int i = 0; i < count; i++)
        add_result(all, matmul(first_m + i * first_m / 8, 1024, 1024), (int64_t)all->count, factor);
}

static const tw_calibration *fitted(results *all)
{
    const tw_calibration *calibration;
    tw_error err;

    assert_ok(tw_calibration_fit(test_arena, all->items, all->count, &calibration, &err));
    return calibration;
}

static tw_correction correction_for(const tw_calibration *calibration, const tw_workload *workload)
{
    tw_tiling_context context = {workload, test_target("Ascend910B1"), .calibration = calibration};
    return calibration ? calibration->correct(&context) : (tw_correction){.factor = 1};
}

START_TEST(learns_a_different_factor_for_each_region)
{
    results all = {0};

    add_results(&all, 16, 20, 2);
    add_results(&all, 4096, 20, 1.2);
    const tw_calibration *calibration = fitted(&all);
    ck_assert_double_eq_tol(correction_for(calibration, matmul(25, 1024, 2048)).factor, 2, 0.05);
    ck_assert_double_eq_tol(correction_for(calibration, matmul(5000, 1024, 2048)).factor, 1.2, 0.03);
}
END_TEST

START_TEST(leaves_unlike_workloads_alone)
{
    results all = {0};

    add_results(&all, 4096, 8, 2);
    const tw_calibration *calibration = fitted(&all);
    ck_assert_double_eq(correction_for(calibration, matmul(4, 32, 32)).trust, 0);
    const tw_workload *relu = test_workload("{'op': 'Relu', 'inputs': [{'shape': [4096, 1024], 'dtype': 'float16'}]}");
    ck_assert_double_eq(correction_for(calibration, relu).trust, 0);
}
END_TEST

static const double absurd_factors[] = {1e-3, 1e3, 1e-6, 0.2, 8};

START_TEST(one_absurd_result_does_not_bend_it)
{
    results all = {0};

    add_results(&all, 1024, 12, 1.5);
    add_result(&all, matmul(1500, 1024, 1024), 99, 1.5 * absurd_factors[_i]);
    ck_assert_double_eq_tol(correction_for(fitted(&all), matmul(1450, 1024, 1024)).factor, 1.5, 0.1);
}
END_TEST

START_TEST(too_few_results_give_none)
{
    results all = {0};

    add_results(&all, 1024, _i, 2);
    ck_assert_ptr_null(fitted(&all));
}
END_TEST

START_TEST(noise_gives_none)
{
    tw_random random = {(uint64_t)_i};
    results all = {0};

    for (int i = 0; i < 80; i++)
        add_result(&all, matmul(512 + 32 * i, 1024, 1024), i, exp(0.4 * (tw_random_unit(&random) - 0.5)));
    ck_assert_ptr_null(fitted(&all));
}
END_TEST

START_TEST(the_configs_of_one_workload_are_enough)
{
    const tw_workload *workload = matmul(1024, 1024, 1024);
    results all = {0};

    for (int i = 0; i < 6; i++)
        add_result(&all, workload, 1, 1.4 + 0.01 * i);
    ck_assert_double_eq_tol(correction_for(fitted(&all), workload).factor, 1.425, 0.02);
}
END_TEST

START_TEST(keeps_the_ranking_and_never_passes_the_peak)
{
    results all = {0};
    tw_tiling_context context = {.workload = matmul(4096, 1024, 1024), .target = test_target("Ascend910B1")};
    tw_options plain, corrected;
    tw_error err;

    add_results(&all, 4096, 8, _i ? 0.2 : 1.5);
    assert_ok(tw_tiling_search(&context, test_arena, 10, &plain, &err));
    context.calibration = fitted(&all);
    assert_ok(tw_tiling_search(&context, test_arena, 10, &corrected, &err));
    for (size_t i = 0; i < plain.count; i++) {
        const tw_prediction *before = &plain.items[i].prediction, *after = &corrected.items[i].prediction;
        ck_assert_int_eq(tw_config_compare(&plain.items[i].config, &corrected.items[i].config), 0);
        ck_assert_int_eq(after->basis, TW_BASIS_CALIBRATED);
        ck_assert_double_eq_tol(after->time_us, _i ? before->roofline_us : 1.5 * before->time_us, 1e-3);
        ck_assert(after->low_us <= after->time_us && after->time_us < after->high_us);
    }
}
END_TEST

START_TEST(the_version_follows_the_results)
{
    results all = {0};

    add_results(&all, 1024, 8, 1.5);
    uint64_t version = fitted(&all)->version;
    ck_assert_uint_eq(fitted(&all)->version, version);
    add_results(&all, 4096, 1, 1.6);
    ck_assert_uint_ne(fitted(&all)->version, version);
    ck_assert_uint_ne(version, 0);
}
END_TEST

TW_SUITE(calibration)
{
    tcase_add_test(tests, learns_a_different_factor_for_each_region);
    tcase_add_test(tests, leaves_unlike_workloads_alone);
    tcase_add_loop_test(tests, one_absurd_result_does_not_bend_it, 0, TW_COUNT(absurd_factors));
    tcase_add_loop_test(tests, too_few_results_give_none, 0, 4);
    tcase_add_loop_test(tests, noise_gives_none, 0, 3);
    tcase_add_test(tests, the_configs_of_one_workload_are_enough);
    tcase_add_loop_test(tests, keeps_the_ranking_and_never_passes_the_peak, 0, 2);
    tcase_add_test(tests, the_version_follows_the_results);
}
