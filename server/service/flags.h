/* The reasons to look again at a choice. */
#ifndef TW_SERVICE_FLAGS_H
#define TW_SERVICE_FLAGS_H

#include "server/service/service.h"
#include "server/store/proposals.h"

/* How a choice has fared since it was last approved. */
typedef struct {
    const char *detail; /* NULL unless it has become slower, or fails. */
    tw_series series;   /* Where. */
    bool is_slower;
} tw_regression;

/* None for a proposal that is not the choice. */
tw_status tw_choice_find_flags(tw_service *service, const tw_proposal *proposal, tw_choice_flags *out_flags,
                               tw_error *err);
tw_status tw_choice_find_regression(tw_service *service, const tw_proposal *choice, tw_regression *out_regression,
                                    tw_error *err);
/* On the writer, at an approval: the results that it has so far will show no regression. */
tw_status tw_choice_accept_results(tw_service *service, const tw_proposal *choice, tw_error *err);

#endif
