#include "server/cli/command.h"

static tw_status run(tw_args *args, tw_error *err)
{
    return tw_fail(err, TW_UNSUPPORTED, "%s is not written yet", args->command->name);
}

static const tw_flag flags[] = {{0}};

const tw_command tw_backup_command = {"backup", "", "", "", flags, 0, 0, run};
