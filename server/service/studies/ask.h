/* Leasing a study's next trials. */
#ifndef TW_SERVICE_STUDIES_ASK_H
#define TW_SERVICE_STUDIES_ASK_H

#include "server/service/service.h"
#include "server/store/trials.h"

typedef struct {
    tw_trial_list trials;
    int64_t lease_ms;
    bool is_done;
    double wait_s; /* 0 unless others hold all that is left: then, when to ask again. */
} tw_ask_answer;

/* For a worker. */
tw_status tw_study_ask(tw_service *service, int64_t study, const tw_lease_request *request, tw_ask_answer *out_answer,
                       tw_error *err);

#endif
