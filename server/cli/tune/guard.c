/* We have threads when we fork, so the guard and the command keep to system calls: no allocation, no stdio. */
#include "server/cli/tune/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tiling/core/clock.h"

/* Between SIGTERM and SIGKILL, for a runtime to let go of its device. */
#define GRACE_S 2.0
#define GRACE_POLL_US 5000

typedef struct {
    char *const *argv, *const *environment;
    int out_fd, err_fd;
    tw_guard_report *report;
} command;

/* Leads a process group of its own, and gets the signal when its parent ends. */
static void bind_to(pid_t parent, int signal_number)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, signal_number);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

static _Noreturn void become_command(const command *c, pid_t guard)
{
    bind_to(guard, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 && dup2(c->out_fd, STDOUT_FILENO) >= 0 &&
        dup2(c->err_fd, STDERR_FILENO) >= 0)
        execvpe(c->argv[0], c->argv, c->environment);
    c->report->start_errno = errno;
    _exit(EXIT_FAILURE);
}

/* Reaps orphans, but not the command: its group's id must not pass to a stranger before we signal that. */
static bool has_exited(pid_t pid)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == pid)
            return true;
        if (info.si_pid == 0)
            return false;
        waitpid(info.si_pid, NULL, 0);
    }
}

/* False if SIGTERM came first. */
static bool await_exit(pid_t pid)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    while (!has_exited(pid)) {
        if (sigwaitinfo(&awaited, NULL) == SIGTERM)
            return false;
    }
    return true;
}

/* 0 if there is none. */
static pid_t first_child(void)
{
    char text[16] = "";
    int fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    return size > 0 ? (pid_t)strtol(text, NULL, 10) : 0;
}

/* As each child dies, its own children become ours. */
static void kill_descendants(void)
{
    for (pid_t child; (child = first_child()) > 0 && kill(child, SIGKILL) == 0;)
        waitpid(child, NULL, 0);
}

/* A daemon that a finished command has detached, such as a compiler's cache, is left for the next run. */
static void watch(const command *c, pid_t pid, pid_t worker)
{
    bool has_finished = await_exit(pid);
    if (!has_finished) {
        kill(-pid, SIGTERM);
        for (double end_s = tw_steady_s() + GRACE_S; getppid() == worker && !has_exited(pid) && tw_steady_s() < end_s;)
            usleep(GRACE_POLL_US);
    }
    kill(-pid, SIGKILL);
    waitpid(pid, &c->report->wait_status, 0);
    if (!has_finished || getppid() != worker)
        kill_descendants();
}

static _Noreturn void become_guard(const command *c, pid_t worker)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    bind_to(worker, SIGTERM);
    prctl(PR_SET_NAME, "tw-guard"); /* So that killing workers by name spares it. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t guard = getpid(), pid = fork();
    if (pid == 0)
        become_command(c, guard);
    if (pid < 0) {
        c->report->start_errno = errno;
    } else {
        setpgid(pid, pid); /* Whichever of the two runs first. */
        watch(c, pid, worker);
    }
    _exit(EXIT_SUCCESS);
}

int tw_guard_start(tw_guard *out_guard, char *const *argv, char *const *environment, int out_fd, int err_fd)
{
    tw_guard_report *report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED)
        return errno;
    signal(SIGCHLD, SIG_DFL); /* If it came to us ignored, no child could be waited for. */
    pid_t worker = getpid(), pid = fork();
    if (pid == 0)
        become_guard(&(command){argv, environment, out_fd, err_fd, report}, worker);
    *out_guard = (tw_guard){pid, report};
    if (pid > 0)
        return 0;
    int code = errno;
    munmap(report, sizeof *report);
    return code;
}

void tw_guard_stop(const tw_guard *guard)
{
    kill(guard->pid, SIGTERM);
}

bool tw_guard_collect(tw_guard *guard, tw_guard_report *out_report)
{
    int status = 0;
    if (waitpid(guard->pid, &status, WNOHANG) == 0)
        return false;
    *out_report = *guard->report;
    if (WIFSIGNALED(status)) /* The command died with it. */
        out_report->wait_status = status;
    munmap(guard->report, sizeof *guard->report);
    return true;
}
