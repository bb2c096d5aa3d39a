/* Which configs a study measures next, and for which of its workloads. It only reads. */
#ifndef TW_SERVICE_STUDIES_PICKS_H
#define TW_SERVICE_STUDIES_PICKS_H

#include "server/service/service.h"
#include "server/store/studies.h"

typedef struct {
    int64_t part;
    const char *config;
    bool is_repeat;
    tw_backend backend;
} tw_pick;

typedef struct {
    TW_LIST(tw_pick) picks;
    TW_LIST(int64_t) used_up; /* Parts that have nothing left to measure. */
} tw_picks;

/* `count` picks, which the budget must have room for; fewer only if every space is used up. Sets the parts' `best_us`.
 */
tw_status tw_picks_choose(tw_service *service, const tw_study *study, tw_study_parts *parts, int64_t count,
                          tw_picks *out_picks, tw_error *err);

/* What tuning could yet take off one run of the plan. */
double tw_part_headroom_us(const tw_study_part *part);

#endif
