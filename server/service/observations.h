/* A platform's stored results, each beside what the built-in model predicts for it. */
#ifndef TW_SERVICE_OBSERVATIONS_H
#define TW_SERVICE_OBSERVATIONS_H

#include "platform/platform.h"
#include "server/store/db.h"
#include "tiling/evidence/calibration.h"

typedef TW_LIST(tw_observation) tw_observations;

/*
 * The medians of the fastest few configs of each recent workload, for each backend in its current environment. The
 * vendor's kernel stands beside ascendc's best option. A workload's newest impossible time is there as an outlier, so
 * that the report shows it. An observation's `workload` is the stored workload's number.
 */
tw_status tw_observations_gather(tw_db *db, tw_arena *arena, const tw_platform *platform,
                                 tw_observations *out_observations, tw_error *err);

#endif
