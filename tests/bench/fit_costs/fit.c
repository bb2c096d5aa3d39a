/*
 * Every few rounds search each row's best config, and each round takes one damped Gauss-Newton step on the logarithms
 * of the coefficients with those configs held. At a best config the two slopes agree, so no search runs inside the
 * step.
 */
#include "tests/bench/fit_costs/fit.h"

#include <math.h>

/* Rows count for ever less as their error in log time passes this (Cauchy's loss), so odd ones do not lead. */
static const double typical_error = 0.05;
/* The pull of a coefficient's starting value, against that of one row which depends on it alone. */
static const double prior_weight = 0.004;
static const double slope_step = 0.03;
static const double largest_step = 0.3;
enum { ROUNDS_A_SEARCH = 4 };

/* The normal equations, with the right-hand side as their last column. */
typedef double equations[MAX_TERMS][MAX_TERMS + 1];

static tw_status add_row(const fit_terms *terms, const timing *row, const tw_config *configs,
                         const tw_coefficients *coefficients, equations sums, tw_error *err)
{
    double slopes[MAX_TERMS + 1] = {0};
    double best_us, moved_us;

    TW_TRY(timing_predict(row, coefficients, configs, &best_us, err));
    for (size_t i = 0; i < terms->count; i++) {
        if (!fit_is_free(&terms->items[i]))
            continue;
        tw_coefficients trial = *coefficients;
        *fit_value(&trial, &terms->items[i]) *= exp(-slope_step);
        TW_TRY(timing_predict(row, &trial, configs, &moved_us, err));
        slopes[i] = log(best_us / moved_us) / slope_step;
    }
    double error = slopes[terms->count] = log(row->time_us / best_us);
    double weight = 1 / (1 + error * error / (typical_error * typical_error));
    for (size_t i = 0; i < terms->count; i++) {
        for (size_t j = 0; j <= terms->count; j++)
            sums[i][j] += weight * slopes[i] * slopes[j];
    }
    return TW_OK;
}

/* Gauss-Jordan. The matrix is positive definite, so it needs no pivoting. Unknowns that are held come out 0. */
static void solve(const equations sums, size_t count, const bool *is_held, double *out_steps)
{
    equations a;

    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j <= count; j++)
            a[i][j] = is_held[i] ? i == j : sums[i][j];
    }
    for (size_t pivot = 0; pivot < count; pivot++) {
        for (size_t i = 0; i < count; i++) {
            double factor = i == pivot ? 0 : a[i][pivot] / a[pivot][pivot];
            for (size_t j = 0; j <= count; j++)
                a[i][j] -= factor * a[pivot][j];
        }
    }
    for (size_t i = 0; i < count; i++)
        out_steps[i] = a[i][count] / a[i][i];
}

/* A term that stands at a limit, and would step past it, is held there while the others are solved for. */
static void take_step(const fit_terms *terms, const equations sums, tw_coefficients *coefficients)
{
    bool is_held[MAX_TERMS] = {0}, held_more = true;
    double steps[MAX_TERMS], longest = largest_step;

    while (held_more) {
        solve(sums, terms->count, is_held, steps);
        held_more = false;
        for (size_t i = 0; i < terms->count; i++) {
            const fit_term *term = &terms->items[i];
            double value = *fit_value(coefficients, term);
            if (fit_is_free(term) && ((value <= term->least && steps[i] < 0) || (value >= term->most && steps[i] > 0)))
                held_more = is_held[i] = true;
        }
    }
    for (size_t i = 0; i < terms->count; i++)
        longest = fmax(longest, fabs(steps[i]));
    for (size_t i = 0; i < terms->count; i++) {
        const fit_term *term = &terms->items[i];
        double *value = fit_value(coefficients, term);
        if (fit_is_free(term))
            *value = fmin(fmax(*value * exp(steps[i] * largest_step / longest), term->least), term->most);
    }
}

static tw_status run_rounds(const fit_terms *terms, const fit_rows *rows, timing_configs *configs,
                            tw_coefficients *coefficients, tw_error *err)
{
    tw_coefficients start = *coefficients;

    for (int round = 0; round < terms->rounds; round++) {
        equations sums = {0};
        for (size_t i = 0; i < rows->count; i++) {
            double best_us;
            if (round % ROUNDS_A_SEARCH == 0)
                TW_TRY(timing_predict_best(rows->items[i], coefficients, &configs[i], &best_us, err));
            TW_TRY(add_row(terms, rows->items[i], configs[i].items, coefficients, sums, err));
        }
        for (size_t i = 0; i < terms->count; i++) {
            const fit_term *term = &terms->items[i];
            sums[i][i] += 2 * prior_weight; /* Half of this is damping. */
            sums[i][terms->count] += prior_weight * log(*fit_value(&start, term) / *fit_value(coefficients, term));
        }
        take_step(terms, (const double(*)[MAX_TERMS + 1]) sums, coefficients);
    }
    return TW_OK;
}

tw_status fit(const fit_terms *terms, const fit_rows *rows, tw_coefficients *coefficients, tw_error *err)
{
    tw_arena arena = {0};
    timing_configs *configs = TW_NEW(&arena, timing_configs, rows->count);
    tw_status status = configs ? run_rounds(terms, rows, configs, coefficients, err) : tw_fail_memory(err);

    tw_arena_deinit(&arena);
    return status;
}
