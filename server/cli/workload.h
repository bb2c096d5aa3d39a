/* The flag --workload: a file of JSON, JSON itself, or an id. */
#ifndef TW_CLI_WORKLOAD_H
#define TW_CLI_WORKLOAD_H

#include "server/formats/json_read.h"

/* Its definition; NULL if it is an id. */
tw_status tw_cli_read_workload(tw_arena *arena, const char *given, const cJSON **out_definition, tw_error *err);

#endif
