/* CPU time of the search alone: preparing a space, and one ask at several stages of a study. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tiling/core/arithmetic.h"
#include "tiling/tuner/tuner.h"

enum { MAX_TRIALS = 2000, MAX_VALUES = 1000, WORKERS = 32, REPEATS = 20 };

/* Parameters a, b, c and so on, each from 1 to `values`. */
static const struct {
    size_t parameters, values;
    const char *constraint;
} spaces[] = {
    {5, 8, "a * b <= 32"},
    {3, 1000, "a * b <= 65536"},
    {9, 10, "a * b * c <= 256 and d % e == 0"},
    {4, 1000, "a * b * c * d == 720720"},
};

static const struct {
    const char *name;
    size_t trials, pending, histories, count;
} stages[] = {
    {"50 trials", 50, 0, 0, 1},
    {"2,000 trials", MAX_TRIALS, 0, 0, 1},
    {"2,000 trials, 32 pending", MAX_TRIALS, WORKERS, 0, 1},
    {"2,000 trials, 32 picks", MAX_TRIALS, 0, 0, WORKERS},
    {"2,000 trials, 8 histories", MAX_TRIALS, 0, TW_MAX_HISTORIES, 1},
};

static double cpu_ms(void)
{
    return 1000 * (double)clock() / CLOCKS_PER_SEC;
}

static tw_status prepare(tw_arena *arena, size_t index, tw_space *space, const tw_tuner **out_tuner, tw_error *err)
{
    tw_setting values[MAX_VALUES];
    for (size_t i = 0; i < MAX_VALUES; i++)
        values[i] = (tw_setting){TW_SETTING_NUMBER, (double)i + 1};
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i"};
    tw_parameter parameters[TW_COUNT(names)];
    for (size_t i = 0; i < TW_COUNT(names); i++)
        parameters[i] = (tw_parameter){names[i], values, spaces[index].values};
    TW_TRY(tw_space_from_parameters(arena, parameters, spaces[index].parameters, &spaces[index].constraint, 1, space,
                                    err));
    return tw_tuner_prepare(arena, space, out_tuner, err);
}

static tw_status time_space(tw_arena *arena, size_t index, tw_error *err)
{
    tw_space space;
    const tw_tuner *tuner;
    double start = cpu_ms();
    TW_TRY(prepare(arena, index, &space, &tuner, err));
    printf("%zu^%zu combinations, %s\n  %-28s %7.2f ms\n", spaces[index].values, spaces[index].parameters,
           spaces[index].constraint, "prepare", cpu_ms() - start);

    tw_tuner_picks points, picks;
    TW_TRY(tw_tuner_propose(tuner, arena, &(tw_tuner_query){.count = MAX_TRIALS + WORKERS}, &points, err));
    tw_outcome *observations = TW_NEW(arena, tw_outcome, MAX_TRIALS);
    if (!observations || points.count < MAX_TRIALS + WORKERS)
        return tw_fail(err, TW_INTERNAL, "too few points, or no memory");
    for (size_t i = 0; i < MAX_TRIALS; i++) {
        observations[i] = (tw_outcome){points.points[i], 1};
        for (size_t p = 0; p < space.parameter_count; p++)
            observations[i].time_us += fabs(log((points.points[i].levels[p] + 1) / 5.0));
    }
    tw_history histories[TW_MAX_HISTORIES];
    for (size_t i = 0; i < TW_MAX_HISTORIES; i++)
        histories[i] = (tw_history){observations, MAX_TRIALS};

    for (size_t s = 0; s < TW_COUNT(stages); s++) {
        tw_tuner_query query = {0,
                                stages[s].count,
                                observations,
                                stages[s].trials,
                                points.points + MAX_TRIALS,
                                stages[s].pending,
                                histories,
                                stages[s].histories};
        start = cpu_ms();
        for (; query.seed < REPEATS; query.seed++)
            TW_TRY(tw_tuner_propose(tuner, arena, &query, &picks, err));
        printf("  %-28s %7.2f ms\n", stages[s].name, (cpu_ms() - start) / REPEATS);
    }
    return TW_OK;
}

int main(void)
{
    tw_error err;
    tw_status status = TW_OK;
    for (size_t i = 0; i < TW_COUNT(spaces) && status == TW_OK; i++) {
        tw_arena arena = {0};
        status = time_space(&arena, i, &err);
        tw_arena_deinit(&arena);
    }
    if (status != TW_OK)
        fprintf(stderr, "%s\n", err.message);
    return status == TW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
