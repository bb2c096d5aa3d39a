/*
 * A program's space for the tuner. Its sites and settings have far too many combinations to list, and few of them are
 * any good, so the space is a table of choices that are predicted to be fast and that differ in many places at once.
 */
#ifndef TW_PROGRAM_SURVEY_H
#define TW_PROGRAM_SURVEY_H

#include "tiling/program/model.h"
#include "tiling/tuner/space.h"

#define TW_MAX_USER_PARAMETERS 16

typedef struct {
    const tw_parameter
        *parameters; /* The user's own, which the model knows nothing of. Each first value is as written. */
    size_t parameter_count;
    bool is_simulated; /* For the simulator. The chip's rows include its, so that its times can serve as history. */
} tw_survey_terms;

typedef struct {
    tw_program_choice choice;
    tw_level levels[TW_MAX_USER_PARAMETERS]; /* Of the user's parameters. */
    double time_us;
} tw_survey_row;

typedef TW_LIST(tw_survey_row) tw_survey_rows;

/* The same terms give the same rows, of which the first is as written. Those live in `scratch`. */
tw_status tw_program_survey(const tw_program *program, const tw_target *target, const tw_survey_terms *terms,
                            tw_arena *arena, tw_arena *scratch, tw_space *out_space, tw_survey_rows *out_rows,
                            tw_error *err);

#endif
