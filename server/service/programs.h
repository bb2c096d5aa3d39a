/* PyPTO programs: custom workloads whose spaces follow from a script. What these give is good until the service ends.
 */
#ifndef TW_SERVICE_PROGRAMS_H
#define TW_SERVICE_PROGRAMS_H

#include "server/formats/program/terms.h"
#include "server/service/judge.h"
#include "server/service/subject.h"
#include "server/store/programs.h"
#include "tiling/program/review.h"

/* Do not copy it: its subject points into itself. */
typedef struct {
    tw_subject subject;
    int64_t script;
    tw_tunable tunable;
    const char *written; /* The config of the script as it is written. */
} tw_known_program;

/* For a worker. From the members "platform", "capture", "pins" and "parameters". */
tw_status tw_service_program_add(tw_service *service, const cJSON *json, tw_known_program *out_program, tw_error *err);
/* Reads a script into a program whose subject is set: the latest for 0. TW_NOT_FOUND if there is none. */
tw_status tw_service_program_load(tw_service *service, int64_t script, tw_known_program *program, tw_error *err);
/* A workload's latest script, or NULL if it is no program. */
tw_status tw_service_program_find(tw_service *service, int64_t workload, const tw_tunable **out_tunable, tw_error *err);
/* With `is_simulated`, its predictions are of the simulator's times. */
tw_status tw_service_program_review(tw_service *service, const tw_known_program *program, bool is_simulated,
                                    tw_program_review *out_review, tw_error *err);

typedef struct {
    const char *config; /* NULL for a best, if nothing has a time. */
    tw_measured measured;
    const char *timelines; /* As from `tw_timelines_read`, or NULL. */
} tw_program_option;

typedef struct {
    tw_program_option written;
    tw_program_option best; /* The fastest that the script can be patched to, given its pins. */
    bool is_gain;           /* The best is the faster, and by more than noise if there are the samples to tell. */
} tw_program_standing;

tw_status tw_service_program_standing(tw_service *service, const tw_known_program *program, const tw_inquiry *inquiry,
                                      tw_program_standing *out_standing, tw_error *err);
/* For a worker. `timelines` are from `tw_timelines_read`. */
tw_status tw_service_program_keep_trace(tw_service *service, const tw_trace_key *key, const char *timelines,
                                        tw_error *err);

#endif
