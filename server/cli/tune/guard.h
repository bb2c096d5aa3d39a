/*
 * The process that stands between us and the user's command, so that the command ends even if we are killed outright.
 * It adopts whatever the command orphans, and so also reaches what has left the command's process group.
 */
#ifndef TW_CLI_TUNE_GUARD_H
#define TW_CLI_TUNE_GUARD_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int start_errno; /* Not 0 if the command could not be started. */
    int wait_status;
} tw_guard_report;

typedef struct {
    pid_t pid;
    tw_guard_report *report; /* Memory that the two processes share. */
} tw_guard;

/* Starts the command with these as its standard output and error. Gives 0 or an errno. */
int tw_guard_start(tw_guard *out_guard, char *const *argv, char *const *environment, int out_fd, int err_fd);
/* The command's group gets SIGTERM, and all that it started gets SIGKILL up to two seconds later. */
void tw_guard_stop(const tw_guard *guard);
/* True once the command has ended, after which the guard is gone and must not be used again. */
bool tw_guard_collect(tw_guard *guard, tw_guard_report *out_report);

#endif
