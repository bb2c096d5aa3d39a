/* Holds a time against what the chip can do and what the model expects. */
#ifndef TW_SERVICE_PLAUSIBILITY_H
#define TW_SERVICE_PLAUSIBILITY_H

#include "server/service/subject.h"

/* Start from `{subject}`. It searches at most once, and only for a time that sizes alone cannot clear. */
typedef struct {
    const tw_subject *subject;
    double clear_us; /* No floor is above it; 0 until it is known. */
    double cube_peak_us;
    bool has_searched;
    double floor_us, best_us;
} tw_yardstick;

/* `predicted_us` is that of the config, or 0 if it has none. Where nothing is predicted, every time is plausible. */
tw_plausibility tw_yardstick_judge(tw_yardstick *yardstick, double time_us, double predicted_us);
/* The time that a result is judged by: the lower median of its samples, or 0 for a failure. */
tw_status tw_judged_time(tw_arena *arena, const tw_result *result, double *out_time_us, tw_error *err);
/* Tells a user what is wrong with a time that was just found not to be plausible. NULL when memory runs out. */
const char *tw_yardstick_explain(const tw_yardstick *yardstick, tw_arena *arena, tw_plausibility plausibility,
                                 double time_us);

#endif
