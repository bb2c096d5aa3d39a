/* Finds times, and any verdict, in the lines that a benchmark prints. */
#ifndef TW_CLI_TUNE_READING_H
#define TW_CLI_TUNE_READING_H

#include <regex.h>

#include "server/store/results.h"
#include "tiling/core/random.h"

enum { TW_RULE_STATUS, TW_RULE_LABELLED, TW_RULE_WITH_UNIT, TW_RULE_BARE, TW_RULE_USER, TW_RULE_COUNT };

typedef struct {
    regex_t rules[TW_RULE_COUNT];
    size_t rule_count;
    double unit_us; /* For a number that names no unit. */
} tw_time_rules;

/* `pattern` may be NULL. Call `tw_time_rules_deinit` even if it fails. */
tw_status tw_time_rules_init(tw_time_rules *out_rules, const char *pattern, const char *unit, tw_error *err);
void tw_time_rules_deinit(tw_time_rules *rules);

/* What the runs of one trial have printed. Zeroed but for its rules, it is empty. */
typedef struct {
    const tw_time_rules *rules;
    tw_result_status status;
    double samples_us[TW_MAX_SAMPLES]; /* Of more than fit, each is as likely as any other to be here. */
    size_t sample_count;
    int64_t times_read;
    tw_random random;

    /* This run's. */
    bool has_labelled;
    double unlabelled_us;     /* The last time that had no label, */
    bool unlabelled_has_unit; /* though one with a unit outranks a bare number. */
} tw_reading;

/* Takes a `tw_reading *`, so as to be a process's `on_line`. */
void tw_reading_take_line(void *context, const char *line);
/* The same, for a command whose times come from elsewhere: */
void tw_reading_take_status(void *context, const char *line);
/* from here. */
void tw_reading_take_time(tw_reading *reading, double time_us);
/* Ends a run, and says whether it gave a time. */
bool tw_reading_end_run(tw_reading *reading);

#endif
