#include <math.h>

#include "tests/unit/kernel/support.h"
#include "tiling/cost/coefficients.h"
#include "tiling/kernel/collective/cost.h"
#include "tiling/kernel/collective/search.h"

static tw_option best_of(const tw_collective *collective, const tw_target *target)
{
    tw_error err;
    tw_options options;
    assert_ok(tw_collective_search(collective, target, test_arena, 1, &options, &err));
    ck_assert(options.count == 1 && !options.cut_short);
    return options.items[0];
}

static double brute_force_us(const tw_collective *c, const tw_target *target)
{
    double best_us = INFINITY;
    for (int64_t i = 0; i < c->rows * c->columns * c->world_size; i++) {
        tw_dist_tile tile = {tw_dist_split_of(c->rows, 1 + i % c->rows),
                             tw_dist_split_of(c->columns, 1 + i / c->rows % c->columns),
                             tw_dist_split_of(c->world_size, 1 + i / c->rows / c->columns), TW_RANK_ID_UNSET};
        best_us = fmin(best_us, tw_collective_predict(c, target, &tile).time_us);
    }
    return best_us;
}

START_TEST(search_matches_brute_force_and_covers_the_tensor)
{
    tw_random r = {(uint64_t)_i};
    tw_target target = *test_target("Ascend910B1");
    target.buffer_bytes[TW_UB] >>= tw_random_int(&r, 0, 9);
    target.vector_cores = tw_random_int(&r, 1, 12);
    tw_collective collective = {_i % TW_COLLECTIVE_COUNT, _i % 5 ? tw_random_int(&r, 2, 30) : 1,
                                tw_random_int(&r, 1, 120), tw_random_int(&r, 1, 10), _i % 3 ? TW_FLOAT16 : TW_FLOAT32};
    tw_option best = best_of(&collective, &target);
    tw_verdict verdict = {0};
    ck_assert(tw_dist_check(&collective, &target, tw_config_dist(&best.config), &verdict));
    ck_assert_str_eq(test_rules(&verdict.warnings), "");
    ck_assert_double_eq_tol(best.prediction.time_us, brute_force_us(&collective, &target), 1e-9);
}

START_TEST(a_split_covers_its_extent_with_positive_numbers)
{
    for (int64_t extent = 2; extent < 40; extent++) {
        for (int64_t size = 1; size < 50; size++) {
            tw_dist_split split = tw_dist_split_of(extent, size);
            ck_assert(split.size <= size && split.count > 0 && split.tail > 0 && split.tail <= split.size);
            ck_assert_int_eq(split.size * split.count + split.tail, extent);
        }
    }
}

START_TEST(a_tile_that_does_not_suit_the_operator_is_warned_of)
{
    tw_target target = *test_target("Ascend910B1");
    tw_collective collective = {TW_ALL_GATHER, 1024, 1024, 4, TW_FLOAT16};
    tw_dist_tile tile = {{512, 1, 512}, {512, 1, 500}, {1, 3, 1}, 4};
    tw_verdict verdict = {0};
    ck_assert(tw_dist_check(&collective, &target, &tile, &verdict));
    ck_assert_str_eq(test_rules(&verdict.warnings), "dist.cover dist.rank-range dist.ub-capacity");
}

START_TEST(time_follows_the_links)
{
    tw_target target = *test_target("Ascend910B1");
    target.link_gb_per_s = 10;
    target.link_latency_us = 0;
    tw_collective collective = {TW_ALL_REDUCE, 1000, 2000, 4, TW_FLOAT32};
    /* Each peer gets a quarter of 8 MB twice, at 10 kB a microsecond. */
    tw_prediction before = best_of(&collective, &target).prediction;
    ck_assert_double_eq_tol(before.roofline_us, 400, 1e-6);
    ck_assert_double_eq_tol(before.pipe_us[TW_PIPE_LINK], 460, 60);
    ck_assert_int_eq(before.bound, TW_BOUND_MEMORY);
    ck_assert_int_eq(before.basis, TW_BASIS_UNVALIDATED);

    /* Four ranks meet in two of the three rounds that eight take. */
    target.link_latency_us = 60;
    double added_us = 40 * tw_coefficients_of(&target)->collective.latency_factor;
    ck_assert_double_eq_tol(best_of(&collective, &target).prediction.time_us, before.time_us + added_us, 1);
}

START_TEST(only_measured_links_and_ranks_count_as_fitted)
{
    const tw_target *target = test_target("Ascend910_9392");
    tw_collective collective = {TW_ALL_GATHER, 1024, 1024, TW_MEASURED_RANKS, TW_FLOAT16};

    ck_assert_int_eq(best_of(&collective, target).prediction.basis, TW_BASIS_FITTED);
    collective.world_size *= 2;
    ck_assert_int_eq(best_of(&collective, target).prediction.basis, TW_BASIS_UNVALIDATED);
}

TW_SUITE(collective)
{
    tcase_add_loop_test(tests, search_matches_brute_force_and_covers_the_tensor, 0, 24);
    tcase_add_test(tests, a_split_covers_its_extent_with_positive_numbers);
    tcase_add_test(tests, a_tile_that_does_not_suit_the_operator_is_warned_of);
    tcase_add_test(tests, time_follows_the_links);
    tcase_add_test(tests, only_measured_links_and_ranks_count_as_fitted);
}
