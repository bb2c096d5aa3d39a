/* Ctrl-C, and a scheduler's SIGTERM, as a flag that a worker checks so as to hand its trial back before it ends. */
#ifndef TW_CLI_TUNE_INTERRUPT_H
#define TW_CLI_TUNE_INTERRUPT_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "tiling/core/error.h"

/* The longest that anything waits without looking at the flag. */
#define TW_INTERRUPT_POLL_MS 20

typedef struct {
    atomic_bool is_raised; /* From then on the process has 20 seconds to end. */
    sigset_t signals;
    pthread_t thread;
} tw_interrupt;

/* Call it before any other thread starts, since they inherit the signal mask. */
tw_status tw_interrupt_open(tw_interrupt *out_interrupt, tw_error *err);
void tw_interrupt_close(tw_interrupt *interrupt);
/* Ends early once the flag is raised. */
void tw_interrupt_sleep(const tw_interrupt *interrupt, double seconds);

#endif
