/* Keeps each platform's calibration up to date with its stored results. */
#ifndef TW_API_CALIBRATION_H
#define TW_API_CALIBRATION_H

#include "platform/platform.h"
#include "server/api/call.h"
#include "tiling/evidence/calibration.h"

/* One fit of a platform, and the results that it was made from. */
typedef struct {
    const tw_calibration *calibration; /* NULL where the built-in model is as good. */
    const tw_observation *observations;
    size_t observation_count;
    int64_t fitted_ms;
} tw_platform_fit;

/* The platform's current calibration, good for the length of the call; NULL if it has none. It never waits for one. */
tw_status tw_api_calibration(tw_call *call, const tw_platform *platform, const tw_calibration **out_calibration,
                             tw_error *err);
/*
 * For a worker: refits now if results have changed and a refit is due, then gives the newest fit, good for the length
 * of the call. It is not current if results have changed since.
 */
tw_status tw_api_platform_fit(tw_call *call, const tw_platform *platform, const tw_platform_fit **out_fit,
                              bool *out_is_current, tw_error *err);

#endif
