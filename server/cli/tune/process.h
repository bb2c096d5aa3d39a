/* Runs the user's command once: with no shell, in a process group of its own, of which nothing is left afterwards. */
#ifndef TW_CLI_TUNE_PROCESS_H
#define TW_CLI_TUNE_PROCESS_H

#include "server/cli/tune/interrupt.h"
#include "tiling/core/arena.h"

#define TW_STDERR_TAIL_BYTES 1024

typedef struct {
    char *const *argv, *const *environment;
    double timeout_s;
    bool echoes; /* Copies what it prints to our standard error. */
    const tw_interrupt *interrupt;
    void (*on_line)(void *context, const char *line); /* Of its standard output, without colour codes. Optional. */
    void *context;
} tw_process;

typedef struct {
    enum { TW_EXITED, TW_SIGNALLED, TW_TIMED_OUT, TW_INTERRUPTED } how;
    int code; /* The exit status, or the signal. */
    char stderr_tail[TW_STDERR_TAIL_BYTES + 1];
} tw_process_end;

/* Fails only if the command cannot be started. */
tw_status tw_process_run(const tw_process *process, tw_process_end *out_end, tw_error *err);
/* How a run ended, if not well; else NULL. */
const char *tw_process_trouble(tw_arena *arena, const tw_process *process, const tw_process_end *end);

#endif
