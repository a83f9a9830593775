#include "stress/pool/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"

/* A process that is stuck in a driver does not die even of SIGKILL. */
#define DEATH_TIMEOUT_NS (5 * NS_PER_S)

pid_t child_start(int (*body)(const void *), const void *argument, int death_signal)
{
    sigset_t held, before;
    sigemptyset(&held);
    sigaddset(&held, SIGUSR1);
    sigaddset(&held, SIGUSR2);
    fflush(stdout);
    pid_t parent = getpid();
    sigprocmask(SIG_BLOCK, &held, &before);
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGINT, SIG_IGN);
        signal(SIGTERM, SIG_IGN);
        signal(SIGHUP, SIG_IGN);
        prctl(PR_SET_PDEATHSIG, death_signal);
        _exit(getppid() == parent ? body(argument) : 1);
    }
    int error = errno;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid < 0 ? -error : pid;
}

static bool reap_by(pid_t pid, int *status, int64_t deadline_ns)
{
    while (waitpid(pid, status, WNOHANG) == 0) {
        if (clock_now_ns() >= deadline_ns)
            return false;
        usleep(2000);
    }
    return true;
}

int child_finish(pid_t pid, int64_t deadline_ns)
{
    int status = W_EXITCODE(0, SIGKILL);
    if (reap_by(pid, &status, deadline_ns))
        return status;
    kill(pid, SIGKILL);
    reap_by(pid, &status, clock_now_ns() + DEATH_TIMEOUT_NS);
    return CHILD_TOO_SLOW;
}
