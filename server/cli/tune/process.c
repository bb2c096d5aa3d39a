#include "server/cli/tune/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/cli/tune/guard.h"
#include "tiling/core/clock.h"

enum { OUT, ERR, STREAM_COUNT };
enum { MAX_LINE_BYTES = 16 << 10, PIPE_BYTES = 64 << 10 };

typedef struct {
    const tw_process *process;
    tw_process_end *end;
    tw_guard guard;
    tw_guard_report report;
    struct pollfd pipes[STREAM_COUNT]; /* -1 once closed. */
    char line[MAX_LINE_BYTES + 1];     /* The rest of a longer one is dropped. */
    size_t line_size;
} child;

/* Past the terminal control sequence (ECMA-48) that starts at `escape`: a colour, a cursor move, a title or a link. */
static const char *skip_sequence(const char *escape)
{
    const char *c = escape + 1;
    if (*c == ']') {
        c += strcspn(c, "\a\033");
        return c + (*c == '\a');
    }
    char last_inner = *c == '[' ? '?' : '/';
    for (c += *c == '['; *c >= ' ' && *c <= last_inner;)
        c++;
    return c + (*c >= '0' && *c <= '~');
}

static void strip_sequences(char *text)
{
    for (const char *c = text; *c;) {
        if (*c == '\033')
            c = skip_sequence(c);
        else
            *text++ = *c++;
    }
    *text = '\0';
}

static void end_line(child *c)
{
    c->line[c->line_size] = '\0';
    strip_sequences(c->line);
    c->line_size = 0;
    if (c->process->on_line)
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

/* False if the time ran out first, or `interrupt` (which may be NULL) was raised. */
static bool await_exit(child *c, double seconds, const tw_interrupt *interrupt)
{
    for (double deadline_s = tw_steady_s() + seconds; !tw_guard_collect(&c->guard, &c->report);) {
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
        tw_guard_stop(&c->guard);
        await_exit(c, INFINITY, NULL);
    }
    read_pipes(c, 0);
    end_line(c);
    strip_sequences(c->end->stderr_tail);

    int status = c->report.wait_status;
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

static tw_status fail_to_start(const char *program, int code, tw_error *err)
{
    bool lacks_interpreter = code == ENOENT && strchr(program, '/') && access(program, F_OK) == 0;
    return tw_fail(err, TW_INVALID, "cannot run %s: %s", program,
                   lacks_interpreter ? "the interpreter that it names is missing; see its #! line" : strerror(code));
}

tw_status tw_process_run(const tw_process *process, tw_process_end *out_end, tw_error *err)
{
    *out_end = (tw_process_end){0};
    int out[2] = {-1, -1}, errors[2] = {-1, -1};
    child c = {process, out_end};
    int code = pipe2(out, O_CLOEXEC) || pipe2(errors, O_CLOEXEC)
                   ? errno
                   : tw_guard_start(&c.guard, process->argv, process->environment, out[1], errors[1]);
    close_pipe(&(struct pollfd){out[1]});
    close_pipe(&(struct pollfd){errors[1]});
    c.pipes[OUT] = (struct pollfd){out[0], POLLIN};
    c.pipes[ERR] = (struct pollfd){errors[0], POLLIN};
    if (code == 0)
        supervise(&c);
    close_pipe(&c.pipes[OUT]);
    close_pipe(&c.pipes[ERR]);
    code = code ? code : c.report.start_errno;
    return code == 0 ? TW_OK : fail_to_start(process->argv[0], code, err);
}

const char *tw_process_trouble(tw_arena *arena, const tw_process *process, const tw_process_end *end)
{
    if (end->how == TW_EXITED && end->code == 0)
        return NULL;
    const char *trouble = end->how == TW_TIMED_OUT
                              ? tw_arena_printf(arena, "still running after %g s", process->timeout_s)
                          : end->how == TW_SIGNALLED ? strsignal(end->code)
                                                     : tw_arena_printf(arena, "exit status %d", end->code);
    return trouble ? trouble : "it failed";
}
