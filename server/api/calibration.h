/* Keeps each platform's calibration up to date with its stored results. */
#ifndef TW_API_CALIBRATION_H
#define TW_API_CALIBRATION_H

#include "platform/platform.h"
#include "server/api/call.h"
#include "tiling/op/tiler.h"

/* The platform's current calibration, good for the length of the call; NULL if it has none. */
tw_status tw_api_calibration(tw_call *call, const tw_platform *platform, const tw_calibration **out_calibration,
                             tw_error *err);

#endif
