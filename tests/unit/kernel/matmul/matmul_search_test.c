#include <math.h>

#include "tests/unit/support/targets.h"
#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/kernel/matmul/options.h"
#include "tiling/kernel/matmul/pypto_cost.h"
#include "tiling/kernel/matmul/search.h"

static const double rounding = 1e-9;
static const char *const chips[] = {"Ascend910B1", "Ascend950PR_9579", "Ascend910B4"};

static tw_matmul product(int64_t m, int64_t k, int64_t n)
{
    return (tw_matmul){.batch = 1,
                       .a_batch = 1,
                       .b_batch = 1,
                       .m = m,
                       .k = k,
                       .n = n,
                       .rank = 2,
                       .dtype = TW_FLOAT16,
                       .out_dtype = TW_FLOAT16};
}

static bool toss(tw_random *random)
{
    return tw_random_int(random, 0, 1);
}

/* Evenly spread in magnitude. */
static int64_t random_extent(tw_random *random, double most)
{
    return (int64_t)ceil(pow(most, tw_random_unit(random)));
}

static tw_matmul random_product(tw_random *random, int64_t m, int64_t k, int64_t n)
{
    static const tw_dtype types[][2] = {
        {TW_FLOAT16, TW_FLOAT16}, {TW_FLOAT16, TW_FLOAT32}, {TW_FLOAT32, TW_FLOAT32}, {TW_INT8, TW_INT32}};
    const tw_dtype *type = types[tw_random_int(random, 0, TW_COUNT(types) - 1)];
    tw_matmul matmul = product(m, k, n);

    matmul.dtype = type[0];
    matmul.out_dtype = type[1];
    matmul.transpose_a = toss(random);
    matmul.transpose_b = toss(random);
    matmul.has_bias = tw_random_int(random, 0, 3) == 0;
    matmul.batch = matmul.a_batch = tw_random_int(random, 0, 2) ? 1 : tw_random_int(random, 2, 9);
    matmul.b_batch = toss(random) ? 1 : matmul.batch;
    return matmul;
}

static tw_options best_options(const tw_matmul *matmul, const tw_target *target, size_t limit)
{
    tw_options options;
    tw_error err;

    assert_ok(tw_matmul_search_options(matmul, target, test_arena, limit, &options, &err));
    ck_assert(!options.cut_short);
    return options;
}

static double best_us(const tw_matmul *matmul, const tw_target *target)
{
    return best_options(matmul, target, 1).items[0].prediction.time_us;
}

static double tile_us(const tw_matmul_model *model, const tw_cube_tile *tile)
{
    tw_matmul_run run = tw_matmul_run_of(model->matmul, model->target, tile, &(tw_schedule_choice){0});
    return model->time_us(&run.blocks, &run.depths);
}

/* Every valid K tile of one block shape, up to a step past K. */
static double brute_force_depths(const tw_matmul_model *model, tw_cube_tile tile)
{
    const tw_matmul *matmul = model->matmul;
    int64_t step = tw_cube_alignment(matmul).k;
    double best = INFINITY;

    for (tile.k_l0 = step; tile.k_l0 < matmul->k + 2 * step; tile.k_l0 += step) {
        for (tile.k_a_l1 = tile.k_l0; tile.k_a_l1 < matmul->k + 2 * tile.k_l0; tile.k_a_l1 += tile.k_l0) {
            for (tile.k_b_l1 = tile.k_l0; tile.k_b_l1 < matmul->k + 2 * tile.k_l0; tile.k_b_l1 += tile.k_l0) {
                bool really_splits = tw_min(tile.k_a_l1, tile.k_b_l1) < matmul->k;
                if ((!tile.split_k || really_splits) && tw_cube_check(matmul, model->target, &tile, NULL))
                    best = fmin(best, tile_us(model, &tile));
            }
        }
    }
    return best;
}

/* A chip so small that its whole space can be listed, and every buffer limit is met. */
static tw_target *small_chip(tw_random *random)
{
    tw_target *target = test_target(chips[toss(random)]);

    target->cube_cores = tw_random_int(random, 1, 12);
    target->buffer_bytes[TW_L0A] = TW_KIB(tw_random_int(random, 2, 12));
    target->buffer_bytes[TW_L0B] = TW_KIB(tw_random_int(random, 2, 12));
    target->buffer_bytes[TW_L0C] = TW_KIB(tw_random_int(random, 4, 24));
    target->buffer_bytes[TW_L1] = TW_KIB(tw_random_int(random, 4, 64));
    target->buffer_bytes[TW_L2] = TW_KIB(tw_random_int(random, 8, 256));
    return target;
}

static bool cuts_alike(const tw_matmul *matmul, const tw_cube_tile *a, const tw_cube_tile *b)
{
    return a->split_k == b->split_k && tw_ceil_div(matmul->m, a->m_l0) == tw_ceil_div(matmul->m, b->m_l0) &&
           tw_ceil_div(matmul->n, a->n_l0) == tw_ceil_div(matmul->n, b->n_l0);
}

START_TEST(finds_what_brute_force_finds)
{
    tw_random random = {(uint64_t)_i};
    const tw_target *target = small_chip(&random);
    int64_t m = tw_random_int(&random, 1, 100), k = tw_random_int(&random, 1, 260), n = tw_random_int(&random, 1, 100);
    tw_matmul matmul = random_product(&random, m, k, n);
    const tw_matmul_model model = {&matmul, target, _i < 60 ? tw_matmul_time_us : tw_pypto_matmul_time_us};
    const size_t limit = 4;
    tw_matmul_picks picks;
    tw_error err;

    assert_ok(tw_matmul_search(&model, test_arena, limit, &picks, &err));
    for (int64_t rows = 16; rows < m + 32; rows += 16) {
        for (int64_t columns = 16; columns < n + 32; columns += 16) {
            for (int split_k = 0; split_k < 2; split_k++) {
                tw_cube_tile tile = {.m_l0 = rows, .m_l1 = rows, .n_l0 = columns, .n_l1 = columns, .split_k = split_k};
                size_t rival = 0;
                while (rival < picks.count && !cuts_alike(&matmul, &tile, &picks.items[rival].tile))
                    rival++;
                double to_beat = rival < picks.count    ? picks.items[rival].time_us
                                 : picks.count == limit ? picks.items[limit - 1].time_us
                                                        : INFINITY;
                ck_assert_double_ge(brute_force_depths(&model, tile), to_beat * (1 - rounding));
            }
        }
    }
    for (size_t i = 0; i < picks.count; i++) {
        ck_assert(tw_cube_check(&matmul, target, &picks.items[i].tile, NULL));
        ck_assert_double_eq_tol(tile_us(&model, &picks.items[i].tile), picks.items[i].time_us, rounding);
    }
}
END_TEST

START_TEST(pypto_cuts_the_output_for_the_cores_that_it_may_use)
{
    const tw_matmul matmul = product(96, 1536, 3072);
    tw_matmul_model model = {&matmul, test_target("Ascend910B1"), tw_pypto_matmul_time_us};
    tw_matmul_picks alone, crowded;
    tw_error err;

    assert_ok(tw_matmul_search(&model, test_arena, 1, &alone, &err));
    model.cores = 6;
    assert_ok(tw_matmul_search(&model, test_arena, 1, &crowded, &err));
    ck_assert_double_gt(crowded.items[0].time_us, 1.5 * alone.items[0].time_us);
    ck_assert_int_gt(crowded.items[0].tile.n_l0, alone.items[0].tile.n_l0);
}
END_TEST

/* A neighbour of `tile`, with sides that need not be whole fractals, and any schedule choices. */
static tw_config random_config(tw_random *random, const tw_matmul *matmul, const tw_target *target, tw_cube_tile tile)
{
    tw_cube_steps steps = tw_cube_alignment(matmul);
    tw_schedule_choice choice = {0};

    if (toss(random))
        tile.m_l0 = tile.m_l1 = tw_round_up(tw_max(tile.m_l0 + tw_random_int(random, -40, 40), 1), steps.m);
    if (toss(random))
        tile.n_l0 = tile.n_l1 = steps.n * random_extent(random, 32);
    if (toss(random)) {
        tile.k_l0 = steps.k * random_extent(random, 32);
        tile.k_a_l1 = tile.k_b_l1 = tile.k_l0 * random_extent(random, 16);
        *(toss(random) ? &tile.k_a_l1 : &tile.k_b_l1) *= random_extent(random, 8) - toss(random);
        tile.split_k = tw_random_int(random, 0, 3) == 0;
    }
    if (toss(random)) {
        choice.buffer_depth = tw_random_int(random, 0, 2);
        choice.block_dim = toss(random) * tw_random_int(random, 1, target->cube_cores);
        choice.block_order = toss(random) * random_extent(random, 200);
    }
    tw_config config = tw_cube_config(&tile);
    tw_config_set_schedule(&config, &choice);
    return config;
}

START_TEST(no_valid_config_beats_the_best_on_a_real_chip)
{
    tw_random random = {(uint64_t)_i};
    const tw_target *target = test_target(chips[_i % TW_COUNT(chips)]);
    int64_t m = random_extent(&random, 30000), k = random_extent(&random, 30000), n = random_extent(&random, 30000);
    tw_matmul matmul = random_product(&random, m, k, n);
    tw_option best = best_options(&matmul, target, 1).items[0], option;
    double least_us = INFINITY;
    tw_error err;

    for (int i = 0; i < 1000; i++) {
        tw_config config = random_config(&random, &matmul, target, *tw_config_cube(&best.config));
        if (tw_matmul_evaluate(&matmul, target, &config, &option, NULL, &err) == TW_OK)
            least_us = fmin(least_us, option.prediction.time_us);
    }
    ck_assert_double_eq_tol(least_us, best.prediction.time_us, least_us * rounding);
}
END_TEST

START_TEST(is_never_faster_than_the_chip)
{
    tw_random random = {(uint64_t)_i};
    const tw_target *target = test_target(chips[_i % TW_COUNT(chips)]);
    tw_matmul matmul =
        product(random_extent(&random, 60000), random_extent(&random, 60000), random_extent(&random, 60000));
    double m = (double)matmul.m, k = (double)matmul.k, n = (double)matmul.n, time_us = best_us(&matmul, target);

    ck_assert_double_ge(time_us, m * k * n / (4096 * (double)target->cube_cores * target->clock_mhz));
    ck_assert_double_ge(time_us, 2 * (m * k + k * n + m * n) / (target->hbm_gb_per_s * 1e3));
}
END_TEST

START_TEST(a_larger_problem_is_never_faster)
{
    tw_random random = {(uint64_t)_i};
    const tw_target *target = test_target(chips[_i % TW_COUNT(chips)]);
    int64_t m = 32 * random_extent(&random, 400), k = 32 * random_extent(&random, 400),
            n = 32 * random_extent(&random, 400);
    tw_matmul matmul = random_product(&random, m, k, n);
    int64_t *extents[] = {&matmul.m, &matmul.k, &matmul.n};
    double before_us = best_us(&matmul, target);

    for (size_t i = 0; i < 6; i++) {
        *extents[i % 3] += 32 * random_extent(&random, 8);
        double after_us = best_us(&matmul, target);
        ck_assert_double_ge(after_us, before_us * (1 - rounding));
        before_us = after_us;
    }
}
END_TEST

START_TEST(a_larger_chip_is_never_slower)
{
    tw_random random = {(uint64_t)_i};
    tw_target *target = test_target(chips[_i % TW_COUNT(chips)]);
    int64_t m = random_extent(&random, 20000), k = random_extent(&random, 20000), n = random_extent(&random, 20000);
    tw_matmul matmul = random_product(&random, m, k, n);
    int64_t *buffers = target->buffer_bytes;
    int64_t *figures[] = {&target->cube_cores, &target->vector_cores, &buffers[TW_L1], &buffers[TW_L0A],
                          &buffers[TW_L0B],    &buffers[TW_L0C],      &buffers[TW_L2]};
    double before_us = best_us(&matmul, target);

    for (size_t i = 0; i < TW_COUNT(figures); i++) {
        *figures[i] += tw_random_int(&random, 1, *figures[i] / 2);
        double after_us = best_us(&matmul, target);
        ck_assert_double_le(after_us, before_us * (1 + rounding));
        before_us = after_us;
    }
}
END_TEST

START_TEST(options_are_sorted_and_cut_the_output_differently)
{
    tw_matmul matmul = product(1000, 4096, 3000);
    tw_options options = best_options(&matmul, test_target("Ascend910B1"), 10);

    ck_assert_uint_eq(options.count, 10);
    for (size_t i = 1; i < options.count; i++) {
        ck_assert_double_ge(options.items[i].prediction.time_us, options.items[i - 1].prediction.time_us);
        for (size_t j = 0; j < i; j++)
            ck_assert(!cuts_alike(&matmul, tw_config_cube(&options.items[i].config),
                                  tw_config_cube(&options.items[j].config)));
    }
}
END_TEST

static const int64_t extreme_extents[][3] = {
    {0, 64, 64},
    {64, 0, 64},
    {64, 64, 0},
    {0, 0, 0},
    {1, 1, 1},
    {INT32_MAX, 64, 64},
    {64, INT32_MAX, 64},
    {64, 64, INT32_MAX},
    {INT32_MAX, 65535, 65535},
    {INT32_MAX, INT32_MAX, INT32_MAX},
    {TW_MAX_EXTENT, 1, 1},
};

START_TEST(plans_empty_and_enormous_operands)
{
    tw_matmul matmul = product(extreme_extents[_i][0], extreme_extents[_i][1], extreme_extents[_i][2]);
    const tw_target *target = test_target("Ascend950PR_9579");
    tw_option again;
    tw_error err;

    matmul.out_dtype = TW_FLOAT32;
    tw_option best = best_options(&matmul, target, 3).items[0];
    ck_assert(isfinite(best.prediction.time_us) && best.prediction.time_us > 0);
    ck_assert_int_ge(best.prediction.block_dim, 1);
    assert_ok(tw_matmul_evaluate(&matmul, target, &best.config, &again, NULL, &err));
    ck_assert_double_eq(again.prediction.time_us, best.prediction.time_us);
}
END_TEST

START_TEST(says_when_enormous_buffers_cut_it_short)
{
    tw_matmul matmul = product(1000000, 60000, 60000);
    tw_target *target = test_target("Ascend910B1");
    tw_options options;
    tw_error err;

    for (tw_buffer buffer = 0; buffer < TW_BUFFER_COUNT; buffer++)
        target->buffer_bytes[buffer] = TW_GIB(1);
    assert_ok(tw_matmul_search_options(&matmul, target, test_arena, 1, &options, &err));
    ck_assert(options.cut_short);
    ck_assert(tw_cube_check(&matmul, target, tw_config_cube(&options.items[0].config), NULL));
}
END_TEST

START_TEST(the_survey_holds_the_best_and_reaches_far_from_it)
{
    tw_matmul matmul = product(2048, 4096, 2048);
    const tw_target *target = test_target("Ascend910B1");
    tw_options options;
    tw_error err;

    assert_ok(tw_matmul_survey_options(&matmul, target, test_arena, 100, &options, &err));
    ck_assert_uint_eq(options.count, 100);
    ck_assert_double_eq(options.items[0].prediction.time_us, best_us(&matmul, target));
    ck_assert_double_gt(options.items[99].prediction.time_us, 3 * options.items[0].prediction.time_us);
    for (size_t i = 1; i < options.count; i++) {
        ck_assert(tw_cube_check(&matmul, target, tw_config_cube(&options.items[i].config), NULL));
        ck_assert_int_ne(tw_config_compare(&options.items[i - 1].config, &options.items[i].config), 0);
    }
}
END_TEST

START_TEST(the_survey_lists_no_tile_twice)
{
    tw_matmul matmul = product(64, 128, _i ? 128256 : 96);
    tw_options options;
    tw_error err;

    assert_ok(tw_matmul_survey_options(&matmul, test_target("Ascend910B1"), test_arena, 300, &options, &err));
    ck_assert_uint_gt(options.count, 60);
    for (size_t i = 0; i < options.count; i++) {
        size_t first = 0;
        while (tw_config_compare(&options.items[first].config, &options.items[i].config) != 0)
            first++;
        ck_assert_uint_eq(first, i);
    }
}
END_TEST

TW_SUITE(matmul_search)
{
    tcase_add_loop_test(tests, the_survey_lists_no_tile_twice, 0, 2);
    tcase_add_loop_test(tests, finds_what_brute_force_finds, 0, 120);
    tcase_add_test(tests, pypto_cuts_the_output_for_the_cores_that_it_may_use);
    tcase_add_loop_test(tests, no_valid_config_beats_the_best_on_a_real_chip, 0, 60);
    tcase_add_loop_test(tests, is_never_faster_than_the_chip, 0, 30);
    tcase_add_loop_test(tests, a_larger_problem_is_never_faster, 0, 30);
    tcase_add_loop_test(tests, a_larger_chip_is_never_slower, 0, 30);
    tcase_add_test(tests, options_are_sorted_and_cut_the_output_differently);
    tcase_add_loop_test(tests, plans_empty_and_enormous_operands, 0, TW_COUNT(extreme_extents));
    tcase_add_test(tests, says_when_enormous_buffers_cut_it_short);
    tcase_add_test(tests, the_survey_holds_the_best_and_reaches_far_from_it);
}
