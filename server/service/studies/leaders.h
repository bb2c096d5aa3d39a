/* Which of a study's leaders to measure again. */
#ifndef TW_SERVICE_STUDIES_LEADERS_H
#define TW_SERVICE_STUDIES_LEADERS_H

#include "server/service/judge.h"
#include "server/store/studies.h"

/* The first leaders, which a study shows and measures again. */
#define TW_STUDY_LEADERS 4

typedef struct {
    const char *config;
    tw_backend backend;
} tw_repeat;

/* The most that `tw_leaders_repeats` gives. */
#define TW_MAX_REPEATS_EACH 4
#define TW_MAX_REPEATS (TW_STUDY_LEADERS * TW_MAX_REPEATS_EACH)

/* The configs that the part should yet measure again, the least measured first. One may come more than once. */
tw_status tw_leaders_repeats(tw_service *service, const tw_study_part *part, tw_remeasure policy,
                             tw_repeat out_repeats[TW_MAX_REPEATS], size_t *out_count, tw_error *err);

#endif
