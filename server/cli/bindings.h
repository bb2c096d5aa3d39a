/* The flags that bind a graph: --dim NAME=N, which may be repeated, and --dtype TYPE. */
#ifndef TW_CLI_BINDINGS_H
#define TW_CLI_BINDINGS_H

#include "server/cli/command.h"
#include "tiling/graph/bind.h"

tw_status tw_args_bindings(tw_args *args, tw_bindings *out_bindings, tw_error *err);

#endif
