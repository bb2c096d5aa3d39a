/* What a worker shows on standard error: a bar on a terminal, and a line for each trial in a log. */
#ifndef TW_CLI_TUNE_PROGRESS_H
#define TW_CLI_TUNE_PROGRESS_H

#include "server/formats/json_read.h"

typedef struct {
    bool has_bar;  /* Standard error is a terminal that is ours alone. */
    bool is_quiet; /* Only notes are shown. */
    bool is_bar_drawn;
} tw_progress;

/* A line that stays. */
void tw_progress_note(tw_progress *progress, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* From a study's summary. `outcome` is that of this worker's last trial, or NULL before its first. */
void tw_progress_show(tw_progress *progress, const cJSON *study, const char *outcome);
/* Clears the bar. */
void tw_progress_end(tw_progress *progress);
/* The best config of each workload in a study's report, on standard output. */
void tw_progress_print_outcome(tw_arena *arena, const cJSON *report);

#endif
