#include <math.h>
#include <stdio.h>

#include "tests/unit/support/test.h"
#include "tiling/core/random.h"
#include "tiling/tuner/option_space.h"
#include "tiling/tuner/tuner.h"

enum { MAX_TRIALS = 2100 };

typedef struct {
    tw_space space;
    const tw_tuner *tuner;
    tw_tuner_query query;
    tw_outcome observations[MAX_TRIALS];
} study;

/* A made-up time for a point; 0 is a failure. */
typedef double objective(const tw_space *space, const tw_point *point);

/* Parameters a, b, c and so on, each from 1 to `limit`. */
static tw_status start_grid(study **out_study, size_t count, size_t limit, const char *constraint, tw_error *err)
{
    study *s = *out_study = TW_NEW(test_arena, study, 1);
    tw_setting *values = TW_NEW(test_arena, tw_setting, limit);
    for (size_t i = 0; i < limit; i++)
        values[i] = (tw_setting){TW_SETTING_NUMBER, (double)i + 1};
    tw_parameter parameters[TW_MAX_PARAMETERS];
    for (size_t i = 0; i < count; i++)
        parameters[i] =
            (tw_parameter){tw_arena_printf(test_arena, i < 26 ? "%c" : "z%d", (int)('a' + i)), values, limit};
    TW_TRY(tw_space_from_parameters(test_arena, parameters, count, &constraint, constraint != NULL, &s->space, err));
    s->query.observations = s->observations;
    return tw_tuner_prepare(test_arena, &s->space, &s->tuner, err);
}

static study *grid(size_t count, size_t limit, const char *constraint)
{
    tw_error err;
    study *s;
    assert_ok(start_grid(&s, count, limit, constraint, &err));
    return s;
}

/* Checks what every ask promises. */
static tw_tuner_picks ask(study *s, size_t count)
{
    tw_error err;
    tw_tuner_picks picks;
    s->query.count = count;
    assert_ok(tw_tuner_propose(s->tuner, test_arena, &s->query, &picks, &err));
    ck_assert(picks.count <= count && !picks.gave_up);
    tw_point_set seen = {s->space.parameter_count};
    for (size_t i = 0; i < s->query.observation_count; i++)
        tw_point_set_add(&seen, test_arena, s->observations[i].point.levels);
    for (size_t i = 0; i < s->query.pending_count; i++)
        tw_point_set_add(&seen, test_arena, s->query.pending[i].levels);
    size_t before = seen.rows.count, inside = 0;
    for (size_t i = 0; i < picks.count; i++) {
        inside += tw_space_contains(&s->space, picks.points[i].levels);
        tw_point_set_add(&seen, test_arena, picks.points[i].levels);
    }
    ck_assert(inside == picks.count && seen.rows.count == before + picks.count);
    return picks;
}

/* Asks and tells until it has `budget` observations, a time of `goal` or no point left. Returns the best time. */
static double run(study *s, objective *time_of, size_t batch, size_t budget, double goal)
{
    double best = INFINITY;
    while (s->query.observation_count < budget && best > goal) {
        tw_tuner_picks picks = ask(s, batch);
        for (size_t i = 0; i < picks.count; i++) {
            double time = time_of(&s->space, &picks.points[i]);
            s->observations[s->query.observation_count++] = (tw_outcome){picks.points[i], time, time == 0};
            best = time > 0 ? fmin(best, time) : best;
        }
        if (picks.count < batch)
            break;
    }
    return best;
}

/* Its floor of 1 is at values that are neither round nor at an edge, beside a region that fails. */
static double bowl(const tw_space *space, const tw_point *point)
{
    double time = 1;
    for (size_t i = 0; i < space->parameter_count; i++) {
        double middle = (double)space->parameters[i].value_count * (i % 2 ? 0.55 : 0.3);
        time += pow(log((point->levels[i] + 1) / middle), 2);
    }
    return point->levels[0] > (double)space->parameters[0].value_count * 0.7 ? 0 : time;
}

static double upturned_bowl(const tw_space *space, const tw_point *point)
{
    return 1 / fmax(bowl(space, point), 1);
}

static double always_fails(const tw_space *space, const tw_point *point)
{
    (void)space, (void)point;
    return 0;
}

static double flat(const tw_space *space, const tw_point *point)
{
    (void)space, (void)point;
    return 5;
}

static double extreme(const tw_space *space, const tw_point *point)
{
    (void)space;
    return point->levels[0] % 2 ? 1e300 : 1e-300;
}

START_TEST(hands_out_every_point_once_whatever_the_times)
{
    objective *const objectives[] = {bowl, always_fails, flat, extreme};
    study *s = grid(3, 6, "a * b <= 12 and c != 2");
    ck_assert_uint_eq(tw_tuner_point_count(s->tuner), 23 * 5);
    run(s, objectives[_i], 7, MAX_TRIALS, 0);
    ck_assert_uint_eq(s->query.observation_count, 23 * 5);
    ck_assert_uint_eq(ask(s, 1).count, 0);
}

START_TEST(a_space_may_have_one_point)
{
    study *s = grid(2, 9, "a == 3 and b == a");
    ck_assert_uint_eq(ask(s, 0).count, 0);
    run(s, flat, 4, 10, 0);
    ck_assert_uint_eq(s->query.observation_count, 1);
}

static const struct {
    size_t parameters, limit;
    const char *constraint;
    size_t points;
} vast_spaces[] = {
    {3, 1000, "a * b * c == 4096", 73},
    {3, 1000, "a == b == c", 1000},
    {3, 1000, "a % 250 == 0 and b % a == 0 and c + b == 1001", 8},
    {9, 10, "a + b + c + d + e + f + g + h + i <= 11", 55},
    {4, 1000, "a + b + c + d > 3997 or max(a, b, c, d) == 1", 16},
    {3, 1000, "a * b <= 4096", TW_NONE},
    {TW_MAX_PARAMETERS, 4, "a < b", TW_NONE},
};

START_TEST(works_in_a_billion_combinations)
{
    study *s = grid(vast_spaces[_i].parameters, vast_spaces[_i].limit, vast_spaces[_i].constraint);
    ck_assert_uint_eq(tw_tuner_point_count(s->tuner), vast_spaces[_i].points);
    run(s, bowl, 8, 24, 0);
    ck_assert_uint_eq(s->query.observation_count, vast_spaces[_i].points < 24 ? vast_spaces[_i].points : 24);
}

START_TEST(refuses_a_space_with_no_point)
{
    tw_error err;
    study *s;
    assert_fails(start_grid(&s, 3, 1000, "a * b * c == 1009", &err), TW_INFEASIBLE, "no combination of the values");
}

START_TEST(gives_up_on_constraints_that_hide_every_point)
{
    tw_error err;
    study *s;
    assert_fails(start_grid(&s, 4, 1000, "(a ^ b ^ c ^ d) < 0", &err), TW_INFEASIBLE, "a long search found no");
}

START_TEST(finds_the_floor_of_a_vast_bowl)
{
    study *s = grid(3, 1000, NULL);
    s->query.seed = _i;
    /* One point in 1,200 is this good. */
    double best = run(s, bowl, 1, 100, 1.02);
    ck_assert_double_le(best, 1.02);
}

START_TEST(the_seed_decides_the_picks)
{
    study *s = grid(4, 20, NULL);
    tw_tuner_picks opening = ask(s, 5);
    s->query.seed++;
    ck_assert_mem_ne(opening.points, ask(s, 5).points, 5 * sizeof(tw_point));
    run(s, bowl, 3, 9, 0);
    ck_assert_mem_eq(ask(s, 5).points, ask(s, 5).points, 5 * sizeof(tw_point));
}

START_TEST(workers_that_ask_in_turn_are_spread_out)
{
    study *s = grid(3, 1000, NULL);
    run(s, bowl, 1, 6, 0);
    tw_point pending[8];
    s->query.pending = pending;
    for (size_t i = 0; i < TW_COUNT(pending); i++) {
        pending[i] = ask(s, 1).points[0];
        s->query.pending_count++;
        for (size_t j = 0; j < i; j++) {
            double distance = 0;
            for (size_t p = 0; p < 3; p++)
                distance += fabs(log((pending[i].levels[p] + 1.0) / (pending[j].levels[p] + 1)));
            ck_assert_double_gt(distance, 0.3);
        }
    }
}

START_TEST(large_asks_and_long_studies_stay_distinct)
{
    study *s = grid(4, 12, NULL);
    run(s, bowl, 2000, 2000, 0);
    ck_assert_uint_eq(s->query.observation_count, 2000);
    ck_assert_uint_eq(ask(s, 3).count, 3);
}

/* Trials to reach the floor of the bowl, summed over some seeds. */
static size_t trials_with(study *s, const tw_history *history)
{
    size_t total = 0;
    for (uint64_t seed = 0; seed < 3; seed++) {
        s->query =
            (tw_tuner_query){seed, .observations = s->observations, .histories = history, .history_count = !!history};
        run(s, bowl, 1, 100, 1.03);
        total += s->query.observation_count;
    }
    return total;
}

START_TEST(follows_good_history_and_survives_bad)
{
    study *s = grid(3, 20, NULL), *alike = grid(3, 20, NULL), *opposite = grid(3, 20, NULL);
    run(alike, bowl, 5, 40, 0);
    run(opposite, upturned_bowl, 5, 40, 0);
    size_t cold = trials_with(s, NULL);
    ck_assert_uint_lt(trials_with(s, &(tw_history){alike->observations, 40}), cold / 2);
    ck_assert_uint_lt(trials_with(s, &(tw_history){opposite->observations, 40}), cold * 2);
}

static tw_options made_up_options(void)
{
    tw_options options = {TW_NEW(test_arena, tw_option, 60), 60};
    for (int i = 0; i < 60; i++) {
        tw_config *config = &options.items[i].config;
        *config = tw_vec_config(&(tw_vec_tile){{2, {1 << i % 5, 16 * (1 + i / 5 % 6)}}});
        if (i >= 30)
            tw_config_set_schedule(config, &(tw_schedule_choice){.template_name = "other"});
        options.items[i].prediction.time_us = 10 + (i + 43) % 60;
    }
    return options;
}

START_TEST(the_best_prediction_goes_first)
{
    tw_error err;
    tw_options options = made_up_options();
    study *s = TW_NEW(test_arena, study, 1);
    assert_ok(tw_option_space_build(test_arena, &options, &s->space, &err));
    assert_ok(tw_tuner_prepare(test_arena, &s->space, &s->tuner, &err));
    s->query.observations = s->observations;
    ck_assert_uint_eq(tw_point_set_find(&s->space.table, ask(s, 4).points[0].levels), 17);
    run(s, flat, 9, MAX_TRIALS, 0);
    ck_assert_uint_eq(s->query.observation_count, options.count);
}

/* A square of points of which one in eight is predicted near 10, scattered among others of 1,000 and more. */
static study *scattered_prior(void)
{
    enum { SIDE = 24, ROWS = SIDE * SIDE };
    tw_setting *cells = TW_NEW(test_arena, tw_setting, (size_t)2 * ROWS);
    double *prior_us = TW_NEW(test_arena, double, ROWS);
    tw_random random = {7};
    for (size_t row = 0; row < ROWS; row++) {
        size_t a = row / SIDE, b = row % SIDE;
        cells[2 * row] = (tw_setting){TW_SETTING_NUMBER, (double)a + 1};
        cells[2 * row + 1] = (tw_setting){TW_SETTING_NUMBER, (double)b + 1};
        prior_us[row] = (double)tw_random_int(&random, 100, 150) * (tw_random_int(&random, 0, 7) == 0 ? 0.1 : 10);
    }
    tw_error err;
    study *s = TW_NEW(test_arena, study, 1);
    assert_ok(tw_space_from_rows(test_arena, (const char *const[]){"a", "b"}, 2, cells, ROWS, &s->space, &err));
    s->space.prior_us = prior_us;
    s->query.observations = s->observations;
    assert_ok(tw_tuner_prepare(test_arena, &s->space, &s->tuner, &err));
    return s;
}

static double near_the_prediction(const tw_space *space, const tw_point *point)
{
    return tw_space_prior_us(space, point->levels) * (1 + (point->levels[0] * 7 + point->levels[1] * 3) % 11 / 20.0);
}

static double against_the_prediction(const tw_space *space, const tw_point *point)
{
    return 1e4 / tw_space_prior_us(space, point->levels);
}

START_TEST(spends_no_trial_on_a_hopeless_prediction)
{
    study *s = scattered_prior();
    run(s, near_the_prediction, _i ? 20 : 1, 40, 0);
    for (size_t i = 0; i < s->query.observation_count; i++)
        ck_assert_double_lt(s->observations[i].time_us, 100);
}

START_TEST(gets_past_a_prior_that_is_upside_down)
{
    ck_assert_double_le(run(scattered_prior(), against_the_prediction, 1, 120, 7), 7);
}

START_TEST(places_a_config_at_its_option_or_near_one)
{
    tw_error err;
    tw_options options = made_up_options();
    tw_space space;
    assert_ok(tw_option_space_build(test_arena, &options, &space, &err));
    tw_point point;
    tw_config config = options.items[38].config;
    ck_assert(tw_option_space_place(&space, &config, &point));
    ck_assert_uint_eq(tw_point_set_find(&space.table, point.levels), 38);
    config.stages[0].vec.shape.dims[1] += 3;
    ck_assert(!tw_option_space_place(&space, &config, &point));
    ck_assert_uint_eq(tw_point_set_find(&space.table, point.levels), 38);
}

TW_SUITE(tuner)
{
    tcase_add_loop_test(tests, hands_out_every_point_once_whatever_the_times, 0, 4);
    tcase_add_test(tests, a_space_may_have_one_point);
    tcase_add_loop_test(tests, works_in_a_billion_combinations, 0, TW_COUNT(vast_spaces));
    tcase_add_test(tests, refuses_a_space_with_no_point);
    tcase_add_test(tests, gives_up_on_constraints_that_hide_every_point);
    tcase_add_loop_test(tests, finds_the_floor_of_a_vast_bowl, 0, 3);
    tcase_add_test(tests, the_seed_decides_the_picks);
    tcase_add_test(tests, workers_that_ask_in_turn_are_spread_out);
    tcase_add_test(tests, large_asks_and_long_studies_stay_distinct);
    tcase_add_test(tests, follows_good_history_and_survives_bad);
    tcase_add_test(tests, the_best_prediction_goes_first);
    tcase_add_loop_test(tests, spends_no_trial_on_a_hopeless_prediction, 0, 2);
    tcase_add_test(tests, gets_past_a_prior_that_is_upside_down);
    tcase_add_test(tests, places_a_config_at_its_option_or_near_one);
}
