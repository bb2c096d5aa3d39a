#include "tests/bench/fit_costs/attention.h"

#include <stdio.h>
#include <string.h>

#include "platform/generation.h"
#include "tests/bench/fit_costs/fit.h"
#include "tiling/core/arithmetic.h"

#define FOLDS 5
#define TERM(member) #member, offsetof(tw_coefficients, attention.member)

/* The grid's harness takes 31 to 65 µs to launch a call, and hides any kernel that is not well above that. */
static const double least_fitted_us = 130, least_reported_us = 300;
/* So that the grid's thousand rows of one head size do not drown the forty that vary it. */
enum { GRID_STRIDE = 3, BENCH_WEIGHT = 2 };

/* Starting values are counts of instructions and the chips' own rates. */
static const fit_term terms[] = {
    {TERM(launch_us), {15, 5}, 2, 30},
    {TERM(task_cycles), {1000, 500}, 50, 10000},
    {TERM(query_cycles), {0.05, 0.02}, 0.002, 0.5},
    {TERM(step_cycles), {500, 300}, 50, 5000},
    {TERM(mmad_cycles), {30, 30}, 5, 120},
    {TERM(score_cycles), {0.12, 0.06}, 0.04, 0.4},
    {TERM(mask_cycles), {0.05, 0.02}, 0.005, 0.08},
    {TERM(result_cycles), {0.05, 0.025}, 0.01, 0.3},
    {TERM(row_cycles), {10, 4}, 1, 100},
    {TERM(tile_cycles), {200, 100}, 30, 1000},
    {TERM(load_bytes_per_cycle), {100, 100}, 30, 256},
    {TERM(key_row_cycles), {3, 2}, 0.2, 20},
    {TERM(page_cycles), {100, 100}, 10, 1000},
    {TERM(one_row_share), {0.8, 0.8}, 0.4, 1},
    {TERM(latent_slowdown), {1.2, 1.2}, 1, 3},
    {TERM(handover_bytes_per_cycle), {64, 128}, 24, 256},
    {TERM(overlap_loss), {0.1, 0.1}, 0.01, 0.8},
    {TERM(hbm_stall), {0.2, 0.2}, 0.02, 1},
    {TERM(hbm_efficiency), {0.85, 0.85}, 0.6, 1},
    {TERM(l2_reach), {2, 2}, 1, 4},
};

static bool is_in_grid(const timing *row)
{
    return strcmp(row->source, "aiconfigurator-npu") == 0;
}

static int generation_of(const timing *row)
{
    return row->target.generation->coefficients == &tw_v2_coefficients;
}

static tw_status fit_without(tw_arena *arena, const timings *all, int generation, size_t held_out, tw_coefficients *c,
                             tw_error *err)
{
    fit_rows rows = {0};

    for (size_t i = 0; i < all->rows.count; i++) {
        const timing *row = &all->rows.items[i];
        int weight = is_in_grid(row) ? row->time_us > least_fitted_us && i % GRID_STRIDE == 0
                     : generation    ? 1
                                     : BENCH_WEIGHT;
        while (generation_of(row) == generation && timing_fold(row, FOLDS) != held_out && weight-- > 0)
            *TW_PUSH(arena, &rows) = row;
    }
    for (size_t i = 0; i < TW_COUNT(terms); i++)
        *fit_value(c, &terms[i]) = terms[i].start[generation];
    return fit(&(fit_terms){terms, TW_COUNT(terms), 25}, &rows, c, err);
}

/* Over the grid's long rows of one phase, or with a NULL phase over the other source's rows of one generation. */
static tw_accuracy report(tw_arena *arena, const timings *all, const double *ratios, const char *phase, int generation)
{
    double *taken = TW_NEW(arena, double, all->rows.count);
    const timing *last = all->rows.items;
    size_t count = 0;

    for (size_t i = 0; i < all->rows.count; i++) {
        const timing *row = &all->rows.items[i];
        if (phase ? is_in_grid(row) && strcmp(row->op, phase) == 0 && row->time_us > least_reported_us
                  : !is_in_grid(row) && generation_of(row) == generation) {
            taken[count++] = ratios[i];
            last = row;
        }
    }
    tw_accuracy accuracy = tw_accuracy_of(taken, count);
    printf("| %s | %s | %s | %zu | %.1f%% | %.1f%% | %.2f |\n", last->source, last->soc, phase ? phase : "all", count,
           100 * accuracy.median_error, 100 * accuracy.p90_error, accuracy.median_ratio);
    return accuracy;
}

static tw_status write_header(const char *path, tw_coefficients fitted[2], tw_error *err)
{
    FILE *out = fopen(path, "w");

    if (!out)
        return tw_fail(err, TW_INTERNAL, "cannot write %s", path);
    fputs(
        "/* Written by scripts/fit-costs. To change a value, change its row in tests/bench/fit_costs/attention.c. */\n"
        "#ifndef TW_PLATFORM_ATTENTION_COEFFICIENTS_H\n#define TW_PLATFORM_ATTENTION_COEFFICIENTS_H\n\n"
        "/* clang-format off */\n",
        out);
    for (int generation = 0; generation < 2; generation++) {
        fprintf(out, "#define TW_V%d_ATTENTION { \\\n", generation + 1);
        for (size_t i = 0; i < TW_COUNT(terms); i++)
            fprintf(out, "    .%s = %.3g, \\\n", terms[i].name, *fit_value(&fitted[generation], &terms[i]));
        fprintf(out, "    .spread = %.3g}\n", fitted[generation].attention.spread);
    }
    fputs("/* clang-format on */\n\n#endif\n", out);
    return fclose(out) == 0 ? TW_OK : tw_fail(err, TW_INTERNAL, "cannot write %s", path);
}

tw_status fit_attention(tw_arena *arena, const char *folder, const char *output, tw_error *err)
{
    tw_coefficients fitted[] = {tw_v1_coefficients, tw_v2_coefficients};
    timings all;

    TW_TRY(timings_read(arena, folder, "attention.csv", &all, err));
    double *ratios = TW_NEW(arena, double, all.rows.count);
    for (size_t held_out = 0; held_out <= FOLDS; held_out++) {
        for (int generation = 0; generation < 2; generation++)
            TW_TRY(fit_without(arena, &all, generation, held_out, &fitted[generation], err));
        for (size_t i = 0; i < all.rows.count; i++) {
            const timing *row = &all.rows.items[i];
            double time_us;
            if (timing_fold(row, FOLDS) != held_out)
                continue;
            TW_TRY(timing_predict_best(row, &fitted[generation_of(row)], NULL, &time_us, err));
            ratios[i] = time_us / row->time_us;
        }
    }
    printf("\n| Attention source | Chip | Phase | Rows | Median error | 90th percentile | Predicted / measured |\n"
           "|---|---|---|---|---|---|---|\n");
    report(arena, &all, ratios, "prefill", 0);
    report(arena, &all, ratios, "decode", 0);
    for (int generation = 0; generation < 2; generation++)
        fitted[generation].attention.spread = report(arena, &all, ratios, NULL, generation).spread;
    return output ? write_header(output, fitted, err) : TW_OK;
}
