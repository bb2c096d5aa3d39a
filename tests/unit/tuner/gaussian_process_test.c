#include <math.h>

#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/tuner/gaussian_process.h"
#include "tiling/tuner/merit.h"

enum { WIDTH = 4, KNOWN = 40, ALL = 70 };

static const tw_belief beliefs[WIDTH] = {{1, 0, 0.1F}, {1, 0, 0.1F}, {1, 0.2F, 0.1F}, {1, 0, 0.1F}};

/* Only the first of the columns matters. */
static tw_gp_data sample_a_wave(void)
{
    tw_error err;
    tw_blas *blas = TW_NEW(test_arena, tw_blas, 1);
    assert_ok(tw_blas_load(TW_BLAS_LIBRARY, blas, &err));
    float *outputs = TW_NEW(test_arena, float, ALL);
    tw_gp_data data = {blas, beliefs, .outputs = outputs, .output_count = KNOWN};
    ck_assert(tw_matrix_init(&data.inputs, test_arena, ALL, WIDTH));
    tw_random random = {7};
    for (size_t i = 0; i < ALL; i++) {
        for (size_t c = 0; c < WIDTH; c++)
            tw_matrix_row(data.inputs, i)[c] = (float)tw_random_unit(&random) - 0.5F;
        outputs[i] = 1.4F * sinf(9 * tw_matrix_row(data.inputs, i)[0]);
    }
    return data;
}

static tw_gp_forecast *forecast_all(tw_gp_data data, size_t rows, size_t learn_count)
{
    tw_matrix all = data.inputs;
    data.inputs.rows = rows;
    data.learn_count = learn_count;
    tw_gp_forecast *forecast = tw_gp_forecast_start(test_arena, tw_gp_fit(test_arena, &data), all, 2);
    tw_gp_predict(forecast, ALL / 2);
    tw_gp_predict(forecast, ALL);
    return forecast;
}

static double unseen_error(const tw_gp_data *data, const tw_gp_forecast *forecast)
{
    double squares = 0;
    for (size_t i = KNOWN; i < ALL; i++)
        squares += pow(tw_gp_mean(forecast, i) - data->outputs[i], 2);
    return sqrt(squares / (ALL - KNOWN));
}

START_TEST(learning_finds_the_column_that_matters)
{
    tw_gp_data data = sample_a_wave();
    double learnt = unseen_error(&data, forecast_all(data, KNOWN, KNOWN));
    ck_assert_double_lt(learnt, 0.15);
    ck_assert_double_lt(learnt, unseen_error(&data, forecast_all(data, KNOWN, 0)) / 3);
}

START_TEST(assuming_points_equals_fitting_with_them_pending)
{
    tw_gp_data data = sample_a_wave();
    tw_gp_forecast *updated = forecast_all(data, KNOWN, KNOWN), *refitted = forecast_all(data, KNOWN + 2, KNOWN);
    float before = tw_gp_deviation(updated, KNOWN);
    tw_gp_assume(updated, KNOWN);
    tw_gp_assume(updated, KNOWN + 1);
    ck_assert_float_lt(tw_gp_deviation(updated, KNOWN), before);
    for (size_t i = 0; i < ALL; i++) {
        ck_assert_float_eq_tol(tw_gp_mean(updated, i), tw_gp_mean(refitted, i), 2e-3F);
        ck_assert_float_eq_tol(tw_gp_deviation(updated, i), tw_gp_deviation(refitted, i), 2e-3F);
    }
}

START_TEST(a_missing_library_is_a_clear_error)
{
    tw_error err;
    tw_blas blas;
    assert_fails(tw_blas_load("libtilewright-absent.so", &blas, &err), TW_INTERNAL, "the package libopenblas0");
    assert_fails(tw_blas_load("libm.so.6", &blas, &err), TW_INTERNAL, "has no cblas_sgemm");
}

START_TEST(merit_orders_times_and_puts_failures_last)
{
    tw_ranked items[] = {{0, INFINITY}, {1, 1e9}, {2, 10}, {3, 20}, {4, 10}};
    tw_rank(items, TW_COUNT(items));
    const size_t order[] = {2, 4, 3, 1, 0};
    float sum = 0, squares = 0;
    for (size_t i = 0; i < TW_COUNT(items); i++) {
        ck_assert_uint_eq(items[i].index, order[i]);
        ck_assert(i < 2 ? items[i].merit == items[0].merit : items[i].merit < items[i - 1].merit);
        sum += items[i].merit;
        squares += items[i].merit * items[i].merit;
    }
    ck_assert_float_eq_tol(sum, 0, 1e-4F);
    ck_assert_float_eq_tol(squares, 5, 1e-4F);
}

TW_SUITE(gaussian_process)
{
    tcase_add_test(tests, learning_finds_the_column_that_matters);
    tcase_add_test(tests, assuming_points_equals_fitting_with_them_pending);
    tcase_add_test(tests, a_missing_library_is_a_clear_error);
    tcase_add_test(tests, merit_orders_times_and_puts_failures_last);
}
