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
/* With `is_simulated`, its predictions are of the simulator's times. */
tw_status tw_service_program_review(tw_service *service, const tw_known_program *program, bool is_simulated,
                                    tw_program_review *out_review, tw_error *err);
/* The fastest config that the script can be patched to, given its pins. Its config is NULL if none has a time. */
tw_status tw_service_program_best(tw_service *service, const tw_known_program *program, const tw_series *series,
                                  tw_measured *out_best, tw_error *err);

#endif
