/* How a study is going, summed up in bounded size. */
#ifndef TW_STORE_STUDY_PROGRESS_H
#define TW_STORE_STUDY_PROGRESS_H

#include "server/store/results.h"
#include "server/store/studies.h"

/* A run of results, in order of arrival. */
typedef struct {
    int64_t told;    /* Results so far, this run's included. */
    int64_t last_ms; /* When its last one came. */
    double time_us;  /* The fastest of the run; 0 if all failed. */
    double best_us;  /* The fastest so far; 0 if all have failed. */
} tw_curve_point;

typedef TW_LIST(tw_curve_point) tw_curve;

typedef struct {
    const char *name; /* NULL for those who gave none. */
    int64_t leased, succeeded, failed;
    int64_t last_ms; /* Its latest lease or result. */
} tw_worker;

typedef TW_LIST(tw_worker) tw_worker_list;

/* A study's results. */
typedef struct {
    int64_t standing[TW_RESULT_TIMEOUT + 1]; /* By status. */
    int64_t impossible;                      /* Of those that stand. */
    int64_t retracted;
} tw_told_counts;

/* Leaves out retracted results, and the times of configs that have since given a wrong one. */
tw_status tw_progress_curve(tw_db *db, tw_arena *arena, const tw_study_part *part, int64_t max_points,
                            tw_curve *out_curve, tw_error *err);
/* The most recently active first. */
tw_status tw_progress_workers(tw_db *db, tw_arena *arena, int64_t study, int64_t limit, tw_worker_list *out_workers,
                              tw_error *err);
tw_status tw_progress_told(tw_db *db, int64_t study, tw_told_counts *out_counts, tw_error *err);

#endif
