/*
 * Replays the search on exhaustively measured spaces, and prints the trials that it needs to come within 5% of the
 * best time. Each file is KERNEL-DEVICE.csv.gz: a column for each parameter, then a time that is empty for a failure.
 */
#include <getopt.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tiling/core/order.h"
#include "tiling/core/random.h"
#include "tiling/tuner/tuner.h"

#define USAGE                                                                                          \
    "usage: bench-replay [-n SEEDS] [-s FIRST_SEED] [-c CAP] [-b BATCH] [-w HISTORY] FILE.csv.gz...\n" \
    "HISTORY is 100 trials from each other device with the same kernel: tuned, random or reversed.\n"  \
    "Or it is prior: all the times of another device stand in for a cost model.\n"

enum { HISTORY_TRIALS = 100, LOW_CAP = 100, MAX_CAP = 4000, MAX_SEEDS = 1000, MAX_SPACES = 64 };

typedef enum { COLD, TUNED, RANDOM, REVERSED, PRIOR, HISTORY_KINDS } history_kind;
static const char *const history_names[HISTORY_KINDS] = {"none", "tuned", "random", "reversed", "prior"};

typedef struct {
    size_t seeds, first_seed, cap, batch;
    history_kind history;
} settings;

typedef struct {
    const char *name;
    tw_space space;
    const tw_tuner *tuner;
    const double *times; /* By row; 0 for a failure. */
    double best;
    tw_outcome history[HISTORY_TRIALS]; /* What it offers to the other devices under the current seed. */
    double trials[MAX_SEEDS];
    double asks, ask_seconds;
} benchmark;

static void require(bool condition, const char *message)
{
    if (!condition) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static FILE *open_gzip(char *path)
{
    int ends[2];
    pid_t child;
    posix_spawn_file_actions_t actions;
    require(pipe(ends) == 0 && posix_spawn_file_actions_init(&actions) == 0 &&
                posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) == 0 &&
                posix_spawnp(&child, "gzip", &actions, NULL, (char *[]){"gzip", "-dc", "--", path, NULL}, environ) == 0,
            "cannot run gzip");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

static void load(tw_arena *arena, char *path, benchmark *out)
{
    FILE *file = open_gzip(path);
    char line[4096];
    require(file && fgets(line, sizeof line, file), "cannot read a header");
    const char *columns[TW_MAX_PARAMETERS];
    size_t width = 0;
    for (char *at = line, *comma; width < TW_MAX_PARAMETERS && (comma = strchr(at, ',')); at = comma + 1)
        columns[width++] = tw_arena_strndup(arena, at, (size_t)(comma - at));

    TW_LIST(tw_setting) cells = {0};
    TW_LIST(double) times = {0};
    out->best = INFINITY;
    while (fgets(line, sizeof line, file)) {
        char *at = line;
        for (size_t c = 0; c < width; c++, at++) {
            tw_setting *cell = TW_PUSH(arena, &cells);
            require(cell, "out of memory");
            *cell = (tw_setting){TW_SETTING_NUMBER, strtod(at, &at)};
            require(*at == ',', "a row is not all numbers");
        }
        double *time = TW_PUSH(arena, &times);
        require(time, "out of memory");
        if ((*time = strtod(at, NULL)) > 0)
            out->best = fmin(out->best, *time);
    }
    fclose(file);
    int status;
    require(wait(&status) > 0 && status == 0, "gzip failed");

    tw_error err;
    require(tw_space_from_rows(arena, columns, width, cells.items, times.count, &out->space, &err) == TW_OK,
            err.message);
    require(out->space.table.rows.count == times.count, "a row is given twice");
    out->times = times.items;
    out->name = tw_arena_strndup(arena, basename(path), strcspn(basename(path), "."));
}

static bool is_sibling(const benchmark *a, const benchmark *b)
{
    return a != b && strncmp(a->name, b->name, strcspn(b->name, "-") + 1) == 0 &&
           a->space.table.rows.count == b->space.table.rows.count;
}

static void prepare(tw_arena *arena, benchmark *all, size_t count, const settings *s)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t step = 1; step < count && s->history == PRIOR && !all[i].space.prior_us; step++)
            if (is_sibling(&all[i], &all[(i + step) % count]))
                all[i].space.prior_us = all[(i + step) % count].times;
        tw_error err;
        require(tw_tuner_prepare(arena, &all[i].space, &all[i].tuner, &err) == TW_OK, err.message);
    }
}

static tw_outcome measure(const benchmark *b, tw_point point)
{
    size_t row = tw_point_set_find(&b->space.table, point.levels);
    require(b->times && row != TW_NONE, "the search left the space");
    double time = b->times[row];
    return (tw_outcome){point, time, .failed = time == 0};
}

/* Runs a study until a time is at most `goal`, and gives the trials used. */
static size_t run_study(benchmark *b, tw_tuner_query query, size_t cap, double goal, tw_outcome *observations)
{
    query.observations = observations;
    for (;;) {
        tw_arena arena = {0};
        tw_tuner_picks picks;
        tw_error err;
        clock_t start = clock();
        require(tw_tuner_propose(b->tuner, &arena, &query, &picks, &err) == TW_OK, err.message);
        b->ask_seconds += (double)(clock() - start) / CLOCKS_PER_SEC;
        b->asks++;
        bool is_over = picks.count == 0;
        for (size_t i = 0; i < picks.count && !is_over; i++) {
            tw_outcome result = observations[query.observation_count++] = measure(b, picks.points[i]);
            is_over = query.observation_count == cap || (!result.failed && result.time_us <= goal);
        }
        tw_arena_deinit(&arena);
        if (is_over)
            return query.observation_count;
    }
}

static void make_history(benchmark *b, history_kind kind, uint64_t seed)
{
    tw_random random = {seed};
    if (kind == TUNED) {
        run_study(b, (tw_tuner_query){.seed = tw_random_next(&random), .count = 1}, HISTORY_TRIALS, 0, b->history);
        return;
    }
    for (size_t i = 0; i < HISTORY_TRIALS; i++) {
        size_t row = tw_random_next(&random) % b->space.table.rows.count;
        b->history[i] = measure(b, tw_point_set_get(&b->space.table, row));
        if (kind == REVERSED && !b->history[i].failed)
            b->history[i].time_us = 1 / b->history[i].time_us;
    }
}

static void replay_seed(benchmark *all, size_t count, const settings *s, size_t index)
{
    static tw_outcome observations[MAX_CAP];
    uint64_t seed = s->first_seed + index;
    bool has_history = s->history != COLD && s->history != PRIOR;
    for (size_t i = 0; i < count && has_history; i++)
        make_history(&all[i], s->history, seed * MAX_SPACES + i);
    for (benchmark *b = all; b < all + count; b++) {
        tw_history histories[MAX_SPACES];
        tw_tuner_query query = {.seed = seed, .count = s->batch, .histories = histories};
        for (const benchmark *other = all; other < all + count && has_history; other++)
            if (is_sibling(b, other))
                histories[query.history_count++] = (tw_history){other->history, HISTORY_TRIALS};
        b->trials[index] = (double)run_study(b, query, s->cap, 1.05 * b->best, observations);
    }
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1);
    return (sorted[(size_t)floor(place)] + sorted[(size_t)ceil(place)]) / 2;
}

static void report(benchmark *all, size_t count, const settings *s)
{
    double medians = 0, capped = 0, runs = 0;
    printf("%-24s %8s %8s %8s %8s\n", "trials to within 5%", "median", "25%", "75%", "ms/ask");
    for (benchmark *b = all; b < all + count; b++) {
        qsort(b->trials, s->seeds, sizeof *b->trials, tw_compare_doubles);
        double median = quantile(b->trials, s->seeds, 0.5);
        printf("%-24s %8.1f %8.1f %8.1f %8.2f\n", b->name, median, quantile(b->trials, s->seeds, 0.25),
               quantile(b->trials, s->seeds, 0.75), 1000 * b->ask_seconds / b->asks);
        medians += log(median) / (double)count;
        capped += log(fmin(median, LOW_CAP)) / (double)count;
        for (size_t i = 0; i < s->seeds; i++)
            runs += log(b->trials[i]) / (double)(count * s->seeds);
    }
    printf("geometric mean of medians %.1f, capped at %d %.1f, of all runs %.2f (%zu seeds, cap %zu, batch %zu, "
           "history %s)\n",
           exp(medians), LOW_CAP, exp(capped), exp(runs), s->seeds, s->cap, s->batch, history_names[s->history]);
}

static size_t read_count(const char *text, size_t min, size_t max)
{
    char *end;
    size_t value = strtoul(text, &end, 10);
    require(!*end && value >= min && value <= max, USAGE);
    return value;
}

static settings read_settings(int argc, char **argv)
{
    settings s = {.seeds = 25, .first_seed = 1, .cap = 400, .batch = 1};
    for (int option; (option = getopt(argc, argv, "n:s:c:b:w:")) != -1;) {
        require(option != '?', USAGE);
        if (option == 'n')
            s.seeds = read_count(optarg, 1, MAX_SEEDS);
        if (option == 's')
            s.first_seed = read_count(optarg, 0, UINT32_MAX);
        if (option == 'c')
            s.cap = read_count(optarg, 1, MAX_CAP);
        if (option == 'b')
            s.batch = read_count(optarg, 1, MAX_CAP);
        while (option == 'w' && strcmp(optarg, history_names[s.history]) != 0)
            require(++s.history < HISTORY_KINDS, USAGE);
    }
    return s;
}

int main(int argc, char **argv)
{
    settings s = read_settings(argc, argv);
    size_t count = (size_t)(argc - optind);
    require(count > 0 && count <= MAX_SPACES, USAGE);
    tw_arena arena = {0};
    benchmark *all = TW_NEW(&arena, benchmark, count);
    require(all, "out of memory");
    for (size_t i = 0; i < count; i++)
        load(&arena, argv[(size_t)optind + i], &all[i]);
    prepare(&arena, all, count, &s);
    for (size_t index = 0; index < s.seeds; index++)
        replay_seed(all, count, &s, index);
    report(all, count, &s);
    tw_arena_deinit(&arena);
    return 0;
}
