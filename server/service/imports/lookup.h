/* The workload that a user means by a word, which may have been copied from the page. */
#ifndef TW_SERVICE_IMPORTS_LOOKUP_H
#define TW_SERVICE_IMPORTS_LOOKUP_H

#include "server/service/workloads.h"

/*
 * A definition as JSON, an id, the start of one, or a stored workload's title; any other word names a custom workload.
 * One that fits several is TW_INVALID, and lists them. It borrows `word`.
 */
tw_status tw_look_up_workload(tw_service *service, const char *word, tw_known_workload *out_workload, tw_error *err);

#endif
