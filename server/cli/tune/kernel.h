/* {kernel}: a trial as a whole PyPTO kernel with its harness, in a file that the server writes. */
#ifndef TW_CLI_TUNE_KERNEL_H
#define TW_CLI_TUNE_KERNEL_H

#include "server/cli/tune/invocation.h"
#include "server/cli/tune/link.h"

/* What `tilewright tune` runs if it is given no command. */
extern char *const tw_kernel_command[];

bool tw_command_takes_kernel(char *const *command);

typedef struct {
    const char *platform;
    const char *folder; /* A scratch folder, from the first trial until `tw_kernel_file_close`. */
    tw_arena arena;
} tw_kernel_file;

/* Replaces the file with the kernel of this trial, and sets `facts->kernel` to its path. */
tw_status tw_kernel_file_write(tw_kernel_file *file, tw_link *link, tw_arena *arena, const char *workload,
                               tw_trial_facts *facts, tw_error *err);
void tw_kernel_file_close(tw_kernel_file *file);

#endif
