/* One workload's tiling on one chip, on request. Nothing is stored. What these give is good until the service ends. */
#ifndef TW_SERVICE_TILINGS_H
#define TW_SERVICE_TILINGS_H

#include "platform/platform.h"
#include "server/service/service.h"
#include "tiling/kernel/answer.h"
#include "tiling/kernel/registry.h"

/* Do not copy it: the context points at the other members. */
typedef struct {
    tw_workload workload;
    tw_platform platform;
    tw_registry registry;
    tw_backend backend; /* As it was asked for, or TW_NO_BACKEND. The context has the one that was used. */
    tw_tiling_context context;
} tw_tiling_request;

/* What is said of a config. */
typedef struct {
    tw_option option; /* Its config is always set, and the rest if there are no violations. */
    tw_verdict verdict;
    bool has_nearest;
    tw_option nearest; /* The valid config nearest to a refused one. */
} tw_tiling_review;

/* Sets the chip from a platform, from CANN's compile info, or from the one overridden by the other. Either may be NULL.
 */
tw_status tw_service_tiling_chip(tw_service *service, const tw_platform *named, const char *compile_info,
                                 tw_tiling_request *request, tw_error *err);
/* On TW_INFEASIBLE the review says why. Otherwise it holds only the first option's warnings. */
tw_status tw_service_tiling(tw_service *service, tw_tiling_request *request, const tw_question *question,
                            bool is_cached, tw_answer *out_answer, tw_tiling_review *out_review, tw_error *err);
/* Breaking a rule is a violation in the review, and not a failure. With no config it only settles the backend. */
tw_status tw_service_check_tiling(tw_service *service, tw_tiling_request *request, const tw_config *config,
                                  tw_tiling_review *out_review, tw_error *err);

#endif
