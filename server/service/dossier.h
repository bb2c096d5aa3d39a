/* What the results say for and against a proposal, as they stand now. */
#ifndef TW_SERVICE_DOSSIER_H
#define TW_SERVICE_DOSSIER_H

#include "server/service/subject.h"
#include "server/store/proposals.h"

/* The current environment if that has timed the proposed config, as plans use it; or else the newest that has. */
tw_status tw_proposal_series(tw_service *service, const tw_proposal *proposal, tw_series *out_series, tw_error *err);
/* The proposed config's results in a series, under its own backend. */
tw_status tw_proposal_results(tw_service *service, const tw_proposal *proposal, const tw_series *series,
                              tw_measured *out_results, tw_error *err);
/* The proposed config against the choice, the best other option and the vendor's kernel, within one series. */
tw_status tw_dossier_gather(tw_service *service, const tw_proposal *proposal, const tw_series *series,
                            tw_dossier *out_dossier, tw_error *err);

#endif
