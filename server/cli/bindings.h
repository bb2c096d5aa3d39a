/* The flags that say how to plan a graph: --dim NAME=N, which may be repeated, --dtype, --env and --backend. */
#ifndef TW_CLI_BINDINGS_H
#define TW_CLI_BINDINGS_H

#include "server/cli/command.h"
#include "server/formats/buckets_json.h"

/* `buckets` starts zeroed, and takes lists of values, --loss and --dispatch. Where it is NULL, a list is refused. */
tw_status tw_args_terms(tw_args *args, tw_plan_terms *out_terms, tw_bucket_request *buckets, tw_error *err);

#define TW_QUANT_CHOICES "w8a8, w8a16, w4a16, w4a8, fp8, mxfp8, none or auto"
/* clang-format off */
#define TW_SETTINGS_FLAGS \
    {"input", "NAME=VALUE", "binds an input of one element, such as the flag of a merged decoder"}, \
    {"tp", "N", "for a config.json: the ranks of tensor parallelism"}, \
    {"ep", "N", "for a config.json: the ranks that the experts are spread over"}, \
    {"quant", "SCHEME", "for a config.json: " TW_QUANT_CHOICES " (default: the file's own)"}
/* clang-format on */

#endif
