#include "server/cli/tune/interrupt.h"

#include <poll.h>
#include <unistd.h>

#include "tiling/core/clock.h"

/* Under the 30 seconds that Slurm and Kubernetes leave between SIGTERM and SIGKILL. */
enum { SECONDS_TO_END = 20 };

static void *await_signal(void *argument)
{
    tw_interrupt *interrupt = argument;
    int number;
    sigwait(&interrupt->signals, &number);
    if (!atomic_exchange(&interrupt->is_raised, true))
        alarm(SECONDS_TO_END); /* A server that hangs must not keep us. */
    return NULL;
}

tw_status tw_interrupt_open(tw_interrupt *out_interrupt, tw_error *err)
{
    *out_interrupt = (tw_interrupt){0};
    sigset_t *signals = &out_interrupt->signals;
    sigemptyset(signals);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGTERM);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) /* Not under nohup. */
        sigaddset(signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, signals, NULL);
    if (pthread_create(&out_interrupt->thread, NULL, await_signal, out_interrupt) != 0)
        return tw_fail(err, TW_INTERNAL, "cannot start a thread");
    return TW_OK;
}

void tw_interrupt_close(tw_interrupt *interrupt)
{
    if (!atomic_exchange(&interrupt->is_raised, true))
        pthread_kill(interrupt->thread, SIGINT);
    pthread_join(interrupt->thread, NULL);
}

void tw_interrupt_sleep(const tw_interrupt *interrupt, double seconds)
{
    for (double end_s = tw_steady_s() + seconds; !interrupt->is_raised && tw_steady_s() < end_s;)
        poll(NULL, 0, TW_INTERRUPT_POLL_MS);
}
