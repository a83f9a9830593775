/* Child processes that do not outlive their parent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Runs body in a new process, which exits with what body returns. Returns the pid, or -errno.
 *
 * The child gets death_signal when this process dies. It starts with SIGUSR1 and SIGUSR2 blocked,
 * and ignores SIGINT, SIGTERM and SIGHUP: those reach a whole process group, and it is for the
 * parent to end the run in good order. */
pid_t child_start(int (*body)(const void *), const void *argument, int death_signal);

#define CHILD_TOO_SLOW (-1)

/* Waits for a child to end, and returns its wait status. At the deadline it kills the child, and
 * returns CHILD_TOO_SLOW. */
int child_finish(pid_t pid, int64_t deadline_ns);
