/* The space that a study searches, prepared once, and the way between its points and stored configs. */
#ifndef TW_SERVICE_STUDIES_SPACE_H
#define TW_SERVICE_STUDIES_SPACE_H

#include "server/service/service.h"
#include "server/service/subject.h"
#include "server/store/study_evidence.h"
#include "tiling/tuner/tuner.h"

typedef struct {
    tw_space space;
    const tw_tuner *tuner;
    const char **configs; /* For a planned workload or a program, the config of each row; otherwise NULL. */
    tw_map rows;          /* For a program, the row of each config. */
    uint64_t serial;      /* Tells this build from any other: a new calibration can change what a survey lists. */
} tw_study_space;

/* Both give a space that is good until the service ends. A subject that has none is refused, with the reason. */
tw_status tw_study_space_of_subject(tw_service *service, const tw_subject *subject, const tw_study_part *part,
                                    const tw_study_space **out_space, tw_error *err);
tw_status tw_study_space_of_part(tw_service *service, const tw_study_part *part, const tw_study_space **out_space,
                                 tw_error *err);

/* The canonical config at a point. NULL when memory runs out. */
const char *tw_study_space_config(const tw_study_space *space, tw_arena *arena, const tw_point *point);

/* Stored configs as points. Set the first three fields, and pass it to the store with `tw_placement_visit`. */
typedef struct {
    const tw_study_space *space;
    tw_arena *arena;
    bool is_loose; /* A tile that the space lacks counts as the nearest one, instead of being left out. */
    TW_LIST(tw_outcome) observations;
    TW_LIST(tw_point) pending;
} tw_placement;

tw_evidence_visitor tw_placement_visit;

#endif
