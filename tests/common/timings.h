/*
 * Kernel times that others measured on Ascend chips (the folder `ascend-timings`, which the project does not hold),
 * read as workloads that the tilers can predict. For the accuracy tests and the program that fits the coefficients.
 */
#ifndef TW_TESTS_TIMINGS_H
#define TW_TESTS_TIMINGS_H

#include "tiling/evidence/accuracy.h"
#include "tiling/kernel/tiler.h"

#define TIMING_MAX_KERNELS 5

typedef struct {
    const char *source, *soc, *op, *dtype;
    const char *kind;    /* Tells apart the rows of one source that are reported apart. */
    const char *problem; /* Equal for rows that time the same shapes. */
    const char *sweep;   /* In tiled.csv: equal for rows that differ only in their tile. Else NULL. */
    tw_target target;
    tw_workload kernels[TIMING_MAX_KERNELS]; /* That the time covers. None for a plain `matmul`. */
    size_t kernel_count;
    tw_matmul matmul;
    const tw_config *config; /* NULL if the vendor's library chose, which we compare with our best option. */
    double time_us;
} timing;

typedef struct {
    TW_LIST(timing) rows;
    size_t skipped; /* Rows that no workload of ours describes. */
} timings;

/* Reads one of the folder's files. */
tw_status timings_read(tw_arena *arena, const char *folder, const char *file, timings *out_timings, tw_error *err);

/* One for each of a row's kernels. */
typedef struct {
    tw_config items[TIMING_MAX_KERNELS];
} timing_configs;

/* The predicted time under `configs`. NULL coefficients are the built-in ones. */
tw_status timing_predict(const timing *row, const struct tw_coefficients *coefficients, const tw_config *configs,
                         double *out_us, tw_error *err);
/* The same under each kernel's best option. `out_configs` may be NULL. */
tw_status timing_predict_best(const timing *row, const struct tw_coefficients *coefficients,
                              timing_configs *out_configs, double *out_us, tw_error *err);
/* Whether it belongs to the bfloat16 grid that the cube's coefficients are fitted on. */
bool timing_is_in_grid(const timing *row);
/* One of `folds`, the same for all rows of a problem. */
size_t timing_fold(const timing *row, size_t folds);

/*
 * Calibrates on the grid, and gives the error of each row as predicted by a calibration that did not see it.
 * `ratios` holds the built-in prediction over the measurement, for every row of `matmuls`.
 */
tw_status timings_calibrate_grid(tw_arena *arena, const timings *matmuls, const double *ratios,
                                 tw_accuracy *out_accuracy, tw_error *err);
/* For the sweep that starts at row `first`: the measured time of the tile that we predict fastest, over the best. */
tw_status timings_sweep_regret(const timings *tiled, size_t first, const struct tw_coefficients *coefficients,
                               size_t *out_count, double *out_regret, tw_error *err);

#endif
