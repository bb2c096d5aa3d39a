#include "server/store/backup.h"

#include <signal.h>

#include "server/cli/command.h"

static tw_status run(tw_args *args, tw_error *err)
{
    signal(SIGXFSZ, SIG_IGN); /* So that the unfinished copy is removed. */
    const char *db_path = tw_args_get(args, "db");
    TW_TRY(tw_backup(&args->arena, db_path, args->operands[0], err));
    printf("copied %s to %s\n", db_path, args->operands[0]);
    return TW_OK;
}

static const tw_flag flags[] = {TW_DB_FLAG, {0}};

const tw_command tw_backup_command = {
    .name = "backup",
    .summary = "copy the database, also while it is being served",
    .usage = "COPY [--db FILE]",
    .description = "Writes the database as it stands to the new file COPY, which only its owner can read. A server\n"
                   "can go on writing meanwhile. An existing file is never replaced.\n"
                   "The copy is a whole database: to restore it, serve it.\n\n"
                   "  tilewright backup \"tilewright-$(date +%F).db\"",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
