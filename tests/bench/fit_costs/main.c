/*
 * Usage: bench-fit_costs [--attention] TIMINGS_FOLDER [COEFFICIENTS_FILE]
 *
 * Fits the cost model, prints its accuracy on rows that it was not fitted to, and writes the coefficients as C.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "platform/generation.h"
#include "tests/bench/fit_costs/attention.h"
#include "tests/bench/fit_costs/fit.h"
#include "tiling/core/arithmetic.h"
#include "tiling/evidence/accuracy.h"

#define FOLDS 5

enum { V1, V2, GENERATION_COUNT };

typedef struct {
    tw_arena arena;
    timings files[TW_UNIT_COUNT], tiled; /* matmul.csv and vector.csv; then tiled.csv, which is only a check. */
    double *ratios[TW_UNIT_COUNT];       /* Of each row: predicted over measured, by a fit that did not see it. */
    tw_coefficients fitted[GENERATION_COUNT];
} study;

static int generation_of(const timing *row)
{
    return row->target.generation->coefficients == &tw_v1_coefficients ? V1 : V2;
}

/* V1's cube is fitted on one machine's grid, so that the other sources can check it. V2 has only one source. */
static bool is_fitted_to(const timing *row)
{
    return !row->is_matmul || timing_is_in_grid(row) || generation_of(row) == V2;
}

/* Fits to all folds but `held_out`, which may be FOLDS for none. */
static tw_status fit_without(study *s, tw_unit unit, int generation, size_t held_out, tw_coefficients *coefficients,
                             tw_error *err)
{
    const fit_terms *terms = &fit_terms_of[unit];
    fit_rows rows = {0};

    for (size_t i = 0; i < s->files[unit].rows.count; i++) {
        const timing *row = &s->files[unit].rows.items[i];
        if (generation_of(row) == generation && is_fitted_to(row) && timing_fold(row, FOLDS) != held_out)
            *TW_PUSH(&s->arena, &rows) = row;
    }
    for (size_t i = 0; i < terms->count; i++) {
        const fit_term *term = &terms->items[i];
        /* V2's eight matmuls cannot fix every term, so they start from what V1's grid gave. */
        bool follows_v1 = generation == V2 && unit == TW_UNIT_CUBE && fit_is_free(term);
        *fit_value(coefficients, term) = follows_v1 ? *fit_value(&s->fitted[V1], term) : term->start[generation];
    }
    return fit(terms, &rows, coefficients, err);
}

/* Predicts the rows of fold `held_out`; for FOLDS, the rows that no fit sees. */
static tw_status predict_fold(study *s, tw_unit unit, int generation, size_t held_out,
                              const tw_coefficients *coefficients, tw_error *err)
{
    for (size_t i = 0; i < s->files[unit].rows.count; i++) {
        const timing *row = &s->files[unit].rows.items[i];
        tw_option option;
        if (generation_of(row) != generation || (is_fitted_to(row) ? timing_fold(row, FOLDS) : FOLDS) != held_out)
            continue;
        TW_TRY(timing_predict(row, coefficients, NULL, &option, err));
        s->ratios[unit][i] = option.prediction.time_us / row->time_us;
    }
    return TW_OK;
}

typedef bool row_filter(const timing *row, const timing *like);

static bool any_row(const timing *row, const timing *like)
{
    return row->is_matmul == like->is_matmul;
}

static bool same_source(const timing *row, const timing *like)
{
    return strcmp(row->source, like->source) == 0 && strcmp(row->soc, like->soc) == 0 &&
           (!row->is_matmul || tw_dtype_bytes(row->matmul.dtype) == tw_dtype_bytes(like->matmul.dtype));
}

/* What a user's own machine is most like: the generation's rows outside the one large grid. */
static bool sets_range(const timing *row, const timing *like)
{
    return generation_of(row) == generation_of(like) && !timing_is_in_grid(row) && !row->is_quantised_first &&
           (!row->is_matmul || row->matmul.dtype != TW_FLOAT32);
}

static tw_accuracy accuracy_of(study *s, tw_unit unit, row_filter *takes, const timing *like)
{
    const timings *file = &s->files[unit];
    double *ratios = TW_NEW(&s->arena, double, file->rows.count);
    size_t count = 0;

    for (size_t i = 0; i < file->rows.count; i++) {
        if (takes(&file->rows.items[i], like))
            ratios[count++] = s->ratios[unit][i];
    }
    return tw_accuracy_of(ratios, count);
}

static tw_status fit_unit(study *s, tw_unit unit, int generation, tw_error *err)
{
    tw_coefficients *coefficients = &s->fitted[generation];
    const timing *like = s->files[unit].rows.items;

    for (size_t held_out = 0; held_out <= FOLDS; held_out++) {
        TW_TRY(fit_without(s, unit, generation, held_out, coefficients, err));
        TW_TRY(predict_fold(s, unit, generation, held_out, coefficients, err));
    }
    while (generation_of(like) != generation)
        like++;
    coefficients->units[unit].spread = accuracy_of(s, unit, sets_range, like).spread;
    return TW_OK;
}

static void print_accuracy(const char *source, const char *soc, const char *note, const tw_accuracy *accuracy)
{
    printf("| %s | %s | %s | %zu | %.1f%% | %.1f%% | %.2f |\n", source, soc, note, accuracy->count,
           100 * accuracy->median_error, 100 * accuracy->p90_error, accuracy->median_ratio);
}

static void print_unit(study *s, tw_unit unit)
{
    static const char *const widths[] = {[1] = "int8", [2] = "16-bit", [4] = "float32"};
    const timing *rows = s->files[unit].rows.items;

    printf("\n| %s | Chip | Rows are | Rows | Median error | 90th percentile | Predicted / measured |\n"
           "|---|---|---|---|---|---|---|\n",
           unit == TW_UNIT_CUBE ? "Matmul source" : "Vector source");
    for (size_t i = 0; i < s->files[unit].rows.count; i++) {
        size_t first = 0;
        while (!same_source(&rows[first], &rows[i]))
            first++;
        if (first < i)
            continue;
        tw_accuracy accuracy = accuracy_of(s, unit, same_source, &rows[i]);
        const char *use = is_fitted_to(&rows[i]) ? "cross-validated" : "never fitted";
        if (rows[i].is_matmul)
            use = tw_arena_printf(&s->arena, "%s, %s", widths[tw_dtype_bytes(rows[i].matmul.dtype)], use);
        print_accuracy(rows[i].source, rows[i].soc, use, &accuracy);
    }
    if (unit == TW_UNIT_VECTOR) {
        tw_accuracy accuracy = accuracy_of(s, unit, any_row, rows);
        print_accuracy("all", "all", "cross-validated", &accuracy);
        printf("\nVector rows left out, for want of a graph: %zu\n", s->files[unit].skipped);
    }
}

static tw_status print_sweeps(const study *s, tw_error *err)
{
    double log_sum = 0, worst = 0, sweeps = 0;

    printf("\n| Tile sweep (M K N) | Tiles | Our pick / the best |\n|---|---|---|\n");
    for (size_t first = 0, count; first < s->tiled.rows.count; first += count) {
        const timing *row = &s->tiled.rows.items[first];
        double regret;
        TW_TRY(timings_sweep_regret(&s->tiled, first, &s->fitted[generation_of(row)], &count, &regret, err));
        printf("| %s | %zu | %.3f |\n", row->sweep, count, regret);
        log_sum += log(regret);
        worst = fmax(worst, regret);
        sweeps++;
    }
    printf("\nGeometric mean %.3f, worst %.3f. Rows left out, as no config says what they vary: %zu\n",
           exp(log_sum / sweeps), worst, s->tiled.skipped);
    return TW_OK;
}

static void write_generation(FILE *out, tw_coefficients *coefficients, int number)
{
    static const char *const unit_names[] = {"TW_UNIT_CUBE", "TW_UNIT_VECTOR"};

    fprintf(out, "\nconst tw_coefficients tw_v%d_coefficients = {\n", number);
    for (tw_unit unit = 0; unit < TW_UNIT_COUNT; unit++) {
        const fit_terms *terms = &fit_terms_of[unit];
        fprintf(out, "    .units[%s].spread = %.3g,\n", unit_names[unit], coefficients->units[unit].spread);
        for (size_t i = 0; i < terms->count; i++)
            fprintf(out, "    .%s = %.3g,\n", terms->items[i].name, *fit_value(coefficients, &terms->items[i]));
    }
    fprintf(
        out,
        "    .has_float8 = %s,\n    .attention = TW_V%d_ATTENTION,\n    .instructions = &tw_v%d_instructions,\n};\n",
        coefficients->has_float8 ? "true" : "false", number, number);
}

static tw_status write_coefficients(study *s, const char *path, tw_error *err)
{
    FILE *out = fopen(path, "w");

    if (!out)
        return tw_fail(err, TW_INTERNAL, "cannot write %s", path);
    fputs("/* Written by scripts/fit-costs. To change a value, change its row in tests/bench/fit_costs/terms.c. */\n"
          "#include \"platform/attention_coefficients.h\"\n"
          "#include \"platform/generation.h\"\n#include \"platform/instructions.h\"\n",
          out);
    write_generation(out, &s->fitted[V1], 1);
    write_generation(out, &s->fitted[V2], 2);
    return fclose(out) == 0 ? TW_OK : tw_fail(err, TW_INTERNAL, "cannot write %s", path);
}

static tw_status run(study *s, const char *folder, const char *output, tw_error *err)
{
    static const char *const names[] = {[TW_UNIT_CUBE] = "matmul.csv", [TW_UNIT_VECTOR] = "vector.csv"};
    /* The vector cores go first, because the int8 grid times one of their kernels before each product. */
    static const tw_unit order[] = {TW_UNIT_VECTOR, TW_UNIT_CUBE};

    TW_TRY(timings_read(&s->arena, folder, "tiled.csv", &s->tiled, err));
    for (size_t i = 0; i < TW_COUNT(order); i++) {
        tw_unit unit = order[i];
        TW_TRY(timings_read(&s->arena, folder, names[unit], &s->files[unit], err));
        s->ratios[unit] = TW_NEW(&s->arena, double, s->files[unit].rows.count);
        TW_TRY(fit_unit(s, unit, V1, err));
        TW_TRY(fit_unit(s, unit, V2, err));
        print_unit(s, unit);
    }
    tw_accuracy calibrated;
    TW_TRY(timings_calibrate_grid(&s->arena, &s->files[TW_UNIT_CUBE], s->ratios[TW_UNIT_CUBE], &calibrated, err));
    printf("\nThe grid after calibration on it, on held-out shapes: median error %.1f%%, 90th percentile %.1f%%\n",
           100 * calibrated.median_error, 100 * calibrated.p90_error);
    TW_TRY(print_sweeps(s, err));
    return output ? write_coefficients(s, output, err) : TW_OK;
}

int main(int argc, char **argv)
{
    study s = {.fitted = {tw_v1_coefficients, tw_v2_coefficients}};
    tw_error err;

    bool is_attention = argc > 1 && strcmp(argv[1], "--attention") == 0;
    if (argc < 2 + is_attention || argc > 3 + is_attention) {
        fprintf(stderr, "usage: %s [--attention] TIMINGS_FOLDER [COEFFICIENTS_FILE]\n", argv[0]);
        return 2;
    }
    tw_status status = is_attention ? fit_attention(&s.arena, argv[2], argv[3], &err) : run(&s, argv[1], argv[2], &err);
    if (status != TW_OK)
        fprintf(stderr, "%s %s\n", err.path, err.message);
    tw_arena_deinit(&s.arena);
    return status != TW_OK;
}
