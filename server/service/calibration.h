/* Keeps each platform's calibration up to date with its stored results. */
#ifndef TW_SERVICE_CALIBRATION_H
#define TW_SERVICE_CALIBRATION_H

#include "platform/platform.h"
#include "server/service/service.h"
#include "tiling/evidence/calibration.h"

/* One fit of a platform, and the results that it was made from. */
typedef struct {
    const tw_calibration *calibration; /* NULL where the built-in model is as good. */
    const tw_observation *observations;
    size_t observation_count;
    int64_t fitted_ms;
} tw_platform_fit;

/* NULL when memory runs out. */
tw_calibrations *tw_calibrations_open(void);
void tw_calibrations_close(tw_calibrations *all);

/* For a worker: refits each platform whose results have changed, if it is due. */
tw_status tw_service_refit_platforms(tw_service *service, tw_error *err);
/* The platform's current calibration, good for the length of the service; NULL if it has none. It never waits for one.
 */
tw_status tw_service_calibration(tw_service *service, const tw_platform *platform,
                                 const tw_calibration **out_calibration, tw_error *err);
/* For a worker: the same, after any refit that is due. */
tw_status tw_service_fresh_calibration(tw_service *service, const tw_platform *platform,
                                       const tw_calibration **out_calibration, tw_error *err);
/*
 * For a worker: refits now if results have changed and a refit is due, then gives the newest fit, good for the length
 * of the service. It is not current if results have changed since.
 */
tw_status tw_service_platform_fit(tw_service *service, const tw_platform *platform, const tw_platform_fit **out_fit,
                                  bool *out_is_current, tw_error *err);

#endif
