/* The flags that say how to plan a graph: --dim NAME=N, which may be repeated, --dtype, --env and --backend. */
#ifndef TW_CLI_BINDINGS_H
#define TW_CLI_BINDINGS_H

#include "server/cli/command.h"
#include "server/formats/plan_json.h"

tw_status tw_args_terms(tw_args *args, tw_plan_terms *out_terms, tw_error *err);

#endif
