/* The fastest options of a study's series, and which of them noise leaves undecided. */
#ifndef TW_SERVICE_STUDIES_LEADERS_H
#define TW_SERVICE_STUDIES_LEADERS_H

#include "server/service/service.h"
#include "server/store/studies.h"

#define TW_MAX_LEADERS 4

typedef struct {
    tw_measured items[TW_MAX_LEADERS]; /* Fastest first. Never the vendor's kernel, or a config that was ever wrong. */
    size_t count;
    bool is_tied[TW_MAX_LEADERS]; /* With the first, within the noise. */
    double noise;                 /* The typical deviation of a sample, as a fraction; 0 if none has been seen. */
} tw_leaders;

tw_status tw_leaders_find(tw_service *service, const tw_series *series, tw_leaders *out_leaders, tw_error *err);

/* The most that `tw_leaders_repeats` gives. */
#define TW_MAX_REPEATS_EACH 4
#define TW_MAX_REPEATS (TW_MAX_LEADERS * TW_MAX_REPEATS_EACH)

/* The configs that the part should yet measure again, the least measured first. One may come more than once. */
tw_status tw_leaders_repeats(tw_service *service, const tw_study_part *part, tw_remeasure policy,
                             const char *out_configs[TW_MAX_REPEATS], size_t *out_count, tw_error *err);

#endif
