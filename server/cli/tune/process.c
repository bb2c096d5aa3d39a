#include "server/cli/tune/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tiling/core/clock.h"

enum { OUT, ERR, STREAM_COUNT };
enum { MAX_LINE_BYTES = 16 << 10, PIPE_BYTES = 64 << 10 };

/* Between SIGTERM and SIGKILL, for a runtime to let go of its device. */
#define GRACE_S 2.0

typedef struct {
    const tw_process *process;
    tw_process_end *end;
    pid_t pid;
    struct pollfd pipes[STREAM_COUNT]; /* -1 once closed. */
    char line[MAX_LINE_BYTES + 1];     /* The rest of a longer one is dropped. */
    size_t line_size;
} child;

static void end_line(child *c)
{
    c->line[c->line_size] = '\0';
    c->line_size = 0;
    c->process->on_line(c->process->context, c->line);
}

static void take_output(child *c, const char *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n' || data[i] == '\r' || data[i] == '\0')
            end_line(c);
        else if (c->line_size < MAX_LINE_BYTES)
            c->line[c->line_size++] = data[i];
    }
}

static void keep_tail(char tail[TW_STDERR_TAIL_BYTES + 1], const char *data, size_t size)
{
    size_t added = size < TW_STDERR_TAIL_BYTES ? size : TW_STDERR_TAIL_BYTES, length = strlen(tail);
    size_t kept = length < TW_STDERR_TAIL_BYTES - added ? length : TW_STDERR_TAIL_BYTES - added;
    memmove(tail, tail + length - kept, kept);
    memcpy(tail + kept, data + size - added, added);
    tail[kept + added] = '\0';
}

static void close_pipe(struct pollfd *pipe)
{
    if (pipe->fd >= 0)
        close(pipe->fd);
    pipe->fd = -1;
}

/* Takes all that the pipes hold, waiting at most this long for there to be something. */
static void read_pipes(child *c, int wait_ms)
{
    if (poll(c->pipes, STREAM_COUNT, wait_ms) <= 0)
        return;
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (!c->pipes[stream].revents)
            continue;
        char data[PIPE_BYTES];
        ssize_t size = read(c->pipes[stream].fd, data, sizeof data);
        if (size <= 0) {
            close_pipe(&c->pipes[stream]);
            continue;
        }
        if (c->process->echoes)
            fwrite(data, 1, (size_t)size, stderr);
        if (stream == OUT)
            take_output(c, data, (size_t)size);
        else
            keep_tail(c->end->stderr_tail, data, (size_t)size);
    }
}

/* It is left unreaped, so that its group's id cannot pass to a stranger before we signal that. */
static bool has_exited(const child *c)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)c->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* False if the time ran out first, or `interrupt` (which may be NULL) was raised. */
static bool await_exit(child *c, double seconds, const tw_interrupt *interrupt)
{
    for (double deadline_s = tw_steady_s() + seconds; !has_exited(c);) {
        if (tw_steady_s() >= deadline_s || (interrupt && interrupt->is_raised))
            return false;
        read_pipes(c, c->pipes[OUT].fd < 0 && c->pipes[ERR].fd < 0 ? 1 : TW_INTERRUPT_POLL_MS);
    }
    return true;
}

static void supervise(child *c)
{
    const tw_interrupt *interrupt = c->process->interrupt;
    bool has_ended = await_exit(c, c->process->timeout_s, interrupt);
    if (!has_ended) {
        kill(-c->pid, SIGTERM);
        await_exit(c, GRACE_S, NULL);
    }
    kill(-c->pid, SIGKILL);
    int status = 0;
    waitpid(c->pid, &status, 0);
    read_pipes(c, 0);
    end_line(c);

    /* A scheduler signals every process of a job, and the command may hear of it first. That is no fault of its own. */
    if (has_ended && status != 0)
        tw_interrupt_sleep(interrupt, 0.1);
    c->end->code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    c->end->how = WIFSIGNALED(status) ? TW_SIGNALLED : TW_EXITED;
    if (interrupt->is_raised)
        c->end->how = TW_INTERRUPTED;
    else if (!has_ended)
        c->end->how = TW_TIMED_OUT;
}

/* Gives 0 or an errno. */
static int spawn(const tw_process *process, int out_fd, int err_fd, pid_t *out_pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err_fd, STDERR_FILENO);

    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    int code = posix_spawnp(out_pid, process->argv[0], &actions, &attributes, process->argv, process->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

tw_status tw_process_run(const tw_process *process, tw_process_end *out_end, tw_error *err)
{
    *out_end = (tw_process_end){0};
    int out[2] = {-1, -1}, errors[2] = {-1, -1};
    child c = {process, out_end};
    int code = pipe2(out, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) ? errno : spawn(process, out[1], errors[1], &c.pid);
    close_pipe(&(struct pollfd){out[1]});
    close_pipe(&(struct pollfd){errors[1]});
    c.pipes[OUT] = (struct pollfd){out[0], POLLIN};
    c.pipes[ERR] = (struct pollfd){errors[0], POLLIN};
    if (code == 0)
        supervise(&c);
    close_pipe(&c.pipes[OUT]);
    close_pipe(&c.pipes[ERR]);
    return code == 0 ? TW_OK : tw_fail(err, TW_INVALID, "cannot run %s: %s", process->argv[0], strerror(code));
}
