/* The plan that an export is of, and the check of a lock file against it. */
#ifndef TW_CLI_LOCK_H
#define TW_CLI_LOCK_H

#include "server/cli/client.h"
#include "server/formats/lock_file.h"

/*
 * Gives the escaped id of --plan, or else plans the operand GRAPH with --platform and the flags of bindings.h. What
 * those leave out comes from `lock`, which may be NULL.
 */
tw_status tw_cli_find_plan(tw_client *client, tw_args *args, const tw_lock_file *lock, const char **out_id,
                           tw_error *err);
/* Prints what differs, and fails with TW_CONFLICT if anything does. */
tw_status tw_cli_check_lock(tw_client *client, tw_args *args, const char *path, tw_error *err);

#endif
