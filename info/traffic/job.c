#include "info/traffic/job.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/cli/signals.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

static int spawn(char *const *command, const sigset_t *mask, pid_t *child)
{
    posix_spawnattr_t attr;

    posix_spawnattr_init(&attr);
    posix_spawnattr_setsigmask(&attr, mask);
    posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawnp(child, command[0], NULL, &attr, command, environ);
    posix_spawnattr_destroy(&attr);
    return error;
}

/* A terminal's signals come from the kernel and also reach the command, so are not passed on. */
static int await(pid_t child, const sigset_t *signals)
{
    siginfo_t about;
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0)
        if (sigwaitinfo(signals, &about) > 0 && about.si_signo != SIGCHLD &&
            about.si_code != SI_KERNEL && about.si_pid != child)
            kill(child, about.si_signo);
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The signals are blocked while the job runs, and passed on to it. Afterwards they are caught, so
 * that a late one does not lose the totals, but can still end a write that is blocked. */
int job_run(char *const *command)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals, original;
    char name[256];
    pid_t child;

    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
        sigaddset(&signals, numbers[i]);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the status is thrown away */
    sigprocmask(SIG_BLOCK, &signals, &original);

    int error = spawn(command, &original, &child);
    int status = error ? 0 : await(child, &signals);

    signals_install();
    if (!error)
        return status;
    warnx("cannot run '%s': %s", text_safe(name, sizeof(name), command[0], SIZE_MAX),
          strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
