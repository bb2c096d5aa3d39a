/* Configs that leave as Python. What these give is good until the service ends. */
#ifndef TW_SERVICE_EXPORTS_H
#define TW_SERVICE_EXPORTS_H

#include "server/formats/kernel_export.h"
#include "server/formats/tile_export.h"
#include "server/service/judge.h"
#include "server/service/subject.h"

/* A tile for each of the plan's groups, judged by today's rules, however old the plan. */
tw_status tw_service_plan_tiles(tw_service *service, const tw_plan_record *plan, const tw_exported_tile **out_tiles,
                                tw_error *err);
/* The model's `limit` best under PyPTO, less any that gave a wrong result: a tuner only times them. At least one. */
tw_status tw_service_top_tiles(tw_service *service, tw_subject *subject, size_t limit,
                               const tw_exported_tile **out_tiles, size_t *out_count, tw_error *err);
/* The kernel of a config, or with NULL of the one that a plan for PyPTO would take under the inquiry. */
tw_status tw_service_kernel(tw_service *service, tw_subject *subject, const tw_config *config,
                            const tw_inquiry *inquiry, tw_exported_kernel *out_kernel, tw_error *err);

#endif
