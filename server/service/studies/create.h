/* Starting a study, or joining one that has the same settings. */
#ifndef TW_SERVICE_STUDIES_CREATE_H
#define TW_SERVICE_STUDIES_CREATE_H

#include "server/formats/plan_json.h"
#include "server/service/subject.h"
#include "server/store/studies.h"

typedef struct {
    tw_study settings; /* Without the fingerprint, the plan and the platform. */
    const char *env;
    int64_t script;       /* For a program; 0 is its latest. */
    tw_backend backend;   /* With TW_NO_BACKEND, each workload is tuned for the one that a plan takes. */
    bool is_only_backend; /* The kernels of a plan that the backend lacks are left out. */
    bool is_simulated;
    tw_subject *subject;        /* What to tune: this, */
    const tw_plan_record *plan; /* or the kernels of this, from `tw_study_plans`, */
    const char *plan_ids;       /* which was given these. */
} tw_study_request;

/* The first of some plans, whose ids are between commas, with the kernels of them all that a study would tune. */
tw_status tw_study_plans(tw_service *service, const char *ids, tw_plan_record *out_plan, tw_error *err);
/* For a worker. */
tw_status tw_study_create(tw_service *service, const tw_study_request *request, tw_study *out_study, bool *out_is_new,
                          tw_error *err);

#endif
