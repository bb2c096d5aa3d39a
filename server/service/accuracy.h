/* How well a platform's predictions match its stored results. */
#ifndef TW_SERVICE_ACCURACY_H
#define TW_SERVICE_ACCURACY_H

#include "server/service/calibration.h"

#define TW_MAX_ACCURACY_POINTS 500

typedef struct {
    bool is_calibrated;
    int64_t outliers; /* Left out of both errors. */
    tw_accuracy built_in, in_use;
} tw_accuracy_figures;

typedef struct {
    const tw_observation *observation;
    const char *workload_id, *title;
    double predicted_us; /* As today, but by a fit that did not see the result itself. */
} tw_accuracy_point;

typedef struct {
    int64_t fitted_ms;
    bool is_current; /* No result has changed since. */
    tw_accuracy_figures all, families[TW_FAMILY_COUNT];
    TW_LIST(tw_accuracy_point) points; /* An even sample, if there are too many. */
} tw_accuracy_report;

/* For a worker. `backend` may be TW_NO_BACKEND, for the results of both. */
tw_status tw_service_accuracy(tw_service *service, const tw_platform *platform, tw_backend backend,
                              tw_accuracy_report *out_report, tw_error *err);

#endif
