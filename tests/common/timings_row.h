/* One line of a timings file, for the files that turn it into a workload. */
#ifndef TW_TESTS_TIMINGS_ROW_H
#define TW_TESTS_TIMINGS_ROW_H

#include "tests/common/timings.h"

typedef TW_LIST(const char *) timings_cells;

typedef struct {
    timings_cells header, cells;
} timings_row;

/* "" if the file has no such column. */
const char *timings_cell(const timings_row *row, const char *column);
int64_t timings_number(const timings_row *row, const char *column);
/* The value of `key` in the column "attrs", or NULL. */
const char *timings_attr(tw_arena *arena, const timings_row *row, const char *key);
/* By the files' short names, such as "bf16". */
tw_dtype timings_dtype(const char *name);

/* The graph that a row of vector.csv computes. TW_UNSUPPORTED for an operator with no recipe. */
tw_status timings_vector_workload(tw_arena *arena, const timings_row *row, tw_workload *out_workload, tw_error *err);
/* The operator that a row of attention.csv times. */
tw_status timings_attention_workload(tw_arena *arena, const timings_row *row, tw_workload *out_workload, tw_error *err);

/* Gives a row its kernels and its kind, where `timings_read` has filled in the rest. */
typedef tw_status timings_reader(tw_arena *arena, const timings_row *row, timing *out, tw_error *err);
timings_reader timings_read_int8, timings_read_weight_only, timings_read_grouped, timings_read_expert_layer,
    timings_read_collective, timings_read_sort;

#endif
