#ifndef TW_CLI_RETRACT_H
#define TW_CLI_RETRACT_H

#include "server/cli/client.h"

/* Retracts one of a collection such as "imports", for the --reason given, and prints how many results that took. */
tw_status tw_cli_retract(tw_client *client, tw_args *args, const char *collection, const char *id, tw_error *err);

#endif
